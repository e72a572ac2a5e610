//! A file's lines as the source page shows them.

use std::borrow::Cow;
use std::fmt;

use coverline_core::compare::{Cause, Excuse, LineChange};
use coverline_core::judge::{Finding, FindingKind, Mark};
use coverline_core::{Count, text};

use crate::views::highlight::Highlighted;
use crate::views::measured_file::MeasuredFile;

/// A browser stalls on a minified file's single line.
const MAX_LINE_BYTES: usize = 5000;

pub struct Row<'a> {
    pub number: u32,
    /// `None` if the line is not relevant.
    pub hits: Option<u64>,
    pub branches: Count,
    pub change: Option<&'a LineChange>,
    pub mark: Option<&'a Mark>,
    pub code: Code<'a>,
}

pub enum Code<'a> {
    Html(&'a str),
    Plain(Cow<'a, str>),
    /// The text is missing, or ends before this line.
    Unknown,
}

/// Every line of the text, and then the relevant lines that it does not reach.
pub fn from<'a>(first: u32, file: &'a MeasuredFile, highlighted: &'a Highlighted) -> impl Iterator<Item = Row<'a>> {
    let lines = (1..=u32::MAX).zip(text::lines(file.text.as_deref().unwrap_or_default()));
    let in_text = lines.skip(first.saturating_sub(1) as usize).map(|(number, line)| {
        (number, highlighted.line(number).map_or_else(|| Code::Plain(clipped(line)), Code::Html))
    });
    let first_beyond = (text_lines(file) + 1).max(first as usize);
    let beyond = file.coverage.lines().filter(move |line| line.number as usize >= first_beyond);
    in_text.chain(beyond.map(|line| (line.number, Code::Unknown))).map(|(number, code)| Row::new(file, number, code))
}

pub fn text_lines(file: &MeasuredFile) -> usize {
    file.text.as_deref().map_or(0, |text| text::lines(text).count())
}

fn clipped(line: &[u8]) -> Cow<'_, str> {
    match line.split_at_checked(MAX_LINE_BYTES) {
        Some((start, rest)) if !rest.is_empty() => {
            let start = String::from_utf8_lossy(start);
            format!("{}… ({} more bytes)", start.trim_end_matches(char::REPLACEMENT_CHARACTER), rest.len()).into()
        }
        _ => String::from_utf8_lossy(line),
    }
}

impl<'a> Row<'a> {
    pub fn new(file: &'a MeasuredFile, number: u32, code: Code<'a>) -> Self {
        Self {
            number,
            hits: file.coverage.hits(number),
            branches: file.coverage.branches_on(number),
            change: file.change.as_ref().and_then(|change| change.line(number)),
            mark: file.marks.get(number),
            code,
        }
    }

    pub fn state(&self) -> Option<State> {
        self.hits.map(|hits| match hits {
            0 => State::Missed,
            _ if self.branches.missed() > 0 => State::Partial,
            _ => State::Covered,
        })
    }

    pub fn marker(&self) -> Option<&'static str> {
        match self.mark {
            Some(Mark::Finding(finding)) => Some(finding_marker(finding.kind)),
            Some(Mark::Excused(Excuse::Others)) => None,
            _ => marker(self.change?.cause),
        }
    }

    /// What the colour and the marker leave unsaid.
    pub fn notes(&self) -> Option<String> {
        let Count { covered, total } = self.branches;
        let branches = (covered < total && self.hits != Some(0))
            .then(|| format!("{covered} of {total} branch{} taken", if total == 1 { "" } else { "es" }));
        let change = match (self.mark, self.change.map(|change| change.cause)) {
            (Some(Mark::Excused(excuse)), _) => Some(excuse.reason().to_owned()),
            (Some(Mark::Finding(Finding { already_untested: true, .. })), _) => Some("edited, already untested".into()),
            (Some(Mark::Finding(Finding { flag: Some(flag), .. })), _) => Some(format!("missed in the flag {flag}")),
            (Some(Mark::Finding(Finding { kind: FindingKind::Unreported, .. })), _) => Some("in no report".into()),
            (_, Some(Cause::Gained)) => Some("now covered".into()),
            (_, Some(Cause::NewlyMeasuredCovered | Cause::NewlyMeasuredMissed)) => Some("newly measured".into()),
            (_, Some(Cause::UnmeasuredCovered | Cause::UnmeasuredMissed)) => Some("no longer measured".into()),
            _ => None,
        };
        match (change, branches) {
            (Some(change), Some(branches)) => Some(format!("{change}; {branches}")),
            (change, branches) => change.or(branches),
        }
    }
}

fn finding_marker(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::NewMissed | FindingKind::Unreported | FindingKind::BranchMissed => "NEW",
        FindingKind::Lost | FindingKind::BranchLost => "UNCOV",
    }
}

pub fn marker(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::NewCovered | Cause::NewMissed => Some("NEW"),
        Cause::Lost => Some("UNCOV"),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Covered,
    /// It ran, and some of its branches did not.
    Partial,
    Missed,
}

impl State {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Covered => "✓",
            Self::Partial => "◐",
            Self::Missed => "✕",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Covered => "covered",
            Self::Partial => "partial",
            Self::Missed => "missed",
        })
    }
}
