//! Coverline's coverage model and rules, as pure functions: no I/O, no clock, no async.

pub mod attachments;
pub mod base;
pub mod blob;
pub mod chunk;
pub mod codeowners;
pub mod compare;
pub mod count;
pub mod counting_sort;
pub mod coverage;
#[cfg(test)]
mod decoder_tests;
pub mod explain;
pub mod faults;
pub mod figures;
mod function_list;
pub mod gates;
mod hit_list;
pub mod ids;
pub mod import;
pub mod judge;
pub mod life;
pub mod limits;
mod line_set;
pub mod line_tests;
pub mod listing;
pub mod manifest;
mod merge;
pub mod mutants;
pub mod named_functions;
pub mod names;
mod numbering;
pub mod outline;
pub mod packed_sections;
pub mod parallel;
pub mod path;
pub mod percent;
pub mod section_sum;
pub mod series;
pub mod settings;
pub mod sources;
pub mod test_results;
pub mod text;
pub mod tree;
pub mod upload;
mod varint;
pub mod webhooks;
pub mod wire;
pub mod wrong_value;

pub use count::{Count, Totals};
pub use coverage::{Branch, BranchId, FileCoverage, Function, Line, Report};
pub use ids::{AuditId, BuildId, JobId, OwnerId, PersonalTokenId, ReadTokenId, RepoId, UserId, WebhookId};
pub use limits::{LimitExceeded, ReportLimits};
pub use names::{BranchName, Label, PullNumber, Sha, Team};
pub use text::{GitBlobId, TextDigest};

pub type Time = chrono::DateTime<chrono::Utc>;
