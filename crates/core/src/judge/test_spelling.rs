//! Finding a test's result where its coverage report spells the name another way.
//!
//! coverage.py's own contexts lack a test's parameters and some of its packages, and LCOV has `_` for every sign.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::test_results::{TestOutcome, TestResults};

pub(super) struct OutcomesByName<'a> {
    results: &'a TestResults,
    /// By the words of a test's name, with its parameters and without: the words of its suite, and its outcome.
    by_words: OnceCell<HashMap<String, Vec<(String, TestOutcome)>>>,
}

impl<'a> OutcomesByName<'a> {
    pub fn new(results: &'a TestResults) -> Self {
        Self { results, by_words: OnceCell::new() }
    }

    /// Of several tests that fit, one that failed comes first.
    pub fn get(&self, name: &str) -> Option<TestOutcome> {
        self.results.outcome_of(name).or_else(|| {
            let (name, by_words) = (words(name), self.by_words.get_or_init(|| self.index()));
            let splits = name.match_indices(' ').map(|(at, _)| name.split_at(at));
            let fitting = splits.filter_map(|(qualifier, test)| {
                let is_alike = |suite: &str| suite.ends_with(qualifier) || qualifier.ends_with(suite);
                by_words.get(test)?.iter().filter(|(suite, _)| is_alike(suite)).map(|(_, outcome)| *outcome).max()
            });
            fitting.max()
        })
    }

    fn index(&self) -> HashMap<String, Vec<(String, TestOutcome)>> {
        let mut by_words = HashMap::<_, Vec<_>>::new();
        for (suite, name, result) in self.results.iter() {
            for spelling in name.split_once('[').map(|(plain, _)| plain).into_iter().chain([name]) {
                by_words.entry(words(spelling)).or_default().push((words(suite), result.outcome));
            }
        }
        by_words
    }
}

/// Each word with a space before it.
fn words(name: &str) -> String {
    let name = name.replacen(".py::", " ", 1);
    name.split(|sign: char| !sign.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .flat_map(|word| [" ", word])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::Phrase;
    use crate::test_results::TestResult;

    #[test]
    fn a_name_is_found_without_its_parameters_packages_or_signs() {
        let mut results = TestResults::default();
        for (name, outcome) in [("test_tax[1]", TestOutcome::Passed), ("test_tax[2]", TestOutcome::Failed)] {
            results.add(Phrase::new("tests.test_cart"), Phrase::new(name), TestResult { outcome, milliseconds: 0 });
        }
        let outcomes = OutcomesByName::new(&results);
        for name in ["test_cart.test_tax", "shop.tests.test_cart.test_tax", "test_cart_test_tax_2_", "test_tax"] {
            assert_eq!(outcomes.get(name), Some(TestOutcome::Failed), "{name}");
        }
        assert_eq!(outcomes.get("test_cart.py::test_tax[1]"), Some(TestOutcome::Passed));
        for name in ["test_order.test_tax", "test_cart.py::test_tax[3]", "test_cart.test_taxes"] {
            assert_eq!(outcomes.get(name), None, "{name}");
        }
    }
}
