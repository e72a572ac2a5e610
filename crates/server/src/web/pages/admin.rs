//! The administrator's pages: the queue, what has failed, and storage.

use std::borrow::Borrow;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use coverline_store::overview::{self, Failure, QueueEntry, Vitals};

use super::Page;
use crate::accounts::Viewer;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::forges::resume;
use crate::manage;
use crate::views::storage::Storage;
use crate::web::access::AdministratorOrNotFound;

const HOME: &str = "/-/admin";
const ROWS: u32 = 100;

pub fn routes() -> Router<App> {
    Router::new()
        .route(HOME, get(work))
        .route("/-/admin/storage", get(storage))
        .route("/-/admin/queue/retry", post(retry_queue))
        .route("/-/admin/failed-builds/retry", post(retry_failed_builds))
        .route("/-/admin/failed-deliveries/retry", post(retry_failed_deliveries))
}

fn page(title: &str, content: &impl Template) -> Page {
    Page::new(&Viewer::Administrator, title, content).crumb("Administration", HOME)
}

#[derive(Template)]
#[template(path = "admin/work.html")]
struct WorkView {
    vitals: Vitals,
    entries: Vec<QueueEntry>,
    builds: Vec<Failure>,
    deliveries: Vec<Failure>,
}

async fn work(State(app): State<App>, _: AdministratorOrNotFound) -> Result<Page> {
    let db = app.store.pool();
    let (vitals, entries, builds, deliveries) = tokio::try_join!(
        overview::vitals(db),
        overview::queue_entries(db, ROWS),
        overview::failed_builds(db, ROWS),
        overview::failed_deliveries(db, ROWS)
    )?;
    let page = page("Administration", &WorkView { vitals, entries, builds, deliveries });
    Ok(if vitals.due > 0 { page.refreshing() } else { page })
}

#[derive(Template)]
#[template(path = "admin/storage.html")]
struct StorageView {
    vitals: Vitals,
    storage: Storage,
}

async fn storage(State(app): State<App>, _: AdministratorOrNotFound) -> Result<Page> {
    let (vitals, storage) = (overview::vitals(app.store.pool()).await?, Storage::of_largest(&app, ROWS).await?);
    Ok(page("Storage", &StorageView { vitals, storage }))
}

async fn retry_queue(State(app): State<App>, _: AdministratorOrNotFound) -> Result<Redirect> {
    overview::retry_queue(app.store.pool()).await?;
    Ok(Redirect::to(HOME))
}

async fn retry_failed_builds(State(app): State<App>, _: AdministratorOrNotFound) -> Result<Redirect> {
    manage::retry_failed_builds(&app).await?;
    Ok(Redirect::to(HOME))
}

async fn retry_failed_deliveries(State(app): State<App>, _: AdministratorOrNotFound) -> Result<Redirect> {
    resume::everything(&app).await?;
    Ok(Redirect::to(HOME))
}

/// `1.5 MiB`
fn size(bytes: impl Borrow<u64>) -> String {
    let bytes = *bytes.borrow();
    let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(power, _)| bytes >> power > 0) {
        Some((power, unit)) => format!("{:.1} {unit}", bytes as f64 / (1_u64 << power) as f64),
        None => format!("{bytes} B"),
    }
}

fn wait(seconds: impl Borrow<u64>) -> String {
    match *seconds.borrow() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}
