//! How an error becomes a reply.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use coverline_core::wire::Refusal;
use coverline_store::StoreError;

use super::input::JSON_TYPE;
use crate::app::error::Error;

const OUTAGE_RETRY_SECONDS: u64 = 2;

impl Error {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) | Self::Store(StoreError::RepoDeleted) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Expired(_) | Self::Imported(_) => StatusCode::GONE,
            Self::TooSlow(_) => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge(_) | Self::Limit(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::TooOften { .. } => StatusCode::TOO_MANY_REQUESTS,
            _ if self.is_outage() => StatusCode::SERVICE_UNAVAILABLE,
            Self::Store(_) | Self::Unreadable(_) | Self::Other(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// What the caller is told. The server's own faults go to its log instead.
    pub fn public_message(&self) -> String {
        if self.status().is_client_error() || matches!(self, Self::Unavailable(_)) {
            return self.to_string();
        }
        tracing::error!(error = %self, "a request failed");
        match self.is_outage() {
            true if matches!(self, Self::Store(StoreError::Bucket(_))) => {
                "The storage is unavailable. Try again shortly.".to_owned()
            }
            true => "The database is unavailable or out of room. Try again shortly.".to_owned(),
            false => "Something went wrong on the server, and its log says what.".to_owned(),
        }
    }
}

/// The [`Refusal`] is also an extension of the response, so that a layer can show it as a page.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let refusal = Refusal { error: true, message: self.public_message() };
        let pause = match self {
            Self::TooOften { retry_after_seconds, .. } => Some(retry_after_seconds),
            _ => self.is_outage().then_some(OUTAGE_RETRY_SECONDS),
        };
        let pause = pause.map(|seconds| [(RETRY_AFTER, seconds)]);
        (self.status(), [(CONTENT_TYPE, JSON_TYPE)], pause, axum::Extension(refusal.clone()), axum::Json(refusal))
            .into_response()
    }
}
