//! Path patterns, read as `.gitignore` reads them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::names::one_line;

const MAX_PATTERN_CHARS: usize = 500;
const MAX_PATTERNS: usize = 5000;
/// For all the remembered matchers together.
const REMEMBERED_PATTERNS: usize = 50_000;

/// The matcher, or what is wrong with the patterns.
type Compiled = Arc<OnceLock<Result<Gitignore, String>>>;

/// Settings are read with every build, so equal lists share one matcher, compiled when a path is first matched.
static MATCHERS: LazyLock<Mutex<HashMap<Arc<[String]>, Compiled>>> = LazyLock::new(Mutex::default);

/// A pattern with no slash matches at any depth, `*` stops at a slash, a folder stands for all that is in it, and `!`
/// takes back what an earlier pattern matched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    patterns: Arc<[String]>,
    compiled: OnceLock<Compiled>,
}

impl Globs {
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_match =
            |all: &Gitignore| all.matched_path_or_any_parents(path.trim_start_matches('/'), false).is_ignore();
        !self.is_empty() && self.matcher().is_ok_and(is_match)
    }

    /// Patterns with a mistake match nothing, so settings are checked before they are kept.
    pub(super) fn check(&self) -> Result<(), String> {
        if self.patterns.len() > MAX_PATTERNS {
            return Err(format!("a list can have at most {MAX_PATTERNS} patterns"));
        }
        if self.is_empty() { Ok(()) } else { self.matcher().map(drop).map_err(String::clone) }
    }

    fn matcher(&self) -> Result<&Gitignore, &String> {
        let shared = self.compiled.get_or_init(|| {
            let mut matchers = MATCHERS.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(known) = matchers.get(&self.patterns) {
                return known.clone();
            }
            if matchers.keys().map(|patterns| patterns.len()).sum::<usize>() > REMEMBERED_PATTERNS {
                matchers.clear();
            }
            matchers.entry(self.patterns.clone()).or_default().clone()
        });
        shared.get_or_init(|| compile(&self.patterns)).as_ref()
    }
}

fn compile(patterns: &[String]) -> Result<Gitignore, String> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        let (negation, path) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |path| ("!", path));
        // People write `./src` for the `src` at the root.
        let line = path.strip_prefix("./").map_or_else(|| pattern.clone(), |path| format!("{negation}/{path}"));
        builder.add_line(None, &line).map_err(|error| match error {
            ignore::Error::Glob { err, .. } => format!("“{pattern}” is not a pattern: {err}"),
            other => other.to_string(),
        })?;
    }
    builder.build().map_err(|_| "the patterns are too many or too complex to match together".to_owned())
}

impl From<Vec<String>> for Globs {
    fn from(patterns: Vec<String>) -> Self {
        let lines = patterns.iter().map(|pattern| one_line(pattern, MAX_PATTERN_CHARS));
        Self { patterns: lines.filter(|line| !line.is_empty()).collect(), compiled: OnceLock::new() }
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns.to_vec()
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn globs(patterns: &[&str]) -> Globs {
        patterns.iter().map(ToString::to_string).collect::<Vec<_>>().into()
    }

    #[test]
    fn patterns_read_as_in_gitignore() {
        let globs = globs(&["vendor/**", "*.pb.go", "/gen/", "./src/*.c", "/usr", "!vendor/keep.py"]);
        for path in ["vendor/x/lib.py", "api/v1/user.pb.go", "gen/a/b.rs", "src/a.c", "/usr/include/a.h"] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["src/vendor/lib.py", "src/gen/a.rs", "src/deep/a.c", "generic.rs", "vendor/keep.py", "", "../a"] {
            assert!(!globs.matches(path), "{path}");
        }
    }

    #[test]
    fn equal_lists_are_compiled_once() {
        let [first, second] = [globs(&["*.once"]), globs(&["*.once"])];
        assert!(std::ptr::eq(first.matcher().unwrap(), second.matcher().unwrap()));
    }

    #[test]
    fn a_mistake_quotes_the_pattern_as_it_was_typed() {
        assert!(globs(&["a", "b["]).check().unwrap_err().starts_with("“b[” is not a pattern"));
    }
}
