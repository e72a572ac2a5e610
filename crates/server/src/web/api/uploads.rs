//! The routes of [`coverline_core::wire`], which `coverline upload` speaks, and those of `coverline import`.

use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::import::{HistoryPage, PageReceipt, Resumption, Source};
use coverline_core::wire::{Finish, Inventory, NewJob, Receipt, SourcesQuestion, WantedSources};
use futures_util::TryFutureExt;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::Result;
use crate::builds::intake::{self, Upload, attached, native, texts, uncommitted};
use crate::web::held::{Held, HeldJson};
use crate::web::input::Json;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(find_missing))
        .routes(routes!(put_content))
        .routes(routes!(find_sources))
        .routes(routes!(add_job))
        .routes(routes!(finish_run))
        .routes(routes!(resume_import))
        .routes(routes!(add_history))
}

/// Ask which blobs and source texts the server lacks
#[utoipa::path(post, path = "/api/v2/uploads/missing", request_body = Inventory, responses((status = OK, body = Inventory)))]
async fn find_missing(
    State(app): State<App>,
    sender: Sender,
    HeldJson(offered, _room): HeldJson<Inventory>,
) -> Result<Json<Inventory>> {
    let (blobs, texts) = tokio::try_join!(
        app.store.missing_blobs(sender.repo.id, &offered.blobs).err_into(),
        texts::missing(&app, &sender, &offered.texts)
    )?;
    Ok(Json(Inventory { blobs, texts }))
}

/// Send blobs and source texts
#[utoipa::path(post, path = "/api/v2/uploads/content", request_body(content = Vec<u8>, content_type = "application/octet-stream"), responses((status = NO_CONTENT)))]
async fn put_content(State(app): State<App>, sender: Sender, Held(body, _room): Held) -> Result<StatusCode> {
    native::store_content(&app, &sender, body).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask which changed source files the server wants the text of
#[utoipa::path(post, path = "/api/v2/uploads/sources", request_body = SourcesQuestion, responses((status = OK, body = WantedSources), (status = CONFLICT, description = "Content is missing")))]
async fn find_sources(
    State(app): State<App>,
    sender: Sender,
    HeldJson(question, _room): HeldJson<SourcesQuestion>,
) -> Result<Json<WantedSources>> {
    intake::sources::wanted(&app, &sender, question).await.map(Json).map_err(native::blame_sender)
}

/// Add a job whose content has been sent
#[utoipa::path(post, path = "/api/v2/uploads", request_body = NewJob, responses((status = OK, body = Receipt), (status = CONFLICT, description = "Content is missing")))]
async fn add_job(
    State(app): State<App>,
    sender: Sender,
    HeldJson(new, _room): HeldJson<NewJob>,
) -> Result<Json<Receipt>> {
    let accepting = async {
        let (report, tree, attachments) = tokio::try_join!(
            native::report(&app, &sender, &new.report),
            native::tree(&app, &sender, new.tree),
            attached::check(&app, &sender, &new.attachments)
        )?;
        uncommitted::refuse(&app, &sender, new.commit.sha.as_ref(), (&new.job, report.manifest), &new.uncommitted)
            .await?;
        intake::accept(&app, &sender, Upload { commit: new.commit, job: new.job, report, tree, attachments }).await
    };
    accepting.await.map(Json).map_err(native::blame_sender)
}

/// Finish a run
#[utoipa::path(post, path = "/api/v2/uploads/finish", request_body = Finish, responses((status = OK, body = Receipt)))]
async fn finish_run(
    State(app): State<App>,
    sender: Sender,
    HeldJson(call, _room): HeldJson<Finish>,
) -> Result<Json<Receipt>> {
    let finishing = async {
        let tree = native::tree(&app, &sender, call.tree).await?;
        intake::finish(&app, &sender, call.commit, &call.finish, tree).await
    };
    finishing.await.map(Json).map_err(native::blame_sender)
}

/// Ask at which page an import of past totals goes on
#[utoipa::path(post, path = "/api/v2/uploads/history/resume", request_body = Source, responses((status = OK, body = Resumption)))]
async fn resume_import(State(app): State<App>, sender: Sender, Json(source): Json<Source>) -> Result<Json<Resumption>> {
    intake::history::resume(&app, &sender, &source).await.map(Json)
}

/// Import a page of another service's past totals
#[utoipa::path(post, path = "/api/v2/uploads/history", request_body = HistoryPage, responses((status = OK, body = PageReceipt)))]
async fn add_history(
    State(app): State<App>,
    sender: Sender,
    HeldJson(page, _room): HeldJson<HistoryPage>,
) -> Result<Json<PageReceipt>> {
    intake::history::accept(&app, &sender, page).await.map(Json)
}
