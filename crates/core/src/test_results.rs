//! How a run's tests ended. Of a test only its name, outcome and duration are kept, since its output can hold secrets.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::blob::{Blob, DecodeError, Kind};
use crate::explain::plural;
use crate::names::Phrase;

/// The most tests in one job.
pub const MAX_TESTS: usize = 500_000;
/// The most failed tests that a build's result names.
const MAX_NAMED_FAILURES: usize = 100;

/// In order of precedence, where one test ran more than once. The order is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Skipped,
    Passed,
    Failed,
}

/// Of two results of one test, the greater stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: TestOutcome,
    pub milliseconds: u32,
}

/// By suite, which is a class, a module or a file and may be empty, and then by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResults(BTreeMap<Phrase, BTreeMap<Phrase, TestResult>>);

impl TestResults {
    /// Each item is a job, the number of an attempt at it, and what one machine sent in that attempt, oldest first.
    pub fn of_attempts<Job: Ord>(attempts: Vec<(Job, i32, Vec<Arc<Self>>)>) -> Self {
        let mut jobs: BTreeMap<Job, BTreeMap<i32, Self>> = BTreeMap::new();
        for (job, attempt, uploads) in attempts {
            let latest = Self::of_retries(uploads.into_iter().map(Arc::unwrap_or_clone));
            jobs.entry(job).or_default().entry(attempt).or_default().merge(latest);
        }
        let mut all = Self::default();
        jobs.into_values().for_each(|attempts| all.merge(Self::of_retries(attempts.into_values())));
        all
    }

    fn of_retries(mut tries: impl Iterator<Item = Self>) -> Self {
        let mut latest = tries.next().unwrap_or_default();
        tries.for_each(|retry| latest.merge_retry(retry));
        latest
    }

    pub fn add(&mut self, suite: Phrase, name: Phrase, result: TestResult) {
        let known = self.0.entry(suite).or_default().entry(name).or_insert(result);
        *known = result.max(*known);
    }

    /// Adds the results of another job. A test that failed in either has failed.
    pub fn merge(&mut self, other: Self) {
        if self.0.is_empty() {
            *self = other;
            return;
        }
        for (suite, tests) in other.0 {
            tests.into_iter().for_each(|(name, result)| self.add(suite.clone(), name, result));
        }
    }

    /// Adds the results of a later attempt at the same job, which replace those of the tests that it ran again.
    pub fn merge_retry(&mut self, retry: Self) {
        // A file that could not be loaded is a test without a suite, and is named as its tests' suite is.
        if let Some(unloaded) = self.0.get_mut("") {
            unloaded.retain(|file, _| !retry.has_suite_in(file.as_str()));
        }
        for (suite, tests) in retry.0 {
            let known = self.0.entry(suite).or_default();
            for (name, result) in tests {
                if result.outcome != TestOutcome::Skipped || !known.contains_key(&name) {
                    known.insert(name, result);
                }
            }
        }
    }

    fn has_suite_in(&self, module: &str) -> bool {
        let inner = Phrase::new(&format!("{module}."));
        let next = self.0.range::<Phrase, _>(&inner..).next();
        self.0.contains_key(module) || next.is_some_and(|(suite, _)| suite.as_str().starts_with(inner.as_str()))
    }

    /// Whether pytest's `name` is of a file that has no results.
    pub(crate) fn lacks_file_of(&self, name: &str) -> bool {
        name.split_once(".py::").is_some_and(|(file, _)| !self.has_suite_in(&file.replace('/', ".")))
    }

    pub fn len(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each test as its suite, its name and its result, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, TestResult)> {
        self.0
            .iter()
            .flat_map(|(suite, tests)| tests.iter().map(move |(name, result)| (suite.as_str(), name.as_str(), *result)))
    }

    /// How the test ended that a coverage report calls `name`: `tests/test_cart.py::TestCart::test_total[1]`,
    /// `shop.CartTest.total`, or the bare name. A test of a file that could not be loaded has failed. `None` if it is
    /// not among the results.
    pub fn outcome_of(&self, name: &str) -> Option<TestOutcome> {
        let (plain, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
        let dotted = plain.replacen(".py::", ".", 1).replace("::", ".").replace('/', ".");
        let outcome = |suite: &str, name: &str| Some(self.0.get(suite)?.get(name)?.outcome);
        let in_suite = || {
            let (suite, test) = dotted.rsplit_once('.')?;
            outcome(suite, &format!("{test}{parameters}"))
        };
        let as_named = || {
            let (suite, test) = name.split_once("::")?;
            outcome(suite, test)
        };
        let of_file = || dotted.match_indices('.').find_map(|(end, _)| outcome("", &dotted[..end]));
        let in_any_suite = || self.0.values().filter_map(|tests| Some(tests.get(name)?.outcome)).max();
        in_suite().or_else(as_named).or_else(of_file).or_else(in_any_suite)
    }

    /// No blob with no test.
    pub fn encode(&self) -> Vec<Blob> {
        Vec::from_iter((!self.is_empty()).then(|| Blob::encode(Kind::TestResults, self)))
    }

    pub fn decode(blobs: &[Blob]) -> Result<Self, DecodeError> {
        let [blob] = blobs else { return Err(DecodeError::Kind(Kind::TestResults)) };
        let results: Self = blob.decode(Kind::TestResults)?;
        if results.len().max(results.0.len()) > MAX_TESTS {
            return Err(DecodeError::damaged(format_args!("it has more than {MAX_TESTS} tests")));
        }
        Ok(results)
    }

    /// `None` with no test.
    pub fn summary(&self) -> Option<TestSummary> {
        let with = |outcome| self.iter().filter(move |(_, _, result)| result.outcome == outcome);
        let counts = TestCounts {
            total: self.len() as u64,
            failed: with(TestOutcome::Failed).count() as u64,
            skipped: with(TestOutcome::Skipped).count() as u64,
        };
        let failures = with(TestOutcome::Failed).take(MAX_NAMED_FAILURES).map(|(suite, name, result)| FailedTest {
            name: if suite.is_empty() { name.to_owned() } else { format!("{suite}::{name}") },
            milliseconds: result.milliseconds,
        });
        (counts.total > 0).then(|| TestSummary { counts, failures: failures.collect() })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TestCounts {
    pub total: u64,
    pub failed: u64,
    pub skipped: u64,
}

impl TestCounts {
    /// "2 of 412 tests failed, 3 skipped", or "409 tests passed, 3 skipped".
    pub fn sentence(self) -> String {
        let Self { total, failed, skipped } = self;
        let outcome = match failed {
            0 => format!("{} passed", plural(total.saturating_sub(skipped), "test")),
            _ => format!("{failed} of {} failed", plural(total, "test")),
        };
        if skipped == 0 { outcome } else { format!("{outcome}, {skipped} skipped") }
    }

    /// "2 of 412 tests failed, which may be why 20 existing lines lost coverage". `None` if none failed.
    pub fn failure(self, lost_lines: u64) -> Option<String> {
        let failed = format!("{} of {} failed", self.failed, plural(self.total, "test"));
        (self.failed > 0).then(|| match lost_lines {
            0 => failed,
            _ => format!("{failed}, which may be why {} lost coverage", plural(lost_lines, "existing line")),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FailedTest {
    pub name: String,
    pub milliseconds: u32,
}

/// What a build's result says of its tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestSummary {
    pub counts: TestCounts,
    /// The first 100, by name.
    pub failures: Vec<FailedTest>,
}
