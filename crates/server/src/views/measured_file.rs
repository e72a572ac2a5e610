//! One file of a build, with everything that is known about it.

use std::sync::Arc;

use coverline_core::FileCoverage;
use coverline_core::compare::{Details, FileChange};
use coverline_core::judge::{FileMarks, Judgement};
use coverline_core::life::Expiry;
use coverline_core::named_functions::NamedFunctions;
use coverline_core::outline::{Focus, Language};
use coverline_store::builds::FullBuild;

use super::result;
use crate::app::error::{Error, Result};
use crate::content::{Content, Outlines};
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
        let judgement = result::judgement(self.app, full).await?;
        let details = match full.comparison() {
            Some(comparison) => self.details(comparison.details).await?,
            None => Arc::default(),
        };
        self.compared_file(full, path, &details, &judgement).await
    }

    /// As any comparison of the build has it. Each may have other files that no report mentions.
    pub async fn compared_file(
        self,
        full: &FullBuild,
        path: &str,
        details: &Details,
        judgement: &Judgement,
    ) -> Result<MeasuredFile> {
        let missing = || Error::NotFound("file in this build");
        let figures =
            full.figures.as_ref().filter(|_| !full.status.settings.ignore.matches(path)).ok_or_else(missing)?;
        let coverage =
            self.file(figures.report, path).await?.or_else(|| judgement.unreported_file(path)).ok_or_else(missing)?;
        let text = self.measured_text(full, path, &coverage).await?;
        Ok(MeasuredFile { coverage, text, change: details.file(path).cloned(), marks: judgement.marks(path, None) })
    }

    pub async fn named_functions(self, full: &FullBuild, path: &str, file: &FileCoverage) -> Result<NamedFunctions> {
        let Some(language) = Language::of(path).filter(|_| file.has_lines() && NamedFunctions::needs_outline(file))
        else {
            return Ok(NamedFunctions::default());
        };
        let Some(text) = self.measured_text(full, path, file).await? else { return Ok(NamedFunctions::default()) };
        let (outlines, file) = (Outlines::new(self.app, full.build.repo_id), file.clone());
        let naming =
            move || outlines.of(language, &text, &Focus::Whole).map(|outline| NamedFunctions::new(&file, &outline));
        Ok(self.app.cpu.run_for_reader(naming).await.unwrap_or_default())
    }

    /// From an upload or, failing that, from the forge.
    pub async fn measured_text(self, full: &FullBuild, path: &str, file: &FileCoverage) -> Result<Option<Arc<[u8]>>> {
        match self.text(full, file.text).await? {
            None => text_on_view(self.app, full, path, file).await,
            stored => Ok(stored),
        }
    }
}
