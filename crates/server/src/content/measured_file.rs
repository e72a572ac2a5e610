//! One file of a build, with everything that is known about it.

use std::sync::Arc;

use coverline_core::compare::FileChange;
use coverline_core::life::Expiry;
use coverline_core::{FileCoverage, TextDigest};
use coverline_store::builds::FullBuild;

use super::Content;
use crate::error::{Error, Result};
use crate::forges::learn::text_on_view;

pub struct MeasuredFile {
    pub coverage: FileCoverage,
    /// The text that was measured, if the server has it.
    pub text: Option<Arc<[u8]>>,
    /// How it differs from the base, if it does.
    pub change: Option<FileChange>,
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
        Ok(MeasuredFile { coverage, text, change })
    }

    /// From an upload or, failing that, from the forge.
    pub async fn measured_text(self, full: &FullBuild, path: &str, file: &FileCoverage) -> Result<Option<Arc<[u8]>>> {
        match self.text(full, file.text).await? {
            None => text_on_view(self.app, full, path, file).await,
            stored => Ok(stored),
        }
    }

    /// If it is stored, and the build may use it.
    pub async fn text(self, full: &FullBuild, digest: Option<TextDigest>) -> Result<Option<Arc<[u8]>>> {
        let Some(digest) = digest else { return Ok(None) };
        let scope = full.build.text_scope();
        let name = (scope.unverified_in, digest);
        if let Some(known) = self.already_derived::<Arc<[u8]>>(name)? {
            return Ok(Some(Arc::clone(&known)));
        }
        let Some(text) = self.texts(scope, &[digest]).await?.remove(&digest) else { return Ok(None) };
        self.derived(name, async { Ok((text.clone(), text.len())) }).await?;
        Ok(Some(text))
    }
}
