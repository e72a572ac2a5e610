//! Why a call failed, sorted by what the caller should do next.

use std::time::Duration;

/// The texts are for people, and hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    #[error("the forge's rate limit is reached for the next {} seconds", retry_after.as_secs())]
    RateLimited { retry_after: Duration },
    /// No answer, or a server error: try again later.
    #[error("{0}")]
    Transient(String),
    /// Forges answer alike for what is missing and what the token may not see.
    #[error("{0}")]
    NotFound(String),
    /// The token, or an OAuth code, is wrong, expired or revoked.
    #[error("{0}")]
    Unauthorized(String),
    /// The account lacks a right, which someone may yet give it.
    #[error("{0}")]
    Forbidden(String),
    /// Asking again will not help.
    #[error("{0}")]
    Permanent(String),
}

pub(crate) type Result<T> = std::result::Result<T, ForgeError>;

pub trait OrAbsent<T> {
    /// For calls where "not found" is an answer.
    fn or_absent(self) -> Result<Option<T>>;
}

impl<T> OrAbsent<T> for Result<T> {
    fn or_absent(self) -> Result<Option<T>> {
        match self {
            Err(ForgeError::NotFound(_)) => Ok(None),
            other => other.map(Some),
        }
    }
}
