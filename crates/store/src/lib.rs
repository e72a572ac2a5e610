//! Coverline's PostgreSQL storage, queue and managed database. All SQL is here.
//!
//! A function that takes [`Locked`] joins the caller's transaction, and relies on no other writer being at work in that
//! repository, other than one that the transaction's [`Hold`] leaves room for.
//!
//! `offset 0` in a subquery stops PostgreSQL from merging it into the query around it. The subquery then stays an index
//! lookup for each outer row, whatever the statistics say. Those are stale for a new or fast-growing repository, and a
//! merged plan would scan all its rows.

pub mod ancestry;
pub mod announced;
pub mod audit;
pub mod backup;
pub mod badges;
pub mod blobs;
pub mod branches;
pub mod bucket;
pub mod builds;
pub mod cleaning;
mod database;
pub mod default_branch;
pub mod demo;
mod force_pushes;
pub mod forges;
pub mod history;
pub mod imports;
pub mod jobs;
pub mod lists;
mod lock;
mod lock_waiters;
pub mod managed;
pub mod merge_queue;
pub mod notices;
pub mod outside_names;
pub mod overview;
pub mod owner_history;
pub mod owners;
pub mod personal_tokens;
pub mod picked_bases;
pub mod pulls;
pub mod queue;
pub mod read_tokens;
mod repo_or_owner;
pub mod repos;
pub mod runs;
pub mod secrets;
pub mod sent_forms;
pub mod sessions;
pub mod settings_files;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod texts;
pub mod upload_access;
pub mod users;
pub mod verify;
pub mod waivers;
pub mod watches;
pub mod webhooks;

pub use self::database::{Durability, Store};
pub use self::lock::{Hold, Locked};
pub use self::repo_or_owner::{LockedEither, RepoOrOwner};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Database(sqlx::Error),
    #[error("The repository has been deleted.")]
    RepoDeleted,
    #[error("the repository's lock has been taken for too long")]
    RepoBusy,
    #[error("the blob {0} is missing")]
    MissingBlob(coverline_core::blob::Address),
    #[error("S3: {0}")]
    Bucket(#[from] object_store::Error),
    #[error("some content is kept in S3, so --config must name a file with the [storage] table of its bucket")]
    NoBucket,
}

pub type Result<T> = std::result::Result<T, StoreError>;

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let broken_key = error.as_database_error().filter(|error| error.is_foreign_key_violation());
        match broken_key.and_then(|error| error.constraint()) {
            Some(name) if name.ends_with("_repo_id_fkey") => Self::RepoDeleted,
            _ => Self::Database(error),
        }
    }
}

impl StoreError {
    /// Whether the database or the bucket is away or out of room, as opposed to the request being wrong.
    pub fn is_outage(&self) -> bool {
        match self {
            // Classes 08, 53 and 57: the connection, resources, and shutting down or starting up.
            Self::Database(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| ["08", "53", "57"].iter().any(|class| code.starts_with(class)))
            }
            Self::Database(error) => {
                matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed)
            }
            Self::Bucket(error) => !matches!(error, object_store::Error::NotFound { .. }),
            Self::RepoBusy => true,
            Self::MissingBlob(_) | Self::NoBucket | Self::RepoDeleted => false,
        }
    }
}
