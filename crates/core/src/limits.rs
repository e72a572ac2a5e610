//! Limits on a report, whatever form it arrives in.

use serde::{Deserialize, Serialize};

use crate::FileCoverage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportLimits {
    /// After decompression.
    pub expanded_bytes: u64,
    pub files: u64,
    /// Lines, branches and functions. They take memory however few bytes they took as text.
    pub records: u64,
    pub line_number: u64,
    pub path_bytes: u64,
    /// Of JSON values and XML elements.
    pub nesting: u64,
}

impl Default for ReportLimits {
    fn default() -> Self {
        Self {
            expanded_bytes: 1 << 30,
            files: 500_000,
            records: 50_000_000,
            line_number: 10_000_000,
            path_bytes: 1024,
            nesting: 100,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} is past the limit of {limit} (the setting is `limits.{setting}`)")]
pub struct LimitExceeded {
    pub what: &'static str,
    pub setting: &'static str,
    pub limit: u64,
}

impl LimitExceeded {
    #[inline]
    pub fn check(what: &'static str, setting: &'static str, found: u64, limit: u64) -> Result<(), Self> {
        if found > limit { Err(Self { what, setting, limit }) } else { Ok(()) }
    }
}

impl ReportLimits {
    pub fn check_expanded(&self, bytes: u64) -> Result<(), LimitExceeded> {
        LimitExceeded::check("the expanded size in bytes", "expanded_bytes", bytes, self.expanded_bytes)
    }

    pub fn check_files(&self, files: usize) -> Result<(), LimitExceeded> {
        LimitExceeded::check("the number of files", "files", files as u64, self.files)
    }

    pub fn check_records(&self, records: usize) -> Result<(), LimitExceeded> {
        LimitExceeded::check("the number of lines, branches and functions", "records", records as u64, self.records)
    }

    #[inline]
    pub fn check_line(&self, number: u64) -> Result<u32, LimitExceeded> {
        LimitExceeded::check("a line number", "line_number", number, self.line_number.min(u32::MAX.into()))?;
        Ok(number as u32)
    }

    pub fn check_path(&self, path: &str) -> Result<(), LimitExceeded> {
        LimitExceeded::check("the length of a path", "path_bytes", path.len() as u64, self.path_bytes)
    }

    pub fn check_nesting(&self, depth: usize) -> Result<(), LimitExceeded> {
        LimitExceeded::check("the depth of nesting", "nesting", depth as u64, self.nesting)
    }

    pub fn check_file(&self, path: &str, file: &FileCoverage) -> Result<(), LimitExceeded> {
        self.check_path(path)?;
        self.check_line(file.last_line().into()).map(drop)
    }
}
