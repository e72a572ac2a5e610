//! An owner's badge: the sum over its repositories' default branches, usually for one team.

use coverline_store::owners::{self, Owner};

use super::{Options, token};
use crate::accounts::Viewer;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::views::owner::OwnerStanding;

/// The badge's address on this server. With the token in `options` it counts private repositories too.
pub fn address(owner: &Owner, options: &Options) -> Result<String> {
    super::address_under(&links::owner(owner), options)
}

/// What the request may count, if `name` is an owner's `forge/path` and the request may see it.
pub(super) async fn find(app: &App, name: &str, options: &Options) -> Result<Option<OwnerStanding>> {
    let Some((forge, path)) = name.split_once('/') else { return Ok(None) };
    let Some(owner) = owners::by_name(app.store.pool(), forge, path).await? else { return Ok(None) };
    let repos = match token::opens_owner(app, &owner, options.token.as_deref()).await? {
        true => Some(owners::repos(app.store.pool(), owner.id).await?),
        false => Viewer::Stranger.visible_under(app, &owner).await?.map(|visible| visible.repos),
    };
    match repos {
        Some(repos) => OwnerStanding::load(app, &repos).await.map(Some),
        None => Ok(None),
    }
}
