//! Keeping up with what git has renamed or deleted, where no forge tells the server.

use coverline_core::{BranchName, RepoId};
use coverline_store::audit::{self, Action};
use coverline_store::{Durability, branches, owners, repos};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::check_name;

pub async fn rename_repo(app: &App, repo: RepoId, path: &str, by: &str) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    let (was, path) = (repos::by_id(tx.db(), repo).await?, path.trim().trim_matches('/'));
    let was = was.ok_or(Error::NotFound("repository"))?;
    if app.forges.get(&was.forge).is_some() {
        return Err(Error::Conflict("Rename the repository on its forge, and the name here follows.".to_owned()));
    }
    if path == was.path {
        return Ok(());
    }
    check_name(&was.forge, path)?;
    if owners::by_name(tx.db(), &was.forge, path).await?.is_some() {
        return Err(Error::Conflict(format!("An owner is called {}/{path}.", was.forge)));
    }
    if !repos::rename(&mut tx, path).await? {
        return Err(Error::Conflict(format!("Another repository is called {}/{path}.", was.forge)));
    }
    audit::record(&mut tx, by, Action::RepoRenamed, &format!("Renamed {} to {path}.", was.path)).await?;
    Ok(tx.commit().await?)
}

/// The branch's builds stay, and the next upload for it brings it back.
pub async fn remove_branch(app: &App, repo: RepoId, branch: &BranchName, by: &str) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    if repos::by_id(tx.db(), repo).await?.is_some_and(|repo| repo.default_branch.as_ref() == Some(branch)) {
        return Err(Error::Conflict("The default branch cannot be removed. Choose another default first.".to_owned()));
    }
    if !branches::remove(&mut tx, branch).await? {
        return Err(Error::NotFound("branch"));
    }
    audit::record(&mut tx, by, Action::BranchRemoved, &format!("Removed the branch {branch}.")).await?;
    Ok(tx.commit().await?)
}
