//! Telling the user about the paths that were not matched.

use super::infer::Outcome;

const MAX_EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Unresolved {
    ambiguous: Examples,
    missing: Examples,
}

impl Unresolved {
    /// The name under which a file stays in the report.
    pub fn name(&mut self, outcome: Outcome, as_reported: impl FnOnce() -> String) -> String {
        match outcome {
            Outcome::Found(file) => file.to_owned(),
            Outcome::Ambiguous(first, second) => {
                let path = as_reported();
                self.ambiguous.add(|| format!("{path} ({first} or {second})"));
                path
            }
            Outcome::Missing(from_root) => {
                let path = from_root.filter(|path| !path.is_empty()).unwrap_or_else(as_reported);
                self.missing.add(|| path.clone());
                path
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let ambiguous = self.ambiguous.sentence(
            "more than one file in the repository",
            "Name the folder that the paths are relative to with --add-prefix.",
        );
        let missing = self.missing.sentence(
            "no file in the repository",
            "Correct the paths with --strip-prefix or --add-prefix, or leave generated and third-party files out of \
             the report.",
        );
        ambiguous.into_iter().chain(missing)
    }
}

#[derive(Default)]
struct Examples {
    count: usize,
    first: Vec<String>,
}

impl Examples {
    fn add(&mut self, example: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < MAX_EXAMPLES {
            self.first.push(example());
        }
    }

    fn sentence(&self, matches: &str, remedy: &str) -> Option<String> {
        let subject = match self.count {
            0 => return None,
            1 => "1 path matches".to_owned(),
            count => format!("{count} paths match"),
        };
        let more = match self.count - self.first.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Some(format!("{subject} {matches}: {}{more}. {remedy}", self.first.join(", ")))
    }
}
