//! `/webhook`, which finishes a run, and `/rerun_build`, which computes its build again.

use axum::extract::{FromRequest, Multipart, Request, State};
use axum::response::{IntoResponse, Response};
use coverline_core::upload::PullFacts;
use coverline_core::wire::Receipt;
use coverline_store::Durability;
use coverline_store::builds::{Trust, facts};
use coverline_store::runs::{self, Lookup};
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use super::envelope::malformed;
use super::fields::Fields;
use super::sender;
use crate::accounts::{Destination, forks};
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;
use crate::app::{App, secrets};
use crate::builds::intake;
use crate::web::body;
use crate::web::input::Json;

/// Room for the notification that a CI system sends by itself.
const MAX_CALL_BYTES: usize = 256 << 10;

pub async fn finish(State(app): State<App>, request: Request) -> Response {
    let finishing = async {
        let call = read(&app, request).await?;
        let sender = sender(&app, call.token().as_deref(), destination(&app, &call).await?).await?;
        let mut commit = call.checked_commit(&app, &sender).await?;
        commit.pull_request = commit.pull_request.or(sender.unverified_in.map(PullFacts::numbered));
        intake::finish(&app, &sender, commit, &call.finish(), None).await
    };
    reply(finishing.await)
}

/// The call names no pull request, so it is that of the run's unverified jobs.
async fn destination(app: &App, call: &Fields) -> Result<Destination> {
    let (repository, has_upload_token) =
        (call.repository(), call.token().as_deref().is_some_and(secrets::is_upload_token));
    let pull = match (&repository, call.finish().run) {
        (Some(repository), Some(run)) if !has_upload_token => forks::pull_of_run(app, repository, &run).await?,
        _ => None,
    };
    Ok(Destination { repository, pull, bytes: 0 })
}

pub async fn recompute(State(app): State<App>, request: Request) -> Response {
    let recomputing = async {
        let call = read(&app, request).await?;
        let sender = sender(&app, call.token().as_deref(), Destination { pull: None, ..call.destination(0) }).await?;
        let no_such_run =
            || Error::Invalid("No run has this `build_num`. Send the number that its jobs had.".to_owned());
        let number = call.finish().run.ok_or_else(no_such_run)?;
        let mut tx = app.store.lock(sender.repo.id, Durability::Flushed).await?;
        let runs = runs::finish_targets(&mut tx, Lookup::Number(&number), Trust::Verified, None).await?;
        let build = runs.first().ok_or_else(no_such_run)?.build_id;
        facts::recompute(&mut tx, &[build]).await?;
        tx.commit().await?;
        let message = format!("Build {build} will be computed again.");
        Ok(Receipt { build_id: build.0, url: app.build_url(build), message, warnings: Vec::new() })
    };
    reply(recomputing.await)
}

/// Clients fail on any `error` key, and print it only if it is a string.
fn reply(outcome: Result<Receipt>) -> Response {
    match outcome {
        Ok(Receipt { url, message, .. }) => {
            Json(json!({ "done": true, "url": url, "message": message })).into_response()
        }
        Err(error) => {
            let message = error.public_message();
            (error.status(), Json(json!({ "done": false, "error": message, "message": message }))).into_response()
        }
    }
}

/// The body is JSON or a form, whatever its type says. The query fills in what it lacks.
async fn read(app: &App, request: Request) -> Result<Fields> {
    let (head, body) = request.into_parts();
    let query = head.uri.query().unwrap_or_default().to_owned();
    let body = Spool::of(app, body, Some(MAX_CALL_BYTES)).await?.into_bytes()?;
    let mut fields = match body::is_multipart(&head.headers) {
        true => read_multipart(Request::from_parts(head, body.into())).await?,
        false => read_plain(String::from_utf8_lossy(&body).trim_start_matches('\u{FEFF}').trim())?,
    };
    add_form(&mut fields, &query);
    Ok(Fields::new(fields))
}

async fn read_multipart(request: Request) -> Result<Map<String, Value>> {
    let mut fields = Map::new();
    let mut parts = Multipart::from_request(request, &()).await.map_err(|_| malformed())?;
    while let Some(part) = parts.next_field().await.map_err(|_| malformed())? {
        let name = part.name().unwrap_or_default().to_owned();
        add_field(&mut fields, &name, &part.text().await.map_err(|_| malformed())?);
    }
    Ok(fields)
}

fn read_plain(body: &str) -> Result<Map<String, Value>> {
    if body.starts_with('{') {
        // The parser's own message can quote the input.
        return serde_json::from_str(body).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            Error::Invalid(format!("The call's JSON is broken at line {line}, column {column}. Check its quoting."))
        });
    }
    let mut fields = Map::new();
    add_form(&mut fields, body);
    Ok(fields)
}

fn add_form(fields: &mut Map<String, Value>, form: &str) {
    form_urlencoded::parse(form.as_bytes()).for_each(|(name, text)| add_field(fields, &name, &text));
}

/// `payload[build_num]` stands for the field of an object, and `payload` alone holds JSON.
fn add_field(fields: &mut Map<String, Value>, name: &str, text: &str) {
    let inner = name.strip_prefix("payload[").and_then(|rest| rest.strip_suffix(']'));
    let place = fields.entry(if inner.is_some() { "payload" } else { name }).or_insert(Value::Null);
    let place = match inner {
        Some(inner) if place.is_null() || place.is_object() => &mut place[inner],
        _ => place,
    };
    if place.is_null() || *place == "" {
        *place = if name == "payload" { serde_json::from_str(text).unwrap_or_default() } else { text.into() };
    }
}
