//! Following lines from a base to a build, and giving each line that differs its one cause.
//!
//! [`Pairing::new`] matches the files and says which texts it wants; once the caller has supplied those,
//! [`Pairing::compare`] does the rest.

mod classify;
mod flips;
mod line_map;
mod moved;
mod pairing;
mod renames;
mod tally;
#[cfg(test)]
pub(crate) mod tests;
mod version_1;

use serde::{Deserialize, Serialize};

pub use self::classify::{ComparedFile, Excuses};
pub use self::flips::{Flips, LineFlips};
pub use self::line_map::{Hunk, LineMap};
pub use self::pairing::{Evidence, Pairing, PathChange, Presence, Side, Version};
pub use self::tally::{FileCount, Tally};
use crate::blob::{Blob, DecodeError, Kind};
use crate::{Count, TextDigest, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NewCovered,
    NewMissed,
    Lost,
    Gained,
    NewlyMeasuredCovered,
    NewlyMeasuredMissed,
    UnmeasuredCovered,
    UnmeasuredMissed,
    DeletedCovered,
    DeletedMissed,
}

impl Cause {
    pub const ALL: [Self; 10] = [
        Self::NewCovered,
        Self::NewMissed,
        Self::Lost,
        Self::Gained,
        Self::NewlyMeasuredCovered,
        Self::NewlyMeasuredMissed,
        Self::UnmeasuredCovered,
        Self::UnmeasuredMissed,
        Self::DeletedCovered,
        Self::DeletedMissed,
    ];
}

/// Why the gates leave a new or lost line out. The order is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    Moved,
    Flaky,
    Absent,
    Reformatted,
    NotCode,
    Test,
    Foreign,
    Others,
    Exempt,
}

impl Excuse {
    pub const ALL: [Self; 9] = [
        Self::Moved,
        Self::Flaky,
        Self::Absent,
        Self::Reformatted,
        Self::NotCode,
        Self::Test,
        Self::Foreign,
        Self::Others,
        Self::Exempt,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineChange {
    /// In this build's text.
    pub number: u32,
    pub cause: Cause,
    /// What the comparison alone can tell. The judge starts from it, and only its word is shown.
    pub(crate) excuse: Option<Excuse>,
}

/// What happened to a file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TextChange {
    Unchanged,
    Edited,
    Added,
    Deleted,
    /// It may have changed, and a text is missing or too long to diff, so its lines have no causes.
    Unknown,
}

/// A file that differs from the base in its text or in what is covered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub renamed_from: Option<String>,
    pub text: TextChange,
    pub base_text: Option<TextDigest>,
    pub diff: LineMap,
    pub before: Totals,
    pub now: Totals,
    /// In order. Deleted lines have no place in this build's text, so they are only counted.
    pub lines: Vec<LineChange>,
    pub deleted: Count,
    /// Functions that ran in the base and no longer do, as (symbol, line).
    pub uncovered_functions: Vec<(String, u32)>,
}

impl FileChange {
    /// For a file that a comparison does not list.
    pub fn unchanged(path: &str, totals: Totals) -> Self {
        Self {
            path: path.to_owned(),
            renamed_from: None,
            text: TextChange::Unchanged,
            base_text: None,
            diff: LineMap::default(),
            before: totals,
            now: totals,
            lines: Vec::new(),
            deleted: Count::default(),
            uncovered_functions: Vec::new(),
        }
    }

    pub fn line(&self, number: u32) -> Option<&LineChange> {
        self.lines.binary_search_by_key(&number, |line| line.number).ok().map(|at| &self.lines[at])
    }

    pub fn count(&self, cause: Cause) -> u64 {
        match cause {
            Cause::DeletedCovered => self.deleted.covered,
            Cause::DeletedMissed => self.deleted.missed(),
            _ => self.lines.iter().filter(|line| line.cause == cause).count() as u64,
        }
    }

    pub fn base_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }
}

/// A comparison file by file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// In order of path.
    pub files: Vec<FileChange>,
    /// Changed source files that no report mentions.
    pub unreported_paths: Vec<String>,
}

impl Details {
    pub fn file(&self, path: &str) -> Option<&FileChange> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    pub fn encode(&self) -> Blob {
        Blob::encode(Kind::Comparison, self)
    }

    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        match blob.decode(Kind::Comparison) {
            Err(DecodeError::Version { found: 1, .. }) => version_1::decode(blob),
            decoded => decoded,
        }
    }
}
