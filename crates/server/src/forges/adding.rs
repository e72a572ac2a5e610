//! What the forge has to do with adding a repository: which one a path names now, and whether statuses can be posted.

use std::time::Duration;

use coverline_forge::{OrAbsent, RepoRef, Repository, Visibility};
use coverline_store::audit::{self, Action};
use coverline_store::forges::repos;
use coverline_store::repos::{NewRepo, Repo};
use coverline_store::{Durability, owners};

use super::{Remote, within};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::secrets::{self, TokenKind};

/// How long adding waits for each of the forge's answers. It goes on without them.
const PATIENCE: Duration = Duration::from_secs(3);

/// `None` if the forge is not configured, does not answer, or does not show it to the posting account.
pub async fn find(app: &App, forge: &str, path: &str) -> Option<Repository> {
    let (forge, name) = (app.forges.get(forge)?, RepoRef::by_path(path));
    within(app, PATIENCE, async { Ok(forge.repository(&name).await.or_absent()?) }).await.ok()?
}

/// Returns the repository and its upload token. What the forge has said, in `on_forge`, wins over `new`.
pub async fn create<'a>(app: &App, mut new: NewRepo<'a>, on_forge: Option<&'a Repository>) -> Result<(Repo, String)> {
    if let Some(found) = on_forge {
        make_room(app, new.forge, found, new.added_by).await?;
        new.path = &found.path;
        new.forge_repo_id = Some(found.id.to_string());
        new.forge_is_private = Some(found.visibility == Visibility::Private);
    }
    let (db, NewRepo { forge, path, .. }) = (app.store.pool(), &new);
    if owners::by_name(db, forge, path).await?.is_some() {
        return Err(Error::Conflict(format!("{forge}/{path} is an owner here. Name a repository below it.")));
    }
    let token = secrets::new_token(TokenKind::Upload);
    let repo = coverline_store::repos::create(db, &new, secrets::hash(&token)).await?;
    let taken = || Error::Conflict(format!("The repository {forge}/{path} has already been added."));
    Ok((repo.ok_or_else(taken)?, token))
}

/// Frees the path if another repository had it before, and fails if this one is here under an earlier name.
async fn make_room(app: &App, forge: &str, new: &Repository, by: &str) -> Result<()> {
    let (db, id) = (app.store.pool(), new.id.to_string());
    if let Some(former) = coverline_store::repos::by_name(db, forge, &new.path).await?
        && former.forge_repo_id.as_ref().is_some_and(|known| *known != id)
    {
        vacate(app, &former, &new.path, by).await?;
    }
    let known = repos::find(db, forge, &id, &new.path).await?;
    let Some(renamed) = known.iter().find(|repo| !repo.path.eq_ignore_ascii_case(&new.path)) else { return Ok(()) };
    let now = repos::Described { forge_repo_id: &id, path: &new.path, default_branch: new.default_branch.as_ref() };
    repos::describe(db, renamed.id, &now).await?;
    Err(Error::Conflict(format!(
        "The repository {forge}/{} has already been added, when it was {}. It now has its new name here too.",
        new.path, renamed.path
    )))
}

/// One that was renamed moves to its new path. One that was deleted keeps its builds, which are not its successor's.
async fn vacate(app: &App, former: &Repo, path: &str, by: &str) -> Result<()> {
    let refreshing = async { Remote::required(app, former)?.refresh(former).await };
    if let Err(error) = within(app, PATIENCE, refreshing).await {
        tracing::warn!(%error, repo = former.slug(), "cannot ask the forge where a repository went");
    }
    let mut tx = app.store.lock(former.id, Durability::Flushed).await?;
    if let Some(aside) = repos::set_aside(&mut tx, path).await? {
        let detail =
            format!("Moved the repository to {aside} and made it private: another now has its path on the forge.");
        audit::record(&mut tx, by, Action::VisibilityChanged, &detail).await?;
    }
    Ok(tx.commit().await?)
}

/// What to tell whoever added the repository, unless its statuses are sure to be accepted or it has no forge.
pub async fn posting_warning(app: &App, repo: &Repo) -> Option<String> {
    let remote = Remote::of(app, repo)?;
    match within(app, PATIENCE, async { Ok(remote.forge.posting_access(&remote.repo).await?) }).await {
        Ok(access) if access.is_granted => None,
        Ok(access) => Some(format!(
            "No status or comment can be posted until {} has write access to {} on the forge.",
            access.account, repo.path
        )),
        Err(error) => {
            tracing::warn!(%error, repo = repo.slug(), "cannot ask the forge whether statuses can be posted");
            Some(
                "The forge did not answer, so it is not known whether this server's account there can post statuses."
                    .to_owned(),
            )
        }
    }
}
