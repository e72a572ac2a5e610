//! The files of a comparison that have one kind of line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use coverline_core::Totals;
use coverline_core::compare::{Cause, Details, Excuse, FileChange, Tally, TextChange};
use coverline_core::judge::{FileMarks, FindingKind, Judgement, Mark};
use coverline_formats::symbols::{demangle, variant};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Excerpt, Extent};
use crate::app::paging::{Paging, page_of};

/// The most ranges and functions that are listed for one file.
const MAX_LISTED: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    /// Every file that differs in its text or in what is covered.
    #[default]
    All,
    /// Every finding.
    Findings,
    /// Judged new lines that are missed, or in no report.
    Uncovered,
    /// Judged lines that are no longer covered.
    Lost,
    /// Lines with a branch that a check counted as not taken.
    Branches,
    /// New lines on which a check counted a surviving mutant.
    Mutants,
    /// New and lost lines that the gates leave out.
    Excused,
    /// Functions that no longer run.
    Functions,
    /// Changed source files that no report mentions.
    Unreported,
}

impl Show {
    pub(super) fn has(self, kind: FindingKind) -> bool {
        match self {
            Self::All | Self::Findings => true,
            Self::Uncovered => matches!(kind, FindingKind::NewMissed | FindingKind::Unreported),
            Self::Lost => kind == FindingKind::Lost,
            Self::Branches => kind.is_branch(),
            Self::Mutants => kind == FindingKind::Survived,
            Self::Excused | Self::Functions | Self::Unreported => false,
        }
    }

    /// The runs of lines that it is about, in order.
    fn ranges(self, file: &FileChange, marks: &FileMarks) -> Vec<LineRange> {
        if self == Self::All {
            // A new line that no report has is not in the accounting, only among the findings.
            let unreported = marks.runs().filter(
                |(_, _, mark)| matches!(mark, Mark::Finding(finding) if finding.kind == FindingKind::Unreported),
            );
            let mut numbers: Vec<u32> = file.lines.iter().map(|line| line.number).collect();
            numbers.extend(unreported.flat_map(|(first, last, _)| first..=last));
            numbers.sort_unstable();
            numbers.dedup();
            let runs = numbers.chunk_by(|a, b| a + 1 == *b);
            return runs.map(|run| LineRange { first: run[0], last: run[run.len() - 1], function: None }).collect();
        }
        let range = |(first, last, mark): (u32, u32, &Mark)| match mark {
            Mark::Finding(finding) => {
                self.has(finding.kind).then(|| LineRange { first, last, function: finding.function.clone() })
            }
            Mark::Excused(_) => (self == Self::Excused).then_some(LineRange { first, last, function: None }),
        };
        marks.runs().filter_map(range).collect()
    }

    fn count(self, file: &FileChange, marks: &FileMarks) -> usize {
        match self {
            Self::Functions => file.uncovered_functions.len(),
            _ => self.ranges(file, marks).iter().map(|range| (range.last - range.first) as usize + 1).sum(),
        }
    }

    /// The lines that an excerpt is to show, in order of their starts. A removal is an empty range.
    pub(super) fn focus(self, file: &FileChange, marks: &FileMarks) -> Vec<Range<u32>> {
        let mut ranges = self.ranges(file, marks);
        if self == Self::All {
            ranges.extend(Self::Findings.ranges(file, marks));
        }
        let hunks = file.diff.hunks().iter().filter(|_| self == Self::All).map(|hunk| hunk.now.clone());
        let mut focus: Vec<_> =
            ranges.iter().map(|range| range.first..range.last.saturating_add(1)).chain(hunks).collect();
        focus.sort_by_key(|range| range.start);
        focus
    }
}

#[derive(Serialize, ToSchema)]
pub struct Section {
    pub show: Show,
    /// Worst first.
    pub files: Vec<ChangedFile>,
    /// Only for `unreported`, which has no `files`.
    pub paths: Vec<String>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Serialize, ToSchema)]
pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    pub text: TextChange,
    pub before: Totals,
    pub now: Totals,
    /// How many of its lines or functions are of the kind shown.
    pub count: usize,
    /// The first hundred runs of those lines.
    pub ranges: Vec<LineRange>,
    pub changes: BTreeMap<Cause, u64>,
    pub excused: BTreeMap<Excuse, u64>,
    /// The first hundred.
    pub uncovered_functions: Vec<StoppedFunction>,
    /// Null if the server lacks the text, or there is no line to show.
    pub excerpt: Option<Excerpt>,
    /// How many more lines were deleted than are new. An edited line is both, and `count` has it already.
    #[serde(skip)]
    pub removed: u64,
    #[serde(skip)]
    pub marks: FileMarks,
}

#[derive(Serialize, ToSchema)]
pub struct LineRange {
    pub first: u32,
    pub last: u32,
    pub function: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct StoppedFunction {
    /// Demangled.
    pub name: String,
    /// What tells it from another of that name, such as `deleting` for a destructor.
    pub variant: Option<String>,
    pub line: Option<u32>,
}

impl Section {
    pub(super) fn new(
        details: &Details,
        judgement: &Judgement,
        check: Option<&str>,
        show: Show,
        extent: Extent,
    ) -> Self {
        if show == Show::Unreported {
            let (paths, paging) = page_of(&details.unreported_paths, extent.page, extent.files);
            return Self { show, files: Vec::new(), paths: paths.into_iter().cloned().collect(), paging };
        }
        let with_findings = judgement.findings_of(check).chunk_by(|a, b| a.path == b.path).map(|alike| &alike[0].path);
        let unlisted = with_findings.filter(|path| details.file(path).is_none());
        let unlisted: Vec<_> = unlisted.map(|path| FileChange::unchanged(path, Totals::default())).collect();
        let marked = details.files.iter().chain(&unlisted).map(|file| (file, judgement.marks(&file.path, check)));
        let mut files: Vec<_> =
            marked.filter(|(file, marks)| show == Show::All || show.count(file, marks) > 0).collect();
        let by_blame = if show == Show::All { Show::Findings } else { show };
        files.sort_by_cached_key(|(file, marks)| Reverse((by_blame.count(file, marks), show.count(file, marks))));
        let (files, paging) = page_of(files, extent.page, extent.files);
        let files = files.into_iter().map(|(file, marks)| ChangedFile::new(file, marks, show)).collect();
        Self { show, files, paths: Vec::new(), paging }
    }
}

impl ChangedFile {
    fn new(file: &FileChange, marks: FileMarks, show: Show) -> Self {
        let stopped = file.uncovered_functions.iter().take(MAX_LISTED);
        let stopped: Vec<_> = stopped.map(|(symbol, line)| (symbol, demangle(symbol), *line)).collect();
        let functions = stopped.iter().map(|(symbol, name, line)| {
            let twin = stopped.iter().find(|(other, other_name, _)| other_name == name && other != symbol);
            let variant = twin.map(|(twin, ..)| variant(symbol, twin).to_owned());
            StoppedFunction { name: name.to_string(), variant, line: (*line > 0).then_some(*line) }
        });
        Self {
            path: file.path.clone(),
            renamed_from: file.renamed_from.clone(),
            text: file.text,
            before: file.before,
            now: file.now,
            count: show.count(file, &marks),
            ranges: show.ranges(file, &marks).into_iter().take(MAX_LISTED).collect(),
            changes: Tally::of([file]).causes,
            excused: marks.excused_counts(),
            uncovered_functions: functions.collect(),
            excerpt: None,
            removed: file.deleted.total.saturating_sub(file.count(Cause::NewCovered) + file.count(Cause::NewMissed)),
            marks,
        }
    }
}
