//! A comparison laid out for reading, the same for pages and the API: lists of files, worst first, with excerpts.

mod excerpt;
mod pair;
mod section;

use std::num::NonZeroUsize;
use std::sync::Arc;

use coverline_core::BuildId;
use coverline_core::blob::Address;
use coverline_core::compare::{Details, FileChange, TextChange};
use coverline_core::figures::Summary;
use coverline_core::gates::{Check, Scope};
use coverline_core::judge::{Difference, FileMarks, Finding, Judgement};
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

pub use self::excerpt::{Excerpt, Row, RowKind};
pub use self::pair::{Pair, compare_in_turn};
pub use self::section::{ChangedFile, LineRange, Section, Show, StoppedFunction};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::views::functions::{FunctionPaging, FunctionTable};
use crate::views::measured_file::MeasuredFile;
use crate::views::result;

/// How a build differs from its base, or from any other build.
pub struct Changes<'a> {
    app: &'a App,
    pub head: &'a FullBuild,
    /// The head's, with the other build's totals as its base's.
    pub summary: Summary,
    pub difference: Difference,
    pub judgement: Arc<Judgement>,
    /// The other build, if it is not the head's own base.
    pub chosen_base: Option<BuildId>,
    /// The check to whose lines it is narrowed.
    pub check: Option<Check>,
    details: Arc<Details>,
    report: Address,
}

/// Which page of which section is asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Selection {
    #[param(inline)]
    pub show: Show,
    /// Only the lines that this check counted.
    pub check: Option<String>,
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
    pub async fn of_build(app: &'a App, head: &'a FullBuild) -> Result<Option<Self>> {
        let (Some(figures), Some(summary), Some(stored), Some(comparison)) =
            (&head.figures, &head.build.summary, head.comparison(), result::comparison(app, head).await?)
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            app,
            head,
            summary: summary.clone(),
            difference: comparison.difference,
            judgement: result::judgement(app, head).await?,
            chosen_base: None,
            check: None,
            details: app.content(head.repo.id).details(stored.details).await?,
            report: figures.report,
        }))
    }

    /// A flag's check is shown with that flag's hits.
    pub async fn narrowed_to(mut self, check: Option<&str>) -> Result<Self> {
        let Some(name) = check else { return Ok(self) };
        let check = self.head.judged_check(name).ok_or(Error::NotFound("check in this build"))?;
        if let Scope::Flag(flag) = &check.scope
            && let Some(&details) = self.head.comparison().and_then(|stored| stored.flag_details.get(flag))
            && let Some(part) =
                self.head.figures.iter().flat_map(|f| &f.parts).find(|part| part.flag.as_ref() == Some(flag))
        {
            (self.details, self.report) = (self.app.content(self.head.repo.id).details(details).await?, part.report);
        }
        Ok(Self { check: Some(check), ..self })
    }

    /// A file of the head, with the marks of this comparison.
    pub async fn file(&self, path: &str) -> Result<MeasuredFile> {
        self.app.content(self.head.repo.id).compared_file(self.head, path, &self.details, &self.judgement).await
    }

    /// The functions of a file of the head, with the marks of this comparison.
    pub async fn functions(&self, path: &str, paging: FunctionPaging) -> Result<FunctionTable> {
        let (content, file) = (self.app.content(self.head.repo.id), self.file(path).await?.coverage);
        content.functions_of_file(self.head, path, file, self.details.clone(), paging).await
    }

    pub fn check_name(&self) -> Option<&str> {
        self.check.as_ref().map(|check| check.name.as_str())
    }

    /// How many lines, functions or files a section has.
    pub fn count(&self, show: Show) -> u64 {
        match show {
            Show::Excused => self.difference.excused.values().sum(),
            Show::Functions => self.difference.uncovered_functions,
            Show::Unreported => self.difference.unreported_files,
            _ => {
                let findings = self.judgement.findings_of(self.check_name()).iter();
                findings.filter(|finding| show.has(finding.kind)).map(Finding::lines).sum()
            }
        }
    }

    pub async fn section(&self, show: Show, extent: Extent) -> Result<Section> {
        let (details, judgement) = (self.details.clone(), self.judgement.clone());
        let check = self.check_name().map(str::to_owned);
        let show = if check.is_some() { Show::Findings } else { show };
        let listing = move || Section::new(&details, &judgement, check.as_deref(), show, extent);
        let mut section = self.app.cpu.run(listing).await;
        let mut left = extent;
        for file in &mut section.files {
            let change = match self.details.file(&file.path) {
                Some(change) => change,
                // Only a flag's check has lines in it.
                None => {
                    let coverage = self.app.content(self.head.repo.id).file(self.report, &file.path).await?;
                    file.now = coverage.unwrap_or_default().totals();
                    file.before = file.now;
                    &FileChange::unchanged(&file.path, file.now)
                }
            };
            if left.rows > 0 {
                file.excerpt = self.excerpt(change, &file.marks, show, &mut left).await?;
            }
        }
        Ok(section)
    }

    /// Takes what it uses from `left`.
    async fn excerpt(
        &self,
        change: &FileChange,
        marks: &FileMarks,
        show: Show,
        left: &mut Extent,
    ) -> Result<Option<Excerpt>> {
        let (content, focus) = (self.app.content(self.head.repo.id), show.focus(change, marks));
        if focus.is_empty() {
            return Ok(None);
        }
        let measured = content.file(self.report, &change.path).await?;
        let Some(coverage) = measured.or_else(|| self.judgement.unreported_file(&change.path)) else { return Ok(None) };
        let Some(text) = content.measured_text(self.head, &change.path, &coverage).await? else { return Ok(None) };
        let base_digest = change.base_text.filter(|_| change.text == TextChange::Edited);
        let base_text = content.text(self.head, base_digest).await?.unwrap_or_default();
        let cut = {
            let (change, marks, text, max_rows) = (change.clone(), marks.clone(), text.clone(), left.rows_per_file);
            move || excerpt::Sides::new(&change, &marks, &coverage, &base_text, &text).excerpt(&focus, max_rows)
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
