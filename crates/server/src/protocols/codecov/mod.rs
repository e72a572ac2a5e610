//! What Codecov's uploaders call. They first ask where to send a report, and then `PUT` it there with no token.
//!
//! The token names the repository, so the service and the slug in an address are not looked at.

mod call;
mod report;
mod ticket;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::routing::{post, put};
use coverline_core::Sha;
use coverline_core::upload::{CommitFacts, FinishFacts};
use coverline_store::{Durability, announced};
use serde::Deserialize;
use serde_json::{Value, json};

use self::call::Call;
use self::ticket::Ticket;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::held::HeldJson;
use crate::http::input::{Json, Path};
use crate::intake::{self, Sender};
use crate::pages::links;

const REPORT_ROUTE: &str = "/upload/report";

pub fn router() -> Router<App> {
    let of_repo = Router::new()
        .route("/commits", post(announce_commit))
        .route("/commits/{sha}/reports", post(async |_: Sender| Json(json!({}))))
        .route("/commits/{sha}/reports/{code}/uploads", post(begin_announced_upload))
        .route("/commits/{sha}/upload-complete", post(complete))
        .route("/commits/{sha}/empty-upload", post(skip))
        .route("/upload-coverage", post(begin_upload));
    Router::new()
        .nest("/upload/{service}/{slug}", of_repo)
        .route("/upload/v4", post(begin_legacy_upload))
        .route(REPORT_ROUTE, put(report::receive))
}

#[derive(Deserialize)]
struct CommitPath {
    sha: String,
}

async fn announce_commit(
    State(app): State<App>,
    sender: Sender,
    HeldJson(call, _): HeldJson<Call>,
) -> Result<Json<Value>> {
    let sha = call.sha()?;
    let commit = vet(&app, &sender, call.commit(sha.clone())).await?;
    let mut tx = app.store.lock(sender.repo.id, Durability::Flushed).await?;
    announced::record(&mut tx, &sha, call.run().as_ref(), &commit).await?;
    tx.commit().await?;
    Ok(Json(json!({ "commitid": sha })))
}

async fn begin_announced_upload(
    State(app): State<App>,
    sender: Sender,
    Path(path): Path<CommitPath>,
    HeldJson(call, _): HeldJson<Call>,
) -> Result<Json<Value>> {
    let commit = announced_commit(&app, &sender, &path, &call).await?;
    reply_with_location(&app, &sender, commit, &call).await
}

async fn begin_upload(
    State(app): State<App>,
    sender: Sender,
    HeldJson(call, _): HeldJson<Call>,
) -> Result<Json<Value>> {
    reply_with_location(&app, &sender, call.commit(call.sha()?), &call).await
}

async fn reply_with_location(app: &App, sender: &Sender, commit: CommitFacts, call: &Call) -> Result<Json<Value>> {
    let location = location(app, sender, commit, call).await?;
    Ok(Json(json!({ "raw_upload_location": location, "url": results_url(app, sender) })))
}

/// The reply is exactly two lines.
async fn begin_legacy_upload(State(app): State<App>, headers: HeaderMap, RawQuery(query): RawQuery) -> Result<String> {
    let call = Call::from_query(&query.unwrap_or_default());
    let in_header = headers.get("x-upload-token").and_then(|token| token.to_str().ok()).map(str::to_owned);
    let sender = Sender::with_token(&app, in_header.or(call.token()).as_deref()).await?;
    let location = location(&app, &sender, call.commit(call.sha()?), &call).await?;
    Ok(format!("{}\n{location}", results_url(&app, &sender)))
}

async fn location(app: &App, sender: &Sender, commit: CommitFacts, call: &Call) -> Result<String> {
    let ticket = Ticket::new(sender.repo.id, vet(app, sender, commit).await?, call.job(), call.flags()?);
    Ok(format!("{}{REPORT_ROUTE}?ticket={}", app.public_url, ticket.seal(ticket::key(app).await?)?))
}

/// There is no build to link to until the report has come.
fn results_url(app: &App, sender: &Sender) -> String {
    format!("{}{}", app.public_url, links::repo_page(&sender.repo, "builds"))
}

/// `send-notifications`: every upload has been sent.
async fn complete(
    State(app): State<App>,
    sender: Sender,
    Path(path): Path<CommitPath>,
    HeldJson(call, _): HeldJson<Call>,
) -> Result<Json<Value>> {
    let commit = announced_commit(&app, &sender, &path, &call).await?;
    let receipt = intake::finish(&app, &sender, commit, &FinishFacts::default(), None).await?;
    Ok(Json(json!({ "result": receipt.message, "url": receipt.url })))
}

/// `empty-upload`: the commit has skipped its tests.
async fn skip(
    State(app): State<App>,
    sender: Sender,
    Path(path): Path<CommitPath>,
    HeldJson(call, _): HeldJson<Call>,
) -> Result<Json<Value>> {
    let commit = announced_commit(&app, &sender, &path, &call).await?;
    let finish = FinishFacts { nothing_to_measure: true, ..FinishFacts::default() };
    let receipt = intake::finish(&app, &sender, commit, &finish, None).await?;
    let result = format!("The commit has nothing to measure: {}", receipt.url);
    Ok(Json(json!({ "result": result, "non_ignored_files": [] })))
}

async fn announced_commit(app: &App, sender: &Sender, path: &CommitPath, call: &Call) -> Result<CommitFacts> {
    let sha = Sha::parse(&path.sha).ok_or_else(call::no_commit)?;
    let run = call.run();
    let known = announced::find(app.store.pool(), sender.repo.id, &sha, run.as_ref()).await?;
    Ok(known.unwrap_or_else(|| call.commit(sha)))
}

/// What is announced or signed is trusted afterwards, so the sender's right to say it is checked now.
async fn vet(app: &App, sender: &Sender, commit: CommitFacts) -> Result<CommitFacts> {
    if sender.unverified_in.is_some() {
        return Err(Error::Unauthorized("This needs a token. From a fork, use `coverline upload`.".to_owned()));
    }
    sender.vet(app, commit).await
}
