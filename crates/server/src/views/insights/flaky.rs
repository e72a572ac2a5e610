//! The lines that go back and forth between covered and missed while their file stays the same.

use coverline_store::builds::FullBuild;
use serde::Serialize;
use utoipa::ToSchema;

use super::OnBranch;
use crate::app::error::Result;

const PAGE: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct FlakyLine {
    pub path: String,
    pub line: u32,
    /// How often it changed in the last 20 builds.
    pub flips: u32,
    /// Whether it was covered in each build since just before the first of those flips, oldest first.
    pub history: Vec<bool>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct FlakyLines {
    pub total: usize,
    /// In order of path and line.
    pub lines: Vec<FlakyLine>,
    /// Pass it as `skip` for the next page. Null on the last.
    pub next: Option<usize>,
}

impl OnBranch<'_> {
    pub async fn flaky_lines(&self, latest: &FullBuild, skip: usize) -> Result<FlakyLines> {
        let flips = self.app.content(self.repo.id).flips(latest.figures.as_ref().and_then(|found| found.flips)).await?;
        let lines = flips.flaky_lines().skip(skip).take(PAGE).map(|(path, line, flips)| FlakyLine {
            path: path.to_owned(),
            line,
            flips: flips.count(),
            history: flips.history(),
        });
        let total = flips.flaky_lines().count();
        Ok(FlakyLines { total, lines: lines.collect(), next: skip.checked_add(PAGE).filter(|&next| next < total) })
    }
}
