//! The life of a build: which jobs count, what it waits for, and which run a finish call closes.

mod finish;
mod path_sample;
mod plan;
mod reruns;
#[cfg(test)]
mod tests;
mod uncounted;

use serde::{Deserialize, Serialize};

pub use self::finish::{FinishTarget, run_to_finish, superseded_runs};
pub use self::path_sample::PathSample;
pub use self::plan::{Carried, Plan, Progress, Waiting, plan};
pub use self::reruns::{Admission, admit};
use crate::attachments::Attachment;
use crate::blob::Address;
use crate::upload::Carry;
use crate::{JobId, Label, Time, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum BuildState {
    Open,
    Processing,
    Complete,
    Incomplete,
    Failed,
}

impl BuildState {
    /// Whether nothing more will happen unless another upload comes.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Open | Self::Processing)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Processing => "processing",
            Self::Complete => "complete",
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
        }
    }
}

/// What retention has taken from a build. Its totals, checks and verdict stay, and it is never computed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum Expiry {
    /// Nothing of its own, but some of its base's detail.
    Base,
    /// Each job's own report.
    Jobs,
    /// Its files, lines and source too.
    Lines,
}

impl Expiry {
    pub fn notice(self) -> &'static str {
        match self {
            Self::Base => "The detail of this build's base has expired, so its results are final.",
            Self::Jobs => "The reports of this build's separate jobs have expired, so its results are final.",
            Self::Lines => "This build's files and lines have expired. Its totals and checks are kept, and are final.",
        }
    }
}

/// A build's jobs from one CI pipeline run.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "sql", derive(sqlx::FromRow))]
pub struct Run {
    pub number: Option<Label>,
    pub started_at: Time,
    /// Whether it has had a parallel job.
    pub parallel: bool,
    /// Its attempt at the time of its latest finish call.
    pub finished_attempt: Option<i32>,
    #[cfg_attr(feature = "sql", sqlx(json))]
    pub carry: Carry,
    pub nothing_to_measure: bool,
}

impl Run {
    pub fn is_open(&self) -> bool {
        self.parallel && self.finished_attempt.is_none()
    }
}

/// One accepted upload.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "sql", derive(sqlx::FromRow))]
pub struct Job {
    pub id: JobId,
    pub run: Option<Label>,
    pub attempt: i32,
    pub flag: Option<Label>,
    /// See [`crate::upload::JobFacts::more_flags`].
    pub more_flags: Vec<Label>,
    pub name: Option<Label>,
    /// The CI jobs that sent it. See [`crate::upload::JobFacts::leg`].
    pub legs: Vec<Label>,
    /// Its report's manifest. Equal data has an equal address.
    pub report: Address,
    pub files: i64,
    /// `None` for a job that version 0.1.0 stored, until a re-run makes it matter.
    pub paths: Option<PathSample>,
    #[cfg_attr(feature = "sql", sqlx(json))]
    pub totals: Totals,
    pub received_at: Time,
    /// It was not parallel, and came when its build was already complete.
    pub late: bool,
    pub service: Option<Label>,
    pub url: Option<String>,
    pub warnings: Vec<String>,
    #[cfg_attr(feature = "sql", sqlx(json))]
    pub attachments: Vec<Attachment>,
}

impl Job {
    pub fn flags(&self) -> impl Iterator<Item = &Label> {
        self.flag.iter().chain(&self.more_flags)
    }
}
