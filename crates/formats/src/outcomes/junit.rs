//! JUnit XML, of which each test runner has its own dialect. No message and no output is read.

use coverline_core::names::Phrase;
use coverline_core::test_results::{MAX_TESTS, TestOutcome, TestResult, TestResults};

use crate::input::Input;
use crate::syntax::xml::{self, Element, XmlReader};
use crate::{Problem, ReadError};

pub fn read(input: Input) -> Result<TestResults, ReadError> {
    let mut junit = Junit::default();
    xml::read(input, &mut junit).map_err(without_quotes)?;
    junit.go_failures.merge_retry(junit.results);
    Ok(junit.go_failures)
}

/// The parser quotes what it stumbles on, which may be a test's output.
fn without_quotes(error: ReadError) -> ReadError {
    match error.problem {
        Problem::Damaged(_) => ReadError { problem: Problem::damaged("it is not well-formed XML"), ..error },
        _ => error,
    }
}

#[derive(Default)]
struct Junit {
    results: TestResults,
    /// gotestsum lists each try of a test that it ran again, so one that also passed has passed.
    go_failures: TestResults,
    is_go: bool,
    /// The names of the open ones, the innermost last.
    suites: Vec<Phrase>,
    test: Option<(Phrase, Phrase, TestResult)>,
    count: usize,
}

impl XmlReader for &mut Junit {
    fn open(&mut self, element: &Element) -> Result<(), Problem> {
        match (element.name, &mut self.test) {
            ("testsuite", _) => self.suites.push(phrase(element, "name").unwrap_or_default()),
            ("property", None) => self.is_go |= element.text("name").is_some_and(|name| name == "go.version"),
            ("testcase", _) => {
                let (suite, name) = self.names(element);
                self.test = Some((suite, name, result(element)));
            }
            // A try that a later one made good is a `flakyFailure` or a `flakyError`.
            ("failure" | "error", Some((.., result))) => result.outcome = TestOutcome::Failed,
            ("skipped", Some((.., result))) if result.outcome == TestOutcome::Passed => {
                result.outcome = TestOutcome::Skipped;
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, element: &str, _text: &str) -> Result<(), Problem> {
        if element == "testsuite" {
            self.suites.pop();
        }
        // pytest leaves a test with no name when it is interrupted.
        let ended = self.test.take_if(|_| element == "testcase").filter(|(_, name, _)| !name.as_str().is_empty());
        let Some((suite, name, result)) = ended else { return Ok(()) };
        let is_go_failure = self.is_go && result.outcome == TestOutcome::Failed;
        if is_go_failure { &mut self.go_failures } else { &mut self.results }.add(suite, name, result);
        self.count += 1;
        super::check_count("the number of tests", self.count, MAX_TESTS)
    }
}

impl Junit {
    /// The test's suite and name.
    fn names(&self, test: &Element) -> (Phrase, Phrase) {
        let (class, name) = (phrase(test, "classname"), phrase(test, "name").unwrap_or_default());
        match class.filter(|class| !self.is_go || !class.as_str().is_empty()) {
            // Surefire has no name for the failure of a whole class.
            Some(class) if name.as_str().is_empty() => (Phrase::default(), class),
            // Jest repeats the name, and Vitest does for a file that cannot be loaded.
            Some(class) if class == name => (phrase(test, "file").unwrap_or_default(), name),
            Some(class) => (class, name),
            None => (self.suites.last().cloned().unwrap_or_default(), name),
        }
    }
}

fn phrase(element: &Element, attribute: &str) -> Option<Phrase> {
    element.text(attribute).map(|text| Phrase::new(&text))
}

/// As far as the attributes tell.
fn result(test: &Element) -> TestResult {
    // Surefire groups thousands with commas.
    let seconds = test.text("time").and_then(|time| time.replace(',', "").parse::<f64>().ok()).unwrap_or(0.0);
    let was_not_run = test.text("status").is_some_and(|status| matches!(&*status, "notrun" | "disabled"));
    TestResult {
        outcome: if was_not_run { TestOutcome::Skipped } else { TestOutcome::Passed },
        milliseconds: (seconds * 1000.0).round() as u32,
    }
}
