//! A comparison laid out for reading, the same for pages and the API: lists of files, worst first, with excerpts.

mod excerpt;
mod pair;
mod section;

use std::num::NonZeroUsize;
use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::compare::{Details, FileChange, Tally, TextChange};
use coverline_core::figures::Summary;
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

pub use self::excerpt::{Excerpt, Row, RowKind};
pub use self::pair::Pair;
pub use self::section::{ChangedFile, LineRange, Section, Show};
use crate::app::App;
use crate::app::error::Result;

/// How a build differs from its base, or from any other build.
pub struct Changes<'a> {
    app: &'a App,
    pub head: &'a FullBuild,
    /// The head's, with the other build's totals as its base's.
    pub summary: Summary,
    pub tally: Tally,
    pub unreported_files: u64,
    report: Address,
    details: Kept,
}

enum Kept {
    Stored(Address),
    Computed(Arc<Details>),
}

/// Which page of which section is asked for.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Selection {
    #[param(inline)]
    pub show: Show,
    #[param(value_type = Option<u32>, minimum = 1)]
    pub page: Option<NonZeroUsize>,
}

/// How much of a section to lay out.
#[derive(Clone, Copy)]
pub struct Extent {
    pub page: Option<NonZeroUsize>,
    pub files: usize,
    pub rows_per_file: usize,
    /// Files past this many rows get no excerpt.
    pub rows: usize,
    /// Highlighting reads a whole file, so files past this many bytes stay plain.
    pub highlighted_bytes: usize,
}

impl Extent {
    pub fn page(page: Option<NonZeroUsize>) -> Self {
        Self { page, files: 20, rows_per_file: 300, rows: usize::MAX, highlighted_bytes: 0 }
    }

    pub const fn highlighted(self) -> Self {
        Self { highlighted_bytes: 256 << 10, ..self }
    }
}

impl<'a> Changes<'a> {
    /// `None` if the build has no base.
    pub fn of_build(app: &'a App, head: &'a FullBuild) -> Option<Self> {
        let figures = head.figures.as_ref()?;
        let comparison = figures.comparison.as_ref()?;
        Some(Self {
            app,
            head,
            summary: head.build.summary.clone()?,
            tally: comparison.tally.clone(),
            unreported_files: comparison.unreported_files,
            report: figures.report,
            details: Kept::Stored(comparison.details),
        })
    }

    pub async fn section(&self, show: Show, extent: Extent) -> Result<Section> {
        let details = match &self.details {
            Kept::Stored(address) => self.app.content(self.head.repo.id).details(*address).await?,
            Kept::Computed(details) => details.clone(),
        };
        let listed = details.clone();
        let mut section = self.app.cpu.run(move || Section::new(&listed, show, extent)).await;
        let mut left = extent;
        for file in &mut section.files {
            let Some(change) = details.file(&file.path).filter(|_| left.rows > 0) else { continue };
            file.excerpt = self.excerpt(change, show, &mut left).await?;
        }
        Ok(section)
    }

    /// Takes what it uses from `left`.
    async fn excerpt(&self, change: &FileChange, show: Show, left: &mut Extent) -> Result<Option<Excerpt>> {
        let (content, focus) = (self.app.content(self.head.repo.id), show.focus(change));
        if focus.is_empty() {
            return Ok(None);
        }
        let Some(coverage) = content.file(self.report, &change.path).await? else { return Ok(None) };
        let Some(text) = content.measured_text(self.head, &change.path, &coverage).await? else { return Ok(None) };
        let base_digest = change.base_text.filter(|_| change.text == TextChange::Edited);
        let base_text = content.text(self.head, base_digest).await?.unwrap_or_default();
        let cut = {
            let (change, text, max_rows) = (change.clone(), text.clone(), left.rows_per_file);
            move || excerpt::Sides::new(&change, &coverage, &base_text, &text).excerpt(&focus, max_rows)
        };
        let mut excerpt = self.app.cpu.run(cut).await;
        left.rows = left.rows.saturating_sub(excerpt.rows());
        if let Some(rest) = left.highlighted_bytes.checked_sub(text.len()) {
            left.highlighted_bytes = rest;
            excerpt.highlight(&*content.highlighted(&change.path, &text).await?);
        }
        Ok((excerpt.rows() > 0).then_some(excerpt))
    }
}
