//! The server's one error. The `web` module picks the status for it.

use coverline_core::LimitExceeded;
use coverline_core::blob::DecodeError;
use coverline_core::import::Service;
use coverline_core::life::Expiry;
use coverline_core::settings::SettingsError;
use coverline_store::StoreError;
use coverline_store::builds::Build;

/// Those up to `Limit` are the caller's to mend, so their text is a sentence that says how.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    /// Also what a caller gets for something that it may not see.
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{0}")]
    Conflict(String),
    /// Past a limit that has no setting.
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TooSlow(String),
    #[error("{message}")]
    TooOften { message: String, retry_after_seconds: u64 },
    #[error("{}", .0.notice())]
    Expired(Expiry),
    #[error("{}", .0.notice())]
    Imported(Service),
    #[error("Refused: {0}.")]
    Limit(#[from] LimitExceeded),
    /// A forge cannot answer now.
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("stored data is unreadable: {0}")]
    Unreadable(#[from] DecodeError),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Fails if the build has lost `detail`, or more.
    pub fn if_expired(build: &Build, detail: Expiry) -> Result<()> {
        if let Some(service) = build.imported_from {
            return Err(Self::Imported(service));
        }
        build.expired.filter(|&lost| lost >= detail).map_or(Ok(()), |lost| Err(Self::Expired(lost)))
    }

    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_outage())
    }
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::Invalid(format!("Nothing was changed: {error}."))
    }
}
