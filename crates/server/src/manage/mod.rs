//! What maintainers do, whether through the API or a form.

mod builds;
mod names;
mod repos;
mod visibility;

pub use self::builds::{delete_job, recompute, retry_failed_builds, waive, withdraw_waiver};
pub use self::names::{remove_branch, rename_repo};
pub use self::repos::{
    RepoChanges, add_repo, change_repo, delete_repo, rotate_badge_token, rotate_upload_token, set_fork_uploads,
};
pub use self::visibility::{VisibilityChange, set_visibility};
