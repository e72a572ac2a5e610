//! What maintainers do, whether through the API or a form.

mod builds;
mod names;
mod owners;
mod read_tokens;
mod repos;
mod visibility;
mod webhooks;

pub use self::builds::{delete_job, recompute, retry_failed_builds, waive, withdraw_waiver};
pub use self::names::{remove_branch, rename_repo};
pub use self::owners::{OwnerChanges, add_owner, change_owner, delete_owner, rotate_owner_token};
pub use self::read_tokens::{make_read_token, revoke_read_token};
pub use self::repos::{
    RepoChanges, add_repo, change_repo, delete_repo, repeatable_upload_token, rotate_badge_token, rotate_upload_token,
    set_fork_uploads,
};
pub use self::visibility::{VisibilityChange, set_visibility};
pub use self::webhooks::{WebhookChoices, add_webhook, delete_webhook, retry_webhook};
