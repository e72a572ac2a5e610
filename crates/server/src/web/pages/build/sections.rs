//! A section of a comparison as a table of files, and as excerpts of their diffs.

use askama::Template;
use coverline_core::compare::{Cause, Excuse, TextChange};
use coverline_core::count::Measure;
use coverline_core::explain::plural;
use coverline_core::percent::Points;
use coverline_core::{BuildId, Count, Totals};
use coverline_formats::symbols::shorten;

use crate::app::links::{self, Link};
use crate::views::changes::{ChangedFile, Changes, LineRange, Row, RowKind, Section, Show};

const RANGES_SHOWN: usize = 6;

/// How pages word each section.
pub struct Wording {
    /// In addresses, and as the section's id.
    pub key: &'static str,
    pub tab: &'static str,
    pub heading: &'static str,
    pub about: &'static str,
}

pub fn wording(show: Show) -> Wording {
    let (key, tab, heading, about) = match show {
        Show::All => ("all", "All", "Changed Files", "Files that differ in their text or in what is covered"),
        Show::Uncovered => ("uncovered", "Uncovered", "Uncovered Changes", "New or edited lines that no test ran"),
        Show::Lost => ("lost", "Lost", "Coverage Regressions", "Unchanged lines that were covered before"),
        Show::Excused => ("excused", "Excused", "Excused Lines", "Missed lines that the checks leave out"),
        Show::Functions => ("functions", "Functions", "Functions Newly Uncovered", "They ran before, and no longer do"),
        Show::Unreported => (
            "unreported",
            "Unmeasured",
            "Unmeasured Files",
            "Changed source files that no report mentions, perhaps because no test loads them",
        ),
    };
    Wording { key, tab, heading, about }
}

/// The sections that have something, each with its number of lines, functions or files.
pub fn findings(changes: &Changes) -> impl Iterator<Item = (Show, u64)> + use<> {
    let tally = &changes.tally;
    let counts = [
        (Show::Uncovered, tally.cause(Cause::NewMissed)),
        (Show::Lost, tally.lost.lines),
        (Show::Excused, tally.excuses.values().sum()),
        (Show::Functions, tally.uncovered_functions),
        (Show::Unreported, changes.unreported_files),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0)
}

#[derive(Template)]
#[template(path = "build/section.html")]
pub struct Table<'a> {
    build: BuildId,
    measure: Measure,
    section: &'a Section,
    wording: Wording,
    /// Where the rest is, if this is only the start of the section.
    rest: Option<Link>,
}

impl<'a> Table<'a> {
    pub fn new(changes: &Changes, section: &'a Section, rest: Option<Link>) -> Self {
        let (build, measure) = (changes.head.build.id, changes.summary.measure);
        Self { build, measure, section, wording: wording(section.show), rest }
    }

    fn coverage(&self, file: &ChangedFile) -> Count {
        file.now.headline(self.measure)
    }

    fn delta(&self, file: &ChangedFile) -> Option<Points> {
        Points::change(file.before.headline(self.measure), self.coverage(file))
    }

    /// A file that has left the report has no page.
    fn link(&self, file: &ChangedFile) -> Option<String> {
        let link = || source_at(self.build, file, file.ranges.first().map(|range| range.first));
        (file.now != Totals::default()).then(link)
    }

    /// Labels and addresses.
    fn places(&self, file: &ChangedFile) -> Vec<(String, String)> {
        let at = |line| source_at(self.build, file, line);
        let range = |&LineRange { first, last }: &LineRange| {
            (if first == last { first.to_string() } else { format!("{first}–{last}") }, at(Some(first)))
        };
        let (mut places, all): (Vec<_>, _) = match self.section.show {
            Show::All => (Vec::new(), 0),
            Show::Functions => {
                let functions = file.uncovered_functions.iter().take(RANGES_SHOWN);
                (functions.map(|function| (shorten(&function.name), at(function.line))).collect(), file.count)
            }
            _ => (file.ranges.iter().take(RANGES_SHOWN).map(range).collect(), file.ranges.len()),
        };
        if all > places.len() {
            places.push(("and more".to_owned(), at(file.ranges.get(RANGES_SHOWN).map(|range| range.first))));
        }
        places
    }

    fn notes(&self, file: &ChangedFile) -> Vec<String> {
        let excused = file.excused.iter().filter(|(excuse, lines)| {
            **lines > 0
                && match self.section.show {
                    Show::Uncovered => **excuse == Excuse::Moved,
                    Show::Lost => **excuse != Excuse::Moved,
                    show => show == Show::Excused,
                }
        });
        let excused = excused.map(|(excuse, lines)| format!("{lines} {}", excuse_word(*excuse)));
        let missed = [(Cause::NewMissed, "uncovered"), (Cause::Lost, "lost")].map(|(cause, word)| {
            let lines = file.changes.get(&cause).filter(|lines| **lines > 0 && self.section.show == Show::All)?;
            Some(format!("{lines} {word}"))
        });
        text_notes(file).into_iter().chain(missed.into_iter().flatten()).chain(excused).collect()
    }

    fn rest_label(&self) -> String {
        match self.section.paging.pages {
            1 => "Show in full".to_owned(),
            _ => format!("Show all {}", plural(self.section.paging.total as u64, "file")),
        }
    }
}

#[derive(Template)]
#[template(path = "build/excerpts.html")]
pub struct Excerpts<'a> {
    pub build: BuildId,
    pub section: &'a Section,
}

impl Excerpts<'_> {
    fn link(&self, file: &ChangedFile) -> Link {
        links::source(self.build, &file.path)
    }

    fn class(&self, row: &Row) -> &'static str {
        match (row.kind, row.hits, row.branches) {
            (RowKind::Removed, ..) => "removed",
            (_, None, _) => "plain",
            (_, Some(0), _) if row.excuse.is_some() => "excused",
            (_, Some(0), _) => "miss",
            (.., Some(branches)) if branches.missed() > 0 => "part",
            _ => "hit",
        }
    }

    fn sign(&self, row: &Row) -> &'static str {
        match row.kind {
            RowKind::Unchanged => "",
            RowKind::Added => "+",
            RowKind::Removed => "−",
        }
    }

    fn gutter(&self, row: &Row) -> String {
        match (row.hits, row.branches) {
            (None, _) => String::new(),
            (Some(0), _) => "0 ✕".to_owned(),
            (Some(hits), Some(branches)) if branches.missed() > 0 => format!("{hits} ◐"),
            (Some(hits), _) => format!("{hits} ✓"),
        }
    }

    fn note(&self, row: &Row) -> Option<String> {
        let word = row.excuse.map(excuse_word).or(match row.change {
            Some(Cause::Lost) => Some("lost"),
            Some(Cause::Gained) => Some("gained"),
            Some(Cause::NewlyMeasuredCovered | Cause::NewlyMeasuredMissed) => Some("newly measured"),
            Some(Cause::UnmeasuredCovered | Cause::UnmeasuredMissed) => Some("no longer measured"),
            _ => None,
        });
        let partial = row.branches.filter(|branches| branches.missed() > 0 && row.hits > Some(0));
        word.map(str::to_owned)
            .or_else(|| partial.map(|count| format!("{} of {} branches", count.covered, count.total)))
    }

    fn is_flagged(&self, row: &Row) -> bool {
        matches!(row.change, Some(Cause::NewMissed | Cause::Lost))
    }
}

fn source_at(build: BuildId, file: &ChangedFile, line: Option<u32>) -> String {
    let link = links::source(build, &file.path);
    line.map_or_else(|| link.to_string(), |line| format!("{link}#L{line}"))
}

fn text_notes(file: &ChangedFile) -> Vec<String> {
    let text = match file.text {
        TextChange::Unchanged => file.renamed_from.is_none().then_some("untouched"),
        TextChange::Edited => None,
        TextChange::Added => Some("new"),
        TextChange::Deleted => Some("deleted"),
        TextChange::Unknown => Some("text unknown"),
    };
    text.map(str::to_owned).into_iter().chain(file.renamed_from.iter().map(|path| format!("was {path}"))).collect()
}

fn excuse_word(excuse: Excuse) -> &'static str {
    match excuse {
        Excuse::Moved => "moved",
        Excuse::Flaky => "flaky",
        Excuse::Absent => "absent",
    }
}
