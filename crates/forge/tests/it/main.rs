//! The forge clients, against real Gitea and the stand-ins for GitHub and GitLab.
#![allow(clippy::unwrap_used)]

mod ci_tokens;
mod failures;
mod gitlab;
mod history;
mod openapi;
mod reporting;
mod scene;
mod sign_in;
mod webhooks;
