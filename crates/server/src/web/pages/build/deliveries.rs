//! What was read from a build's forge and sent to it.

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_store::builds::FullBuild;

use super::head::{Head, Tab};
use crate::accounts::Access;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::forges::progress::{self, Deliveries, Exchange, ExchangeKind, ExchangeState};
use crate::views::part::BuildPart;
use crate::web::access::{ManagedBuild, VisibleBuild};
use crate::web::input::Query;
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "build/deliveries.html")]
struct DeliveriesPage<'a> {
    head: &'a Head<'a>,
    full: &'a FullBuild,
    forge: &'a Deliveries,
    can_retry: bool,
}

pub async fn page(State(app): State<App>, build: VisibleBuild, Query(part): Query<BuildPart>) -> Result<Page> {
    let full = &build.item;
    let (head, forge) = (Head::new(&app, full, Tab::Deliveries).narrowed_to(part), Deliveries::load(&app, full).await?);
    let content = DeliveriesPage { head: &head, full, forge: &forge, can_retry: build.access == Access::Manage };
    let page = head.page(&build.viewer, "Deliveries", &content);
    // A comment waits for as long as the lookup is given up.
    let is_stuck =
        |exchange: &Exchange| exchange.kind == ExchangeKind::Lookup && exchange.state == ExchangeState::Failed;
    let is_under_way = forge.deliveries.iter().any(|exchange| exchange.state == ExchangeState::Pending)
        && !forge.deliveries.iter().any(is_stuck);
    Ok(if is_under_way { page.refreshing() } else { page })
}

pub async fn retry(State(app): State<App>, build: ManagedBuild) -> Result<Redirect> {
    progress::retry(&app, &build.item).await?;
    Ok(Redirect::to(&links::build_page(build.item.build.id, "deliveries").to_string()))
}

impl Exchange {
    pub(super) fn title(&self) -> &'static str {
        match self.kind {
            ExchangeKind::Lookup => "Reading the commit",
            ExchangeKind::Status => "Commit status",
            ExchangeKind::Comment => "Pull request comment",
            ExchangeKind::CheckRun => "Check run",
        }
    }

    /// The class of its pill, and the word on it.
    pub(super) fn pill(&self) -> (&'static str, &'static str) {
        match self.state {
            ExchangeState::Pending if self.error.is_some() => ("pending", "Retrying"),
            ExchangeState::Pending => ("pending", "Waiting"),
            ExchangeState::Done => ("passed", "Done"),
            ExchangeState::Skipped => ("skipped", "Nothing to say"),
            ExchangeState::Failed => ("failed", "Gave up"),
        }
    }
}
