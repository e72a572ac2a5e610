//! Making a repository public or private.

use coverline_store::audit::{self, Action};
use coverline_store::repos::{self, Repo, Visibility};
use coverline_store::{Durability, forges};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::forges::privacy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VisibilityChange {
    Private,
    /// Refused if the forge does not show the repository as public.
    Public,
    PublicAnyway,
}

pub async fn set_visibility(app: &App, repo: &Repo, change: VisibilityChange, by: &str) -> Result<()> {
    let visibility = if change == VisibilityChange::Private { Visibility::Private } else { Visibility::Public };
    // Repeating "public" confirms nothing: the sender may not know that the forge has just hidden it.
    if visibility == repo.visibility {
        return Ok(());
    }
    if visibility == Visibility::Public {
        privacy::check(app, repo).await;
    }
    let mut tx = app.store.lock(repo.id, Durability::Flushed).await?;
    let is_private_on_forge = forges::repos::is_private(tx.db(), repo.id).await? == Some(true);
    let detail = match (change, is_private_on_forge) {
        (VisibilityChange::Private, _) => "Made the repository private.",
        (_, false) => "Made the repository public.",
        (VisibilityChange::PublicAnyway, true) => "Made the repository public, although it is not on the forge.",
        (VisibilityChange::Public, true) => {
            let problem = "The forge does not show this repository as public. To publish it anyway, tick the box or send \
                           `public_anyway`.";
            return Err(Error::Conflict(problem.to_owned()));
        }
    };
    repos::set_visibility(&mut tx, visibility).await?;
    audit::record(&mut tx, by, Action::VisibilityChanged, detail).await?;
    Ok(tx.commit().await?)
}
