//! The tests behind a finding: those that used to run a lost line, and those that come nearest to a missed one.
//!
//! They decide nothing, so they are named once the judge is done, and only files with findings are read for them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::test_spelling::OutcomesByName;
use super::{Finding, FindingKind, Judgement};
use crate::compare::FileChange;
use crate::line_tests::TestsOfJobs;
use crate::outline::{Focus, Language, LineSet, Outline, Outliner, Span};
use crate::test_results::{TestOutcome, TestResults};
use crate::{FileCoverage, parallel};

const MAX_FILES: usize = 200;
/// Of one finding.
const MAX_KEPT: usize = 20;
const MAX_SAID: usize = 3;
/// The most names, over all findings, that are gathered, and whose fate is looked up.
const MAX_GATHERED: usize = 2_000_000;
const MAX_FATES: usize = 5000;
/// How many names are tried to see whether the test results spell them in a known way.
const SAMPLE: usize = 50;

/// Why a test no longer runs a line, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TestFate {
    Failed,
    Gone,
    Skipped,
    /// It ran no measured line, and no test results say why.
    NotRun,
}

impl TestFate {
    fn words(self) -> &'static str {
        match self {
            Self::Failed => "now failed",
            Self::Gone => "now gone",
            Self::Skipped => "now skipped",
            Self::NotRun => "not run now",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FindingTests {
    /// Of lost lines, the tests that ran them in the base. Of new ones, those that ran the nearest line of their
    /// function. The first twenty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// How many more there are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_tests: Option<u32>,
    /// For those of a lost line's tests that no longer pass.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub test_fates: BTreeMap<String, TestFate>,
}

impl Finding {
    /// "previously run by a (now gone), b and 3 more", or "nearest test: a". `quote` spells a name.
    pub fn tests_phrase(&self, quote: fn(&str) -> String) -> Option<String> {
        let FindingTests { tests, more_tests, test_fates } = &self.tests;
        let lead = match (self.kind, tests.len()) {
            (_, 0) => return None,
            (FindingKind::Lost, _) => "previously run by",
            (_, 1) => "nearest test:",
            _ => "nearest tests:",
        };
        let said = tests.iter().take(MAX_SAID).map(|name| match test_fates.get(name) {
            Some(fate) => format!("{} ({})", quote(name), fate.words()),
            None => quote(name),
        });
        let more = tests.len().saturating_sub(MAX_SAID) + more_tests.unwrap_or(0) as usize;
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        Some(format!("{lead} {}{more}", said.collect::<Vec<_>>().join(", ")))
    }

    fn wants_nearest_tests(&self) -> bool {
        matches!(self.kind, FindingKind::NewMissed | FindingKind::Unreported | FindingKind::BranchMissed)
    }
}

/// A file with findings, and what its caller is to find out about it.
#[derive(Default)]
pub struct TestedFile {
    /// Its path in the base, if it has lost lines. [`Self::before`] is wanted then.
    pub lost_from: Option<String>,
    /// The rest is wanted if it has.
    pub has_new_misses: bool,
    pub before: TestsOfJobs,
    pub now: TestsOfJobs,
    pub coverage: FileCoverage,
    pub text: Option<Arc<[u8]>>,
}

/// What is known of the tests that ran for the change.
pub struct TestRun<'a> {
    /// Lists of the tests that ran a measured line, each in order.
    pub names: Vec<&'a [Arc<str>]>,
    pub results: Option<&'a TestResults>,
    /// Whether every job that names tests has results too, so that a test without one does not exist.
    pub has_all_results: bool,
}

impl Judgement {
    /// By path. `changes` are in order of path.
    pub fn files_to_name_tests_in(&self, changes: &[FileChange]) -> BTreeMap<String, TestedFile> {
        let mut files = BTreeMap::<String, TestedFile>::new();
        for finding in self.findings.iter().filter(|it| it.kind == FindingKind::Lost || it.wants_nearest_tests()) {
            if files.len() == MAX_FILES && !files.contains_key(&finding.path) {
                break;
            }
            let file = files.entry(finding.path.clone()).or_default();
            if finding.kind == FindingKind::Lost {
                let base_path = change_of(changes, &finding.path).map_or(finding.path.as_str(), FileChange::base_path);
                file.lost_from = Some(base_path.to_owned());
            } else {
                file.has_new_misses = true;
            }
        }
        files
    }

    /// `files` are those of [`Self::files_to_name_tests_in`], filled in.
    pub fn name_tests(
        &mut self,
        changes: &[FileChange],
        files: &BTreeMap<String, TestedFile>,
        run: &TestRun,
        outliner: Outliner,
    ) {
        let outline = |path: &str, file: &TestedFile| {
            let missed = self.findings.iter().filter(|it| it.path == path && it.wants_nearest_tests());
            let focus = Focus::Part { statements: LineSet::default(), functions: missed.map(|it| it.first).collect() };
            outliner(Language::of(path)?, file.text.as_deref().filter(|_| !file.now.0.is_empty())?, &focus)
        };
        let outlines = parallel::map(&Vec::from_iter(files), |(path, file)| outline(path, file));
        let outlines: HashMap<_, _> = files.keys().zip(outlines).collect();
        let (mut fates, mut gathered) = (Fates::new(run, files), 0);
        for finding in self.all_findings_mut() {
            let Some(file) = files.get(&finding.path).filter(|_| gathered < MAX_GATHERED) else { continue };
            let flag = finding.flag.as_ref();
            let mut named: Vec<(Option<TestFate>, &str)> = if finding.kind == FindingKind::Lost {
                let change = change_of(changes, &finding.path);
                let in_base = |line| change.map_or(Some(line), |change| change.diff.before_of(line));
                let lines: Vec<_> = (finding.first..=finding.last).filter_map(in_base).collect();
                file.before.on(&lines, flag).into_iter().map(|name| (fates.of(name), name)).collect()
            } else if finding.wants_nearest_tests() {
                let outline = outlines.get(&finding.path).and_then(Option::as_deref);
                let line = function_around(finding.first, outline, &file.coverage)
                    .and_then(|function| file.now.nearest_line(finding.first, function, flag));
                file.now.on(line.as_slice(), flag).into_iter().map(|name| (None, name)).collect()
            } else {
                continue;
            };
            gathered += named.len();
            named.sort_by_key(|(fate, _)| (fate.is_none(), *fate));
            let more = named.split_off(named.len().min(MAX_KEPT)).len();
            finding.tests = FindingTests {
                tests: named.iter().map(|(_, name)| (*name).to_owned()).collect(),
                more_tests: u32::try_from(more).ok().filter(|more| *more > 0),
                test_fates: named.iter().filter_map(|(fate, name)| Some(((*name).to_owned(), (*fate)?))).collect(),
            };
        }
    }
}

fn change_of<'a>(changes: &'a [FileChange], path: &str) -> Option<&'a FileChange> {
    changes.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &changes[at])
}

/// The body of the innermost named function that holds `line`, or of the outermost closure. Its first line is left
/// out, because defining a function runs that too. With no outline, a function of the report lasts until the next.
fn function_around(line: u32, outline: Option<&Outline>, coverage: &FileCoverage) -> Option<Span> {
    let Span { first, last } = if let Some(outline) = outline {
        let last_begun = outline.functions.partition_point(|function| function.span.first <= line).checked_sub(1);
        let holders = || outline.outwards_from(last_begun).filter(|function| function.span.contains(line));
        holders().find(|function| function.name.is_some()).or_else(|| holders().last())?.span
    } else {
        let starts = || coverage.functions().map(|function| function.line);
        let next = starts().filter(|start| *start > line).min();
        Span {
            first: starts().filter(|start| (1..=line).contains(start)).max()?,
            last: next.map_or(u32::MAX, |next| next - 1),
        }
    };
    Some(Span { first: line.min(first.saturating_add(1)), last })
}

struct Fates<'a> {
    names: &'a [&'a [Arc<str>]],
    outcomes: Option<OutcomesByName<'a>>,
    /// Whether a test that the results lack can be called gone.
    are_results_whole: bool,
    /// The results, if a test failed. The run may have stopped there, before it reached the other files.
    failed_run: Option<&'a TestResults>,
    known: HashMap<&'a str, Option<TestFate>>,
}

impl<'a> Fates<'a> {
    fn new(run: &'a TestRun<'a>, files: &'a BTreeMap<String, TestedFile>) -> Self {
        let before = files.values().flat_map(|file| &file.before.0).map(|(_, tests)| tests.names());
        let mut sample =
            run.names.iter().copied().chain(before).take(SAMPLE).flat_map(|names| names.iter().take(SAMPLE));
        let outcomes = run.results.map(OutcomesByName::new);
        let are_spelt_alike = outcomes.as_ref().is_some_and(|outcomes| sample.any(|name| outcomes.get(name).is_some()));
        Self {
            names: &run.names,
            outcomes,
            are_results_whole: run.has_all_results && are_spelt_alike,
            failed_run: run.results.filter(|all| all.iter().any(|(.., result)| result.outcome == TestOutcome::Failed)),
            known: HashMap::new(),
        }
    }

    fn of(&mut self, name: &'a str) -> Option<TestFate> {
        if self.known.len() == MAX_FATES {
            return self.known.get(name).copied().flatten();
        }
        let names = self.names;
        let still_runs = || names.iter().any(|names| names.binary_search_by(|known| (**known).cmp(name)).is_ok());
        *self.known.entry(name).or_insert_with(|| {
            match self.outcomes.as_ref().and_then(|outcomes| outcomes.get(name)) {
                Some(TestOutcome::Failed) => Some(TestFate::Failed),
                Some(TestOutcome::Skipped) => Some(TestFate::Skipped),
                Some(TestOutcome::Passed) => None,
                None if still_runs() => None,
                None if self.failed_run.is_some_and(|results| results.lacks_file_of(name)) => Some(TestFate::NotRun),
                None if self.are_results_whole => Some(TestFate::Gone),
                None => names.iter().any(|names| !names.is_empty()).then_some(TestFate::NotRun),
            }
        })
    }
}
