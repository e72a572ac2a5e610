//! Who may upload.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use coverline_store::repos;

use super::viewer::token;
use crate::app::App;
use crate::error::{Error, Result};
use crate::intake::Sender;
use crate::secrets;

impl Sender {
    pub async fn with_token(app: &App, token: Option<&str>) -> Result<Self> {
        let refusal = |problem: &str| {
            Error::Unauthorized(format!(
                "{problem} Use the upload token that {} gave when the repository was added, or make a new one in its settings.",
                app.public_url
            ))
        };
        let token =
            token.filter(|token| !token.trim().is_empty()).ok_or_else(|| refusal("The upload has no token."))?;
        let repo = repos::by_upload_token(app.store.pool(), secrets::hash(token)).await?;
        Ok(Self { repo: repo.ok_or_else(|| refusal("No repository has this upload token."))?, unverified_in: None })
    }
}

impl FromRequestParts<App> for Sender {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Self::with_token(app, token(&parts.headers)).await
    }
}
