//! Path patterns, read as `.gitignore` reads them.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::names::one_line;

const MAX_PATTERN_CHARS: usize = 500;

/// A pattern with no slash matches at any depth, `*` stops at a slash, and a folder stands for all that is in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    compiled: GlobSet,
}

impl Globs {
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty() && self.compiled.is_match(path)
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let patterns: Vec<_> =
            patterns.iter().map(|p| one_line(p, MAX_PATTERN_CHARS)).filter(|p| !p.is_empty()).collect();
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let pattern = pattern.trim_end_matches('/');
            let anchored = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            for glob in [format!("{anchored}/**"), anchored] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Self { compiled: set.build()?, patterns })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns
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

    #[test]
    fn patterns_read_as_in_gitignore() {
        let globs = Globs::try_from(["vendor/**", "*.pb.go", "/gen/", "src/*.c"].map(String::from).to_vec()).unwrap();
        for path in ["vendor/x/lib.py", "api/v1/user.pb.go", "gen/a/b.rs", "src/a.c"] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["src/vendor/lib.py", "src/gen/a.rs", "src/deep/a.c", "generic.rs"] {
            assert!(!globs.matches(path), "{path}");
        }
    }
}
