//! Coverline's coverage model and rules, as pure functions: no I/O, no clock, no async.

pub mod blob;
pub mod chunk;
pub mod count;
pub mod coverage;
pub mod limits;
mod merge;
pub mod names;
pub mod path;
pub mod percent;
pub mod text;
pub mod tree;
pub mod upload;
pub mod wire;

pub use count::{Count, Totals};
pub use coverage::{Branch, BranchId, FileCoverage, Function, Line, Report};
pub use limits::{LimitExceeded, ReportLimits};
pub use names::{BranchName, Label, PullNumber, Sha};
pub use text::{GitBlobId, TextDigest};
