//! One file of a build, with everything that is known about it.

use std::sync::Arc;

use coverline_core::FileCoverage;
use coverline_core::compare::FileChange;
use coverline_core::judge::FileMarks;
use coverline_core::life::Expiry;
use coverline_store::builds::FullBuild;

use super::result;
use crate::app::error::{Error, Result};
use crate::content::Content;
use crate::forges::learn::text_on_view;

pub struct MeasuredFile {
    pub coverage: FileCoverage,
    /// The text that was measured, if the server has it.
    pub text: Option<Arc<[u8]>>,
    /// How it differs from the base, if it does.
    pub change: Option<FileChange>,
    pub marks: FileMarks,
}

impl Content<'_> {
    pub async fn measured_file(self, full: &FullBuild, path: &str) -> Result<MeasuredFile> {
        Error::if_expired(&full.build, Expiry::Lines)?;
        let missing = || Error::NotFound("file in this build");
        let figures =
            full.figures.as_ref().filter(|_| !full.status.settings.ignore.matches(path)).ok_or_else(missing)?;
        let coverage = self.file(figures.report, path).await?.ok_or_else(missing)?;
        let text = self.measured_text(full, path, &coverage).await?;
        let change = match &figures.comparison {
            Some(comparison) => self.details(comparison.details).await?.file(path).cloned(),
            None => None,
        };
        let marks = result::judgement(self.app, full).await?.marks(path, None);
        Ok(MeasuredFile { coverage, text, change, marks })
    }

    /// From an upload or, failing that, from the forge.
    pub async fn measured_text(self, full: &FullBuild, path: &str, file: &FileCoverage) -> Result<Option<Arc<[u8]>>> {
        match self.text(full, file.text).await? {
            None => text_on_view(self.app, full, path, file).await,
            stored => Ok(stored),
        }
    }
}
