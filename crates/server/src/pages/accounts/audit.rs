//! What maintainers have done to a repository.

use askama::Template;
use axum::extract::State;
use coverline_core::AuditId;
use coverline_store::audit::{self, Entry};
use serde::Deserialize;

use crate::app::App;
use crate::error::Result;
use crate::http::access::ManagedRepo;
use crate::http::input::Query;
use crate::pages::Page;
use crate::pages::links::{self, Link};
use crate::pages::repo::{Tab, framed};

#[derive(Template)]
#[template(path = "accounts/audit.html")]
struct AuditView {
    entries: Vec<Entry>,
    newest: Option<Link>,
    older: Option<Link>,
}

#[derive(Deserialize)]
pub struct Position {
    before: Option<AuditId>,
}

pub async fn show(State(app): State<App>, repo: ManagedRepo, Query(at): Query<Position>) -> Result<Page> {
    let audit::Page { entries, next } = audit::page(app.store.pool(), repo.item.id, at.before).await?;
    let here = || links::repo_page(&repo.item, "audit");
    let view =
        AuditView { entries, newest: at.before.map(|_| here()), older: next.map(|id| here().with("before", id)) };
    Ok(framed(&repo, Tab::Settings, "Audit log", &view))
}
