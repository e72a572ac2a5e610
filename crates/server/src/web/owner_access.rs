//! Access to an owner is an extractor too. The owner comes from the route's `{owner_id}`, or from the page's address.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use coverline_core::OwnerId;
use coverline_store::owners::{self, Owner};

use super::access::id_in_path;
use crate::accounts::{Viewer, VisibleRepos};
use crate::app::App;
use crate::app::error::{Error, Result};

/// An owner that the viewer may see, with the only repositories that may be counted for them.
#[derive(Clone)]
pub struct VisibleOwner {
    pub owner: Owner,
    pub viewer: Viewer,
    pub visible: Arc<VisibleRepos>,
}

impl VisibleOwner {
    /// `None` if it is hidden from the viewer.
    pub async fn check(app: &App, viewer: Viewer, owner: Owner) -> Result<Option<Self>> {
        let visible = viewer.visible_under(app, &owner).await?;
        Ok(visible.map(|visible| Self { owner, viewer, visible: visible.into() }))
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.viewer, Viewer::Administrator)
    }
}

impl FromRequestParts<App> for VisibleOwner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        // A page's address was checked when it was told from a repository's.
        if let Some(checked) = parts.extensions.get::<Self>() {
            return Ok(checked.clone());
        }
        let viewer = Viewer::from_request_parts(parts, app).await?;
        if let Some(id) = id_in_path(parts, "owner_id").await
            && let Some(owner) = owners::by_id(app.store.pool(), OwnerId(id)).await?
            && let Some(granted) = Self::check(app, viewer.clone(), owner).await?
        {
            return Ok(granted);
        }
        if let Viewer::Person(person) = &viewer {
            person.require_forge(app).await?;
        }
        Err(Error::NotFound("owner"))
    }
}

/// An owner that the viewer may change. Only the administrator may, since its locks bind repositories' maintainers.
pub struct ManagedOwner(pub VisibleOwner);

impl FromRequestParts<App> for ManagedOwner {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let granted = VisibleOwner::from_request_parts(parts, app).await?;
        if !granted.is_managed() {
            return Err(granted.viewer.refusal("Only the administrator can manage an owner."));
        }
        Ok(Self(granted))
    }
}
