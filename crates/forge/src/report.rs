//! What is posted to a forge. Each forge cuts the texts to its own limits.

use coverline_core::{BranchName, Sha};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StatusState {
    Pending,
    Success,
    Failure,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// A later status of the same name replaces this one.
    pub name: String,
    pub state: StatusState,
    pub description: String,
    pub url: String,
    /// For GitLab, which averages this percentage over a pipeline: give it to one status only.
    pub coverage: Option<f64>,
    /// For GitLab, where a status is a job in a pipeline.
    pub pipeline: Option<Pipeline>,
    /// For GitLab, the branch whose newest pipeline gets the status if `pipeline` is unknown.
    pub branch: Option<BranchName>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    /// The commit that it tested, which may be a test merge.
    pub sha: Sha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommentId(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Success,
    Failure,
    Neutral,
}

/// A finished check with notes on lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub name: String,
    pub conclusion: Conclusion,
    pub title: String,
    /// Markdown.
    pub summary: String,
    pub url: String,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotation {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub message: String,
}

/// At most `max_chars` characters, the last an ellipsis if any were dropped.
pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}
