//! A file's lines as the source page shows them.

use std::borrow::Cow;
use std::fmt;

use coverline_core::compare::{Cause, Excuse, LineChange};
use coverline_core::judge::{Finding, FindingKind, Mark};
use coverline_core::{Count, text};

use super::SourceFile;

/// A browser stalls on a minified file's single line.
const MAX_LINE_BYTES: usize = 5000;
const MAX_LISTED_BRANCHES: usize = 8;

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

impl<'a> SourceFile<'a> {
    /// Every line of the text from `first` on, and then the relevant lines that the text does not reach.
    pub(super) fn rows_from(self, first: u32) -> impl Iterator<Item = Row<'a>> {
        let lines = (1..=u32::MAX).zip(text::lines(self.text.unwrap_or_default()));
        let in_text = lines.skip(first.saturating_sub(1) as usize).map(move |(number, line)| {
            (number, self.highlighted.line(number).map_or_else(|| Code::Plain(clipped(line)), Code::Html))
        });
        let first_beyond = (self.text_lines() + 1).max(first as usize);
        let beyond = self.coverage.lines().filter(move |line| line.number as usize >= first_beyond);
        let all = in_text.chain(beyond.map(|line| (line.number, Code::Unknown)));
        all.map(move |(number, code)| Row::new(self, number, code))
    }

    pub fn row(self, number: u32) -> Row<'a> {
        let found = self.rows_from(number).next().filter(|row| row.number == number);
        found.unwrap_or_else(|| Row::new(self, number, Code::Unknown))
    }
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
    fn new(file: SourceFile<'a>, number: u32, code: Code<'a>) -> Self {
        Self {
            number,
            hits: file.coverage.hits(number),
            branches: file.coverage.branches_on(number),
            change: file.change.and_then(|change| change.line(number)),
            mark: file.marks.get(number),
            code,
        }
    }

    pub fn state(&self) -> Option<State> {
        Some(match (self.mark, self.hits) {
            (Some(mark), _) if is_miss(mark) => State::Missed,
            (_, None) => return None,
            (Some(Mark::Excused(_)), Some(0)) => State::Excused,
            (_, Some(0)) => State::Missed,
            _ if self.branches.missed() > 0 => State::Partial,
            _ => State::Covered,
        })
    }

    /// It stands beside the hits and says what they say, so that colour is never the only sign.
    pub fn symbol(&self) -> &'static str {
        match self.hits {
            None | Some(0) => "✕",
            _ if self.branches.missed() > 0 => "◐",
            _ => "✓",
        }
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
        self.notes_ending_in((self.branches.missed() > 0 && self.hits != Some(0)).then(|| self.branches_taken()))
    }

    /// The same, with how often each branch of a line that ran was taken, if the report tells them apart.
    pub(super) fn notes_with_branches(&self, hits: &[u64]) -> Option<String> {
        let mut listed: Vec<_> = hits.iter().take(MAX_LISTED_BRANCHES).map(u64::to_string).collect();
        listed.extend((hits.len() > MAX_LISTED_BRANCHES).then(|| "…".to_owned()));
        let each = if hits.is_empty() { String::new() } else { format!(" ({})", listed.join(", ")) };
        self.notes_ending_in((self.hits != Some(0)).then(|| self.branches_taken() + &each))
    }

    fn branches_taken(&self) -> String {
        let Count { covered, total } = self.branches;
        format!("{covered} of {total} branch{} taken", if total == 1 { "" } else { "es" })
    }

    fn notes_ending_in(&self, branches: Option<String>) -> Option<String> {
        let change = match (self.mark, self.change.map(|change| change.cause)) {
            (Some(Mark::Excused(excuse)), _) => Some(excuse.reason().to_owned()),
            (Some(Mark::Finding(found)), _) if found.kind == FindingKind::Survived => Some(found.survivors_note()),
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

/// The judge also counts lines as missed that the report does not, such as those that no report has.
pub(super) fn is_miss(mark: &Mark) -> bool {
    use FindingKind::{Lost, NewMissed, Unreported};
    matches!(mark, Mark::Finding(Finding { kind: NewMissed | Unreported | Lost, .. }))
}

fn finding_marker(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::NewMissed | FindingKind::Unreported | FindingKind::BranchMissed | FindingKind::Survived => "NEW",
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
    /// It did not run, and the gates leave it out.
    Excused,
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Covered => "covered",
            Self::Partial => "partial",
            Self::Missed => "missed",
            Self::Excused => "excused",
        })
    }
}
