//! People and CI jobs: who they are, and what their forge lets them do.

pub mod ci_jobs;
pub mod forks;
mod heads;
pub mod own_repos;
mod permissions;
mod person;
pub mod personal_tokens;
mod sender;
pub mod sessions;
pub mod sign_in;
mod vault;
mod viewer;

pub use self::person::Person;
pub use self::sender::{ForkClaim, Sender};
pub use self::viewer::{Access, Intent, Viewer};
