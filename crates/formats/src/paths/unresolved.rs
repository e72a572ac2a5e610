//! Telling the user about the paths that were not matched.

use std::borrow::Borrow;

use coverline_core::settings::Globs;

use super::infer::Outcome;

const MAX_EXAMPLES: usize = 5;

pub struct Unresolved<'r> {
    ignore: &'r Globs,
    ambiguous: Examples,
    missing: Examples,
    joined: Examples,
    left_out: Examples,
    grouped: Examples,
}

impl<'r> Unresolved<'r> {
    pub fn new(ignore: &'r Globs) -> Self {
        let (ambiguous, missing, joined, left_out, grouped) = Default::default();
        Self { ignore, ambiguous, missing, joined, left_out, grouped }
    }

    /// The name under which a file stays in the report. `rename` is applied to one that was not matched.
    pub fn name(
        &mut self,
        outcome: Outcome,
        as_reported: impl FnOnce() -> String,
        rename: impl FnOnce(String) -> String,
    ) -> String {
        let (path, tied) = match outcome {
            Outcome::Found(file) => return file.to_owned(),
            Outcome::Ambiguous(files) => (as_reported(), files),
            Outcome::Missing(from_root) => {
                (from_root.filter(|path| !path.is_empty()).unwrap_or_else(as_reported), Vec::new())
            }
        };
        let path = rename(path);
        match tied.is_empty() {
            _ if self.ignore.matches(&path) => {}
            true => self.missing.add(|| path.clone()),
            false => self.ambiguous.add(|| with_choices(&path, &tied)),
        }
        path
    }

    pub fn ignores_all(&self, files: &[String]) -> bool {
        files.iter().all(|file| self.ignore.matches(file))
    }

    pub fn note_missing(&mut self, path: &str) {
        self.name(Outcome::Missing(None), || path.to_owned(), |name| name);
    }

    /// Some sections of `path` could not be told to be one of `files`, and stay apart.
    pub fn note_joined(&mut self, path: &str, files: &[String]) {
        self.joined.add(|| with_choices(path, files));
    }

    /// The sections of `path` may be different files, and only their sum is known.
    pub fn note_left_out(&mut self, path: &str, files: &[String]) {
        self.left_out.add(|| with_choices(path, files));
    }

    /// With no file list, a path that several groups have stays apart under this name.
    pub fn note_grouped(&mut self, name: &str) {
        self.grouped.add(|| name.to_owned());
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let ambiguous = self.ambiguous.sentence(
            "more than one file in the repository",
            "Name the folder that the paths are relative to with --add-prefix.",
        );
        let missing = self.missing.sentence(
            "no file in the repository",
            "Correct the paths with --strip-prefix or --add-prefix, or leave generated and third-party files out, in \
             the coverage tool or with the `ignore` setting.",
        );
        let repeated = "more than one file in the repository and more than one section of the report";
        let joined = self.joined.sentence(
            repeated,
            "The sections that nothing places were kept apart, under `section-1/` and so on. Upload each package's own \
             report instead of joining them.",
        );
        let left_out = self.left_out.sentence(
            repeated,
            "They were left out, because the report repeats too much to be taken apart. Upload each package's own \
             report instead of joining them.",
        );
        let grouped = self.grouped.sentence(
            "a path in another group of the report",
            "They were kept apart, each under the name of its group.",
        );
        [ambiguous, missing, joined, left_out, grouped].into_iter().flatten()
    }
}

fn with_choices(path: &str, files: &[impl Borrow<str>]) -> String {
    match files {
        [] => path.to_owned(),
        _ => format!("{path} ({})", files[..files.len().min(2)].join(" or ")),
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
