//! What a signed webhook says.

use coverline_core::{BranchName, PullNumber, Sha};

use crate::Repository;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Webhook {
    /// As it is now. GitLab and Gitea announce neither a rename nor a new default branch, so this is how they show.
    pub repository: Repository,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Pull {
        number: PullNumber,
        change: PullChange,
        head: Sha,
        target: BranchName,
    },
    /// `head` is `None` if the branch was deleted.
    Push {
        branch: BranchName,
        head: Option<Sha>,
    },
    /// Its name, owner, default branch or visibility.
    RepositoryChanged,
}

impl Event {
    pub(crate) fn push(full_ref: &str, after: Sha) -> Option<Self> {
        let head = Some(after).filter(|sha| sha.as_str().bytes().any(|digit| digit != b'0'));
        Some(Self::Push { branch: BranchName::parse(full_ref)?, head })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullChange {
    /// Or reopened.
    Opened,
    NewHead,
    Retargeted,
    /// Or merged.
    Closed,
}

#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error("this forge has no `webhook_secret` in the server's config file")]
    NotConfigured,
    #[error("the signature is missing or wrong; give the webhook this forge's `webhook_secret`")]
    BadSignature,
    #[error("the body cannot be read ({0}); set the webhook's content type to application/json")]
    Unreadable(#[from] serde_json::Error),
}
