//! What is posted to a forge. Each forge cuts the texts to its own limits.

use coverline_core::{BranchName, PullNumber, Sha};
use serde::{Deserialize, Serialize};

use crate::ForgeRepoId;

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
    #[serde(flatten)]
    pub place: StatusPlace,
}

/// Where a status goes on GitLab, which makes it a job in a pipeline. It is empty for the other forges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusPlace {
    pub pipeline: Option<Pipeline>,
    /// The ref of the pipeline that GitLab makes if there is none to join.
    pub git_ref: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    /// The commit that it tested, which may be a test merge.
    pub sha: Sha,
    /// The fork that it ran in. `None` for the repository's own.
    pub fork: Option<ForgeRepoId>,
}

/// What an upload says of the CI run that made it.
#[derive(Clone, Copy, Debug)]
pub struct TestRun<'a> {
    /// The pull request's head, or the pushed commit.
    pub head: &'a Sha,
    /// `head`, or a test merge of it.
    pub tested: &'a Sha,
    pub pull: Option<PullNumber>,
    /// Of a push.
    pub branch: Option<&'a BranchName>,
    /// Depending on the client, a pipeline's id, its number within the project, or a job's id.
    pub number: Option<u64>,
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
