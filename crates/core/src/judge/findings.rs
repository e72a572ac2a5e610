//! The lines that each check counted against a change, as they are stored and shown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::finding_tests::FindingTests;
use super::markers::MarkerKind;
use super::{JudgedFile, JudgedLine, LineKind};
use crate::blob::{Blob, DecodeError, Kind};
use crate::compare::{Details, Excuse};
use crate::count::Measure;
use crate::gates::{Check, CheckState, Gate, Scope};
use crate::settings::Settings;
use crate::{FileCoverage, GitBlobId, Label, Team, TextDigest};

const MAX_TEAMS_NAMED: usize = 10;

/// In order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    NewMissed,
    /// A new statement that no report has a record of.
    Unreported,
    Lost,
    /// A mutant on a new line.
    Survived,
    /// On a new line.
    BranchMissed,
    BranchLost,
}

impl FindingKind {
    pub fn is_branch(self) -> bool {
        matches!(self, Self::BranchMissed | Self::BranchLost)
    }
}

/// Lines in a row with one fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    pub path: String,
    pub first: u32,
    pub last: u32,
    pub kind: FindingKind,
    pub function: Option<String>,
    /// Set if the lines are a fault only in this flag's jobs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flag: Option<Label>,
    /// They replace lines that were untested too, so `max_untested` does not count them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub already_untested: bool,
    /// For `survived`, which is of one line: the first ten mutants' code, or what their tool says that they did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replacements: Vec<String>,
    /// The first ten of the teams that own the file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<Team>,
    #[serde(flatten)]
    pub tests: FindingTests,
}

impl Finding {
    /// `findings` are in order of path.
    pub fn by_file_worst_first(findings: &[Self]) -> Vec<&[Self]> {
        let mut files: Vec<_> = findings.chunk_by(|a, b| a.path == b.path).collect();
        files.sort_by_cached_key(|findings| Reverse(findings.iter().map(Self::lines).sum::<u64>()));
        files
    }

    pub fn lines(&self) -> u64 {
        u64::from(self.last.saturating_sub(self.first)) + 1
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExcusedLines {
    pub path: String,
    pub first: u32,
    pub last: u32,
    pub excuse: Excuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum EscapeKind {
    /// A new `coverline: ignore` comment.
    Exempt,
    /// A new exclusion comment of a coverage tool.
    Excluded,
    /// A file that left the report and is still in the tree.
    Unmeasured,
}

/// A way in which the change keeps code from the gates. It fails nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Escape {
    pub path: String,
    pub line: u32,
    pub kind: EscapeKind,
}

/// Each list is in order of path and line. It is stored as JSON, so that it can gain fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judgement {
    /// The build's: those of its checks, and all its judged missed and lost lines. A line is in at most one.
    pub findings: Vec<Finding>,
    /// By the check's name.
    checks: BTreeMap<String, Vec<Finding>>,
    pub excused: Vec<ExcusedLines>,
    pub escapes: Vec<Escape>,
    /// The texts of the changed source files that no report mentions, by path.
    pub unreported_texts: BTreeMap<String, TextDigest>,
    /// The texts that told a pull request's own lines from other people's.
    pub merge_base_texts: BTreeSet<GitBlobId>,
}

/// What the judge said of one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    Finding(Finding),
    Excused(Excuse),
}

/// The marks of one file, by the first line of their run.
#[derive(Clone, Debug, Default)]
pub struct FileMarks(BTreeMap<u32, (u32, Mark)>);

impl FileMarks {
    pub fn get(&self, line: u32) -> Option<&Mark> {
        self.0.range(..=line).next_back().filter(|(_, (last, _))| line <= *last).map(|(_, (_, mark))| mark)
    }

    pub fn finding(&self, line: u32) -> Option<&Finding> {
        if let Mark::Finding(finding) = self.get(line)? { Some(finding) } else { None }
    }

    pub fn excuse(&self, line: u32) -> Option<Excuse> {
        if let Mark::Excused(excuse) = self.get(line)? { Some(*excuse) } else { None }
    }

    /// Each run as its first line, its last line and its mark, in order.
    pub fn runs(&self) -> impl Iterator<Item = (u32, u32, &Mark)> {
        self.0.iter().map(|(first, (last, mark))| (*first, *last, mark))
    }

    pub fn excused_counts(&self) -> BTreeMap<Excuse, u64> {
        count_excused(self.runs().filter_map(|(first, last, mark)| match mark {
            Mark::Excused(excuse) => Some((first, last, *excuse)),
            Mark::Finding(_) => None,
        }))
    }
}

fn count_excused(runs: impl Iterator<Item = (u32, u32, Excuse)>) -> BTreeMap<Excuse, u64> {
    let mut counts = BTreeMap::from(Excuse::ALL.map(|excuse| (excuse, 0)));
    runs.for_each(|(first, last, excuse)| {
        *counts.entry(excuse).or_default() += u64::from(last.saturating_sub(first)) + 1
    });
    counts
}

impl Judgement {
    /// For a build of Coverline 0.1.0, which stored only its comparison. That has nothing on single flags.
    pub fn of_accounting(details: &Details, checks: &[Check], settings: &Settings) -> Self {
        let files: Vec<_> = details.files.iter().map(JudgedFile::of_accounting).collect();
        let mut collector = Collector::new(&files);
        for (scope, rules) in Scope::all(settings).into_iter().filter(|(scope, _)| !matches!(scope, Scope::Flag(_))) {
            let in_scope: Vec<_> = files.iter().filter(|file| rules.covers(&file.path)).collect();
            for (check, gate) in checks.iter().filter(|check| check.scope == scope).filter_map(|c| Some((c, c.gate()?)))
            {
                collector.add_check(check, gate, &in_scope, settings.measure());
            }
        }
        collector.finish()
    }

    pub(super) fn name_teams<'a>(&mut self, teams_of: impl Fn(&str) -> &'a [Team]) {
        for finding in self.all_findings_mut() {
            finding.teams = teams_of(&finding.path).iter().take(MAX_TEAMS_NAMED).cloned().collect();
        }
    }

    /// With no check, the build's.
    pub fn findings_of(&self, check: Option<&str>) -> &[Finding] {
        check.map_or(&self.findings, |name| self.checks.get(name).map_or(&[], Vec::as_slice))
    }

    /// The build's, and then each check's.
    pub(super) fn all_findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.findings.iter_mut().chain(self.checks.values_mut().flatten())
    }

    /// With a check, only that check's lines.
    pub fn marks(&self, path: &str, check: Option<&str>) -> FileMarks {
        let excused = within(&self.excused, path, |lines| &lines.path).iter().filter(|_| check.is_none());
        let excused = excused.map(|lines| (lines.first, (lines.last, Mark::Excused(lines.excuse))));
        let findings = within(self.findings_of(check), path, |finding| &finding.path).iter();
        FileMarks(
            excused.chain(findings.map(|found| (found.first, (found.last, Mark::Finding(found.clone()))))).collect(),
        )
    }

    /// Has every excuse.
    pub fn excused_counts(&self) -> BTreeMap<Excuse, u64> {
        count_excused(self.excused.iter().map(|lines| (lines.first, lines.last, lines.excuse)))
    }

    /// A changed source file that no report mentions, as a report with no record of it would have it.
    pub fn unreported_file(&self, path: &str) -> Option<FileCoverage> {
        Some(FileCoverage { text: Some(*self.unreported_texts.get(path)?), ..FileCoverage::default() })
    }

    /// The texts that it rests on and that no report names.
    pub fn texts(&self) -> Vec<TextDigest> {
        let at_merge_base = self.merge_base_texts.iter().copied().map(TextDigest::Git);
        self.unreported_texts.values().copied().chain(at_merge_base).collect()
    }

    pub fn encode(&self) -> Blob {
        let json = serde_json::to_vec(self).expect("plain data with text keys is always JSON");
        Blob::encode(Kind::Judgement, &serde_bytes::Bytes::new(&json))
    }

    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        serde_json::from_slice(blob.decode(Kind::Judgement)?).map_err(DecodeError::damaged)
    }
}

/// The items of one path, from a list in order of path.
fn within<'a, T>(items: &'a [T], path: &str, path_of: fn(&T) -> &str) -> &'a [T] {
    let from = &items[items.partition_point(|item| path_of(item) < path)..];
    &from[..from.partition_point(|item| path_of(item) == path)]
}

/// A line that is a finding, and the flag whose jobs alone miss it.
type Fault<'a> = (&'a JudgedLine, Option<Label>);

/// Gathers a [`Judgement`] check by check.
pub(super) struct Collector<'a> {
    judgement: Judgement,
    of_build: BTreeMap<(&'a str, u32), Fault<'a>>,
}

impl<'a> Collector<'a> {
    pub fn new(files: &'a [JudgedFile]) -> Self {
        let mut collector = Self { judgement: Judgement::default(), of_build: BTreeMap::new() };
        for (file, line) in files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line))) {
            match (line.finding(), line.excuse) {
                (Some(kind), _) if !kind.is_branch() => collector.add_to_build(&file.path, (line, None)),
                (_, Some(excuse)) if line.is_new() || line.kind == LineKind::Lost => {
                    collector.add_excused(&file.path, line.number, excuse);
                }
                _ => {}
            }
        }
        collector.judgement.escapes = files.iter().flat_map(escapes).collect();
        collector
    }

    fn add_excused(&mut self, path: &str, number: u32, excuse: Excuse) {
        match self.judgement.excused.last_mut() {
            Some(run) if (run.last + 1, run.excuse, run.path.as_str()) == (number, excuse, path) => run.last = number,
            _ => {
                self.judgement.excused.push(ExcusedLines { path: path.to_owned(), first: number, last: number, excuse })
            }
        }
    }

    /// Of two faults on one line the graver stays, and the whole build's before a flag's.
    fn add_to_build(&mut self, path: &'a str, fault: Fault<'a>) {
        let rank = |(line, flag): &Fault| (line.finding(), flag.is_some());
        let known = self.of_build.entry((path, fault.0.number)).or_insert_with(|| fault.clone());
        if rank(&fault) < rank(known) {
            *known = fault;
        }
    }

    pub fn add_check(&mut self, check: &Check, gate: &Gate, files: &[&'a JudgedFile], measure: Measure) {
        let flag = if let Scope::Flag(flag) = &check.scope { Some(flag) } else { None };
        let mut findings = Vec::new();
        for file in files.iter().filter(|_| check.state != CheckState::Skipped) {
            for line in file.lines.iter().chain(&file.mutants.survivors).filter(|line| gate.counts(line, measure)) {
                extend(&mut findings, &file.path, (line, flag.cloned()));
                self.add_to_build(&file.path, (line, flag.cloned()));
            }
        }
        self.judgement.checks.extend((!findings.is_empty()).then(|| (check.name.clone(), findings)));
    }

    pub fn finish(mut self) -> Judgement {
        self.of_build.into_iter().for_each(|((path, _), fault)| extend(&mut self.judgement.findings, path, fault));
        self.judgement
    }
}

fn escapes(file: &JudgedFile) -> impl Iterator<Item = Escape> {
    let marked = file.new_markers.iter().filter_map(|(line, kind)| match kind {
        MarkerKind::Exempt => Some((*line, EscapeKind::Exempt)),
        MarkerKind::Excluded => Some((*line, EscapeKind::Excluded)),
        MarkerKind::Unexplained => None,
    });
    let unmeasured = file.left_the_report.then_some((1, EscapeKind::Unmeasured));
    unmeasured.into_iter().chain(marked).map(|(line, kind)| Escape { path: file.path.clone(), line, kind })
}

/// Adds a line to the last finding if it goes on from there.
fn extend(findings: &mut Vec<Finding>, path: &str, (line, flag): Fault) {
    let Some(kind) = line.finding() else { return };
    let JudgedLine { number, already_untested, ref function, .. } = *line;
    match findings.last_mut() {
        Some(open)
            if kind != FindingKind::Survived
                && (open.last + 1, open.kind, open.already_untested) == (number, kind, already_untested)
                && (open.path.as_str(), &open.function, &open.flag) == (path, function, &flag) =>
        {
            open.last = number;
        }
        _ => {
            let (path, function) = (path.to_owned(), function.clone());
            findings.push(Finding {
                path,
                first: number,
                last: number,
                kind,
                function,
                flag,
                already_untested,
                replacements: line.replacements.clone(),
                teams: Vec::new(),
                tests: FindingTests::default(),
            });
        }
    }
}
