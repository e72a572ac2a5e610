//! What Codecov's uploaders call. They first ask where to send a report, and then `PUT` it there with no token.
//!
//! The slug in an address counts only with an owner's token, or for a fork's upload with none.

mod base_picking;
mod call;
mod caller;
mod report;
mod ticket;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::routing::{post, put};
use coverline_core::explain::list;
use coverline_core::upload::{CommitFacts, FinishFacts};
use coverline_store::{Durability, announced};
use serde_json::{Value, json};

use self::call::Call;
use self::caller::Caller;
use self::ticket::Ticket;
use crate::accounts::{Destination, Sender};
use crate::app::error::{Error, Result};
use crate::app::{App, links};
use crate::builds::intake::{self};
use crate::forges::untested;
use crate::web::input::Json;

const REPORT_ROUTE: &str = "/upload/report";

pub fn router() -> Router<App> {
    let of_repo = Router::new()
        .route("/commits", post(announce_commit))
        .route("/commits/{sha}/reports", post(async |_: Caller| Json(json!({}))))
        .route("/commits/{sha}/reports/{code}/uploads", post(begin_announced_upload))
        .route("/commits/{sha}/upload-complete", post(complete))
        .route("/commits/{sha}/empty-upload", post(skip))
        .route("/upload-coverage", post(begin_upload));
    Router::new()
        .nest("/upload/{service}/{slug}", of_repo)
        .route("/upload/v4", post(begin_legacy_upload))
        .route("/api/v1/{service}/{owner}/{name}/pulls/{number}", put(base_picking::pick))
        .route(REPORT_ROUTE, put(report::receive))
}

async fn announce_commit(State(app): State<App>, Caller { sender, call, .. }: Caller) -> Result<Json<Value>> {
    let sha = call.sha()?;
    let commit = sender.vet(&app, call.checked_commit(&app, &sender).await?).await?;
    let mut tx = app.store.lock(sender.repo.id, Durability::Flushed).await?;
    announced::record(&mut tx, sender.trust(), &sha, call.run().as_ref(), &commit).await?;
    tx.commit().await?;
    Ok(Json(json!({ "commitid": sha })))
}

async fn begin_announced_upload(State(app): State<App>, caller: Caller) -> Result<Json<Value>> {
    let commit = caller.announced_commit(&app).await?;
    reply_with_location(&app, &caller.sender, commit, &caller.call).await
}

async fn begin_upload(State(app): State<App>, Caller { sender, call, .. }: Caller) -> Result<Json<Value>> {
    reply_with_location(&app, &sender, call.checked_commit(&app, &sender).await?, &call).await
}

async fn reply_with_location(app: &App, sender: &Sender, commit: CommitFacts, call: &Call) -> Result<Json<Value>> {
    let location = location(app, sender, commit, call).await?;
    Ok(Json(json!({ "raw_upload_location": location, "url": results_url(app, sender) })))
}

/// The reply is exactly two lines.
async fn begin_legacy_upload(State(app): State<App>, headers: HeaderMap, RawQuery(query): RawQuery) -> Result<String> {
    let call = Call::from_query(&query.unwrap_or_default());
    let in_header = headers.get("x-upload-token").and_then(|token| token.to_str().ok()).map(str::to_owned);
    let destination = Destination { repository: call.slug(), pull: call.pull(), bytes: 0 };
    let sender = Sender::with_token_or_fork(&app, in_header.or(call.token()).as_deref(), destination).await?;
    let location = location(&app, &sender, call.checked_commit(&app, &sender).await?, &call).await?;
    Ok(format!("{}\n{location}", results_url(&app, &sender)))
}

async fn location(app: &App, sender: &Sender, commit: CommitFacts, call: &Call) -> Result<String> {
    // The `PUT` has no token, so the sender's right to say this is checked now.
    let mut ticket = Ticket::new(sender.repo.id, sender.vet(app, commit).await?, call.job(), call.flags()?);
    ticket.unverified_in = sender.unverified_in;
    Ok(format!("{}{REPORT_ROUTE}?ticket={}", app.public_url, ticket.seal(ticket::key(app).await?)?))
}

/// There is no build to link to until the report has come.
fn results_url(app: &App, sender: &Sender) -> String {
    format!("{}{}", app.public_url, links::repo_page(&sender.repo, "builds"))
}

/// `send-notifications`: every upload has been sent.
async fn complete(State(app): State<App>, caller: Caller) -> Result<Json<Value>> {
    let commit = caller.announced_commit(&app).await?;
    let receipt = intake::finish(&app, &caller.sender, commit, &FinishFacts::default(), None).await?;
    Ok(Json(json!({ "result": receipt.message, "url": receipt.url })))
}

/// `empty-upload`: the commit has skipped its tests.
async fn skip(State(app): State<App>, caller: Caller) -> Result<Json<Value>> {
    let commit = caller.announced_commit(&app).await?;
    if !caller.call.is_forced() {
        refuse_changed_code(&app, &caller.sender, &commit).await?;
    }
    let finish = FinishFacts { nothing_to_measure: true, ..FinishFacts::default() };
    let receipt = intake::finish(&app, &caller.sender, commit, &finish, None).await?;
    let result = format!("The commit has nothing to measure: {}", receipt.url);
    Ok(Json(json!({ "result": result, "non_ignored_files": [] })))
}

/// Pipelines call `empty-upload` without `--force` to pass only a change that needs no tests.
async fn refuse_changed_code(app: &App, sender: &Sender, commit: &CommitFacts) -> Result<()> {
    let sha = commit.sha.as_ref().ok_or_else(call::no_commit)?;
    let pull = commit.pull_request.as_ref().map(|pull| pull.number);
    let problem = match untested::changed_code(app, &sender.repo, sha, pull).await? {
        Some(paths) if paths.is_empty() => return Ok(()),
        Some(paths) => format!("The change to {} may need tests", list(&paths)),
        None => "No forge tells which files the commit changed".to_owned(),
    };
    Err(Error::Invalid(format!("{problem}, so it was not passed. Upload its coverage, or add `--force`.")))
}
