//! GitHub, GitLab and Gitea behind one trait, for Coverline. It knows no database and contacts only the
//! addresses in its configuration.

mod ci_token;
mod config;
mod error;
mod forge;
mod gitea;
mod github;
mod gitlab;
mod http;
mod hub;
mod model;
mod oauth;
mod registry;
mod repo;
mod report;
#[cfg(feature = "testing")]
pub mod testing;
mod webhook;

pub use ci_token::{CiIdentity, CiTokenError};
pub use config::{ConfigError, ForgeConfig, ForgeKind, Secret};
pub use error::{ForgeError, OrAbsent};
pub use forge::Forge;
pub use model::{Ancestry, ChangedPath, FileText, Permission, PostingAccess, PullRequest, PullState, User};
pub use oauth::{Login, OAuth, UserTokens};
pub use registry::Forges;
pub use repo::{ForgeRepoId, RepoRef, Repository, Visibility};
pub use report::{Annotation, CheckRun, CommentId, Conclusion, Pipeline, Status, StatusPlace, StatusState, TestRun};
pub use webhook::{Event, PullChange, Webhook, WebhookError};
