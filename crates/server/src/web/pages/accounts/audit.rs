//! What maintainers have done to a repository.

use askama::Template;
use axum::extract::State;
use coverline_core::AuditId;
use coverline_store::audit::{self, Entry};
use serde::Deserialize;

use crate::app::error::Result;
use crate::app::{App, links};
use crate::web::access::ManagedRepo;
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;
use crate::web::pages::repo::{Tab, framed};

#[derive(Template)]
#[template(path = "accounts/audit.html")]
struct AuditView {
    entries: Vec<Entry>,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Position {
    before: Option<AuditId>,
}

pub async fn show(State(app): State<App>, repo: ManagedRepo, Query(at): Query<Position>) -> Result<Page> {
    let audit::Page { entries, next } = audit::page(app.store.pool(), repo.item.id, at.before).await?;
    let pager = Pager::new(links::repo_page(&repo.item, "audit"), at.before.is_none(), "before", next);
    let view = AuditView { entries, pager };
    Ok(framed(&repo, Tab::Settings, "Audit log", &view))
}
