//! A section of a comparison as a table of files, and as excerpts of their diffs.

use std::collections::BTreeMap;

use askama::Template;
use coverline_core::compare::{Cause, Excuse, TextChange};
use coverline_core::explain::plural;
use coverline_core::gates::Scope;
use coverline_core::judge::{Escape, EscapeKind, FindingKind};
use coverline_core::percent::Points;
use coverline_core::{BuildId, Count, Totals};
use coverline_formats::symbols::shorten;

use crate::app::links::{self, Link};
use crate::views::changes::{ChangedFile, Changes, LineRange, Row, RowKind, Section, Show, StoppedFunction};

const RANGES_SHOWN: usize = 6;
const ALREADY_UNTESTED: &str = "edited, already untested";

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
        Show::Findings => ("findings", "Lines", "Findings", "The lines that count against this change"),
        Show::Branches => ("branches", "Branches", "Branches Not Taken", "Lines that ran, with a branch that did not"),
        Show::Mutants => ("mutants", "Survived", "Surviving Mutants", "New lines with a fault that no test noticed"),
        Show::Uncovered => ("uncovered", "Uncovered", "Uncovered Changes", "New or edited lines that no test ran"),
        Show::Lost => ("lost", "Lost", "Coverage Regressions", "Unchanged lines that were covered before"),
        Show::Excused => ("excused", "Excused", "Excused Lines", "New and lost lines that the checks leave out"),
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
    let shows =
        [Show::Uncovered, Show::Lost, Show::Mutants, Show::Branches, Show::Excused, Show::Functions, Show::Unreported];
    shows.map(|show| (show, changes.count(show))).into_iter().filter(|(_, count)| *count > 0)
}

#[derive(Template)]
#[template(path = "build/section.html")]
pub struct Table<'a> {
    changes: &'a Changes<'a>,
    section: &'a Section,
    wording: Wording,
    /// Where the rest is, if this is only the start of the section.
    rest: Option<Link>,
}

impl<'a> Table<'a> {
    pub fn new(changes: &'a Changes<'a>, section: &'a Section, rest: Option<Link>) -> Self {
        Self { changes, section, wording: wording(section.show), rest }
    }

    fn coverage(&self, file: &ChangedFile) -> Count {
        file.now.headline(self.changes.summary.measure)
    }

    fn delta(&self, file: &ChangedFile) -> Option<Points> {
        Points::change(file.before.headline(self.changes.summary.measure), self.coverage(file))
    }

    /// A file that has left the report has no page, unless the change edits it.
    fn link(&self, file: &ChangedFile) -> Option<String> {
        let link = || source_at(self.changes, file, file.ranges.first().map(|range| range.first));
        (file.now != Totals::default() || self.is_unreported_with_page(&file.path)).then(link)
    }

    fn unreported_link(&self, path: &str) -> Option<Link> {
        self.is_unreported_with_page(path).then(|| source(self.changes, path))
    }

    fn is_unreported_with_page(&self, path: &str) -> bool {
        self.changes.judgement.unreported_texts.contains_key(path)
    }

    /// Labels and addresses.
    fn places(&self, file: &ChangedFile) -> Vec<(String, String)> {
        let at = |line| source_at(self.changes, file, line);
        let range = |LineRange { first, last, function }: &LineRange| {
            let lines = if first == last { first.to_string() } else { format!("{first}–{last}") };
            (function.iter().fold(lines, |lines, name| format!("{lines} in {}", shorten(name))), at(Some(*first)))
        };
        let (mut places, all): (Vec<_>, _) = match self.section.show {
            Show::All => (Vec::new(), 0),
            Show::Functions => {
                let functions = file.uncovered_functions.iter().take(RANGES_SHOWN);
                let label = |function: &StoppedFunction| {
                    function.variant.iter().fold(shorten(&function.name), |name, variant| format!("{name} [{variant}]"))
                };
                (functions.map(|function| (label(function), at(function.line))).collect(), file.count)
            }
            _ => (file.ranges.iter().take(RANGES_SHOWN).map(range).collect(), file.ranges.len()),
        };
        if all > places.len() {
            places.push(("and more".to_owned(), at(file.ranges.get(RANGES_SHOWN).map(|range| range.first))));
        }
        places
    }

    /// The first line and the tests of each finding that has a place shown.
    fn tests(&self, file: &ChangedFile) -> Vec<(u32, String)> {
        let shown = file.ranges.iter().take(RANGES_SHOWN).filter(|_| self.section.show != Show::All);
        shown
            .filter_map(|range| Some((range.first, file.marks.finding(range.first)?.tests_phrase(str::to_owned)?)))
            .collect()
    }

    fn notes(&self, file: &ChangedFile) -> Vec<String> {
        let show = self.section.show;
        let excused = file.excused.iter().filter(|(_, lines)| **lines > 0 && show == Show::Excused);
        let excused = excused.map(|(excuse, lines)| format!("{lines} {}", excuse.word()));
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        for finding in file.marks.runs().filter_map(|(first, ..)| file.marks.finding(first)) {
            let word = match (show, finding.kind) {
                (Show::All | Show::Findings | Show::Uncovered, _) if finding.already_untested => ALREADY_UNTESTED,
                (Show::All, FindingKind::NewMissed | FindingKind::Unreported) => "uncovered",
                (Show::All, FindingKind::Lost) => "lost",
                _ => continue,
            };
            *counts.entry(word).or_default() += finding.lines();
        }
        let counts = counts.into_iter().map(|(word, lines)| format!("{lines} {word}"));
        let first_finding = file.marks.runs().find_map(|(first, ..)| file.marks.finding(first));
        let teams = first_finding.into_iter().flat_map(|finding| &finding.teams).map(ToString::to_string);
        text_notes(file).into_iter().chain(counts).chain(excused).chain(teams).collect()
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
    pub changes: &'a Changes<'a>,
    pub section: &'a Section,
}

impl Excerpts<'_> {
    fn link(&self, file: &ChangedFile) -> Link {
        source(self.changes, &file.path)
    }

    fn class(&self, row: &Row) -> &'static str {
        match (row.kind, row.hits, row.branches) {
            (RowKind::Removed, ..) => "removed",
            _ if row.finding.as_ref().is_some_and(|finding| finding.kind == FindingKind::Survived) => "part",
            _ if row.finding.as_ref().is_some_and(|finding| !finding.kind.is_branch()) => "miss",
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
        let of_finding = row.finding.as_ref().and_then(|finding| match (&finding.flag, finding.kind) {
            _ if finding.already_untested => Some(ALREADY_UNTESTED.to_owned()),
            (_, FindingKind::Survived) => Some(finding.survivors_note()),
            (Some(flag), _) if self.changes.check.is_none() => Some(format!("missed in {flag}")),
            (_, FindingKind::Unreported) => Some("in no report".to_owned()),
            _ => None,
        });
        let word = row.excuse.map(Excuse::word).or(match row.change {
            Some(Cause::Lost) => Some("lost"),
            Some(Cause::Gained) => Some("gained"),
            Some(Cause::NewlyMeasuredCovered | Cause::NewlyMeasuredMissed) => Some("newly measured"),
            Some(Cause::UnmeasuredCovered | Cause::UnmeasuredMissed) => Some("no longer measured"),
            _ => None,
        });
        let partial = row.branches.filter(|branches| branches.missed() > 0 && row.hits > Some(0));
        of_finding
            .or(word.map(str::to_owned))
            .or_else(|| partial.map(|count| format!("{} of {} branches", count.covered, count.total)))
    }
}

/// A flag's check leads to that flag's hits.
fn source(changes: &Changes, path: &str) -> Link {
    let base = changes.chosen_base.map(|id| format!("builds/{id}"));
    let link = links::source(changes.head.build.id, path).with_some("base", base);
    match changes.check.as_ref().map(|check| &check.scope) {
        Some(Scope::Flag(flag)) => link.with("flag", flag),
        _ => link,
    }
}

fn source_at(changes: &Changes, file: &ChangedFile, line: Option<u32>) -> String {
    let link = source(changes, &file.path);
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

#[derive(Template)]
#[template(path = "build/escapes.html")]
pub struct Escapes<'a> {
    pub build: BuildId,
    pub escapes: &'a [Escape],
}
