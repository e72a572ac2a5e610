//! People and CI jobs: who they are, and what their forge lets them do.

pub mod ci_jobs;
pub mod forks;
mod heads;
pub mod own_repos;
mod owner_uploads;
mod permissions;
mod person;
pub mod personal_tokens;
mod readable;
mod sender;
pub mod sessions;
pub mod sign_in;
mod vault;
mod viewer;
mod visible_repos;

pub use self::person::Person;
pub use self::sender::{Destination, Sender};
pub use self::viewer::{Access, Intent, Reach, Viewer};
pub use self::visible_repos::VisibleRepos;
