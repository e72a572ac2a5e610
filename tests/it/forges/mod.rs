//! Pull request checks, against real Gitea and the stand-ins for GitHub and GitLab.

mod action;
mod clients;
mod comments;
mod facts;
mod findings;
mod judging;
mod outbox;
mod recovery;
mod scene;
mod statuses;
mod teams;
mod webhooks;
