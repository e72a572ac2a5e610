//! What has been done to a repository, to an owner, to the server, and to one's own account.

use askama::Template;
use axum::extract::State;
use coverline_core::AuditId;
use coverline_store::audit::{self, Entry, Log};
use serde::Deserialize;

use crate::accounts::Viewer;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::{self, Link};
use crate::web::access::{AdministratorOrNotFound, ManagedRepo, SignedIn};
use crate::web::input::Query;
use crate::web::owner_access::ManagedOwner;
use crate::web::pages::pager::Pager;
use crate::web::pages::repo::{Tab, framed};
use crate::web::pages::{Page, owner};

const TITLE: &str = "Audit log";

#[derive(Template)]
#[template(path = "accounts/audit.html")]
struct AuditView {
    log: Log,
    entries: Vec<Entry>,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Position {
    before: Option<AuditId>,
}

impl AuditView {
    async fn load(app: &App, log: Log, address: Link, at: Position) -> Result<Self> {
        let audit::Page { entries, next } = audit::page(app.store.pool(), log, at.before).await?;
        Ok(Self { log, entries, pager: Pager::new(address, at.before.is_none(), "before", next) })
    }
}

pub async fn of_repo(State(app): State<App>, repo: ManagedRepo, Query(at): Query<Position>) -> Result<Page> {
    let view = AuditView::load(&app, Log::Repo(repo.item.id), links::repo_page(&repo.item, "audit"), at).await?;
    Ok(framed(&repo, Tab::Settings, TITLE, &view))
}

pub async fn of_owner(
    State(app): State<App>,
    ManagedOwner(granted): ManagedOwner,
    Query(at): Query<Position>,
) -> Result<Page> {
    let view =
        AuditView::load(&app, Log::Owner(granted.owner.id), links::owner_page(&granted.owner, "audit"), at).await?;
    owner::framed(&app, &granted, TITLE, &view).await
}

pub async fn of_server(State(app): State<App>, _: AdministratorOrNotFound, Query(at): Query<Position>) -> Result<Page> {
    let view = AuditView::load(&app, Log::Server, Link::to("/-/admin/audit"), at).await?;
    Ok(Page::new(&Viewer::Administrator, TITLE, &view).crumb("Administration", "/-/admin"))
}

pub async fn of_account(
    State(app): State<App>,
    SignedIn(person): SignedIn,
    Query(at): Query<Position>,
) -> Result<Page> {
    let view = AuditView::load(&app, Log::Account(person.user.id), Link::to("/-/account/audit"), at).await?;
    Ok(Page::new(&Viewer::Person(person), TITLE, &view).crumb("Account", "/-/account"))
}
