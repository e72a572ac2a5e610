//! Validated names. Each is safe to store and holds one line of text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_NAME_CHARS: usize = 250;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not {expected}")]
pub struct InvalidName {
    found: String,
    expected: &'static str,
}

impl InvalidName {
    fn new(found: &str, expected: &'static str) -> Self {
        Self { found: found.chars().take(80).collect(), expected }
    }
}

/// The first line of `text`, trimmed, without control characters, and cut to `max_chars`.
pub fn one_line(text: &str, max_chars: usize) -> String {
    if text.len() <= max_chars && !has_control(text) {
        return text.trim().to_owned();
    }
    let line = text.trim().lines().next().unwrap_or_default();
    line.chars().filter(|c| !c.is_control()).take(max_chars).collect::<String>().trim().to_owned()
}

#[inline]
pub fn has_control(text: &str) -> bool {
    // The first test takes many bytes at a time, and spares nearly every text the decoding of its characters.
    text.bytes().fold(false, |found, byte| found | !matches!(byte, b' '..=b'~')) && text.contains(char::is_control)
}

/// A tool's text, such as a test's name, on one line and cut to 400 characters. Decoding keeps to that too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Phrase(String);

impl Phrase {
    const MAX_CHARS: usize = 400;

    pub fn new(text: &str) -> Self {
        let rows = text.split(char::is_control).map(str::trim).filter(|row| !row.is_empty());
        let line: String = rows.flat_map(|row| row.chars().chain([' '])).take(Self::MAX_CHARS).collect();
        Self(line.trim_end().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl std::borrow::Borrow<str> for Phrase {
    fn borrow(&self) -> &str {
        &self.0
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent))]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                Self::parse(text).ok_or_else(|| InvalidName::new(text, $expected))
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidName;

            fn try_from(text: String) -> Result<Self, InvalidName> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&self.0)
            }
        }
    };
}

name!(
    /// A commit id in lower case.
    Sha,
    "a commit id"
);

impl Sha {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let valid = (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then(|| Self(text.to_ascii_lowercase()))
    }

    pub const SHORT_DIGITS: u8 = 7;

    pub fn short(&self) -> &str {
        self.0.get(..Self::SHORT_DIGITS.into()).unwrap_or(&self.0)
    }
}

name!(
    /// A flag, a job's name, a run's number or a component's name: free text, but not empty.
    Label,
    "a name"
);

impl Label {
    pub fn parse(text: &str) -> Option<Self> {
        Some(one_line(text, MAX_NAME_CHARS)).filter(|text| !text.is_empty()).map(Self)
    }
}

name!(
    /// An owner in `CODEOWNERS`, such as `@acme/payments`. It is in lower case, since forges ignore case.
    Team,
    "a team"
);

impl Team {
    /// The `@` may be left out.
    pub fn parse(text: &str) -> Option<Self> {
        let name = one_line(&text.to_lowercase(), MAX_NAME_CHARS);
        (!name.is_empty()).then(|| Self(if name.contains('@') { name } else { format!("@{name}") }))
    }
}

name!(
    /// A branch without its `refs/heads/`. Tags, other refs and `HEAD` are none.
    BranchName,
    "a branch"
);

impl BranchName {
    pub fn parse(text: &str) -> Option<Self> {
        let text = one_line(text, MAX_NAME_CHARS);
        let name = text.strip_prefix("refs/heads/").unwrap_or(&text);
        // As `git branch` lists a detached checkout, in any language: `(no branch)`, `(HEAD detached at 1a2b3c4)`.
        let is_detached = name.starts_with('(') && name.contains(' ');
        let is_branch = !matches!(name, "" | "HEAD") && !name.starts_with("refs/") && !is_detached;
        is_branch.then(|| Self(name.to_owned()))
    }

    /// Only for looking builds up: what is no branch, such as a tag, finds none. `None` if the text is blank.
    pub fn sought(text: &str) -> Option<Self> {
        Self::parse(text).or_else(|| Label::parse(text).map(|name| Self(name.0)))
    }

    /// For the temporary branch of a merge queue, the branch that the queue feeds.
    pub fn queue_target(&self) -> Option<Self> {
        let (target, _entry) = self.0.strip_prefix("gh-readonly-queue/")?.rsplit_once('/')?;
        Self::parse(target)
    }
}

/// A pull request's number, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(transparent))]
#[serde(try_from = "i64")]
pub struct PullNumber(i64);

impl PullNumber {
    /// All digits, or nothing: CI systems put `false` or a branch's name here.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let number: i64 = text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())??;
        number.try_into().ok()
    }

    /// The number in a ref such as `refs/pull/7/merge`, `refs/merge-requests/7/head` or `7/merge`.
    pub fn from_ref(name: &str) -> Option<Self> {
        let name = name.trim();
        let in_ref = ["refs/pull/", "refs/merge-requests/"].iter().find_map(|prefix| name.strip_prefix(prefix));
        Self::parse(in_ref.and_then(|rest| rest.split('/').next()).or_else(|| name.strip_suffix("/merge"))?)
    }

    pub fn get(self) -> i64 {
        self.0
    }
}

impl TryFrom<i64> for PullNumber {
    type Error = InvalidName;

    fn try_from(number: i64) -> Result<Self, InvalidName> {
        if number > 0 {
            Ok(Self(number))
        } else {
            Err(InvalidName::new(&number.to_string(), "a pull request's number"))
        }
    }
}

impl FromStr for PullNumber {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        Self::parse(text).ok_or_else(|| InvalidName::new(text, "a pull request's number"))
    }
}

impl fmt::Display for PullNumber {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_branches_are_branches() {
        assert_eq!(BranchName::parse("refs/heads/main\n").unwrap().as_str(), "main");
        for other in ["", " ", "HEAD", "refs/tags/v1", "refs/pull/7/merge", "(HEAD detached at 1a2b3c4)"] {
            assert_eq!(BranchName::parse(other), None, "{other}");
        }
        let queued = BranchName::parse("gh-readonly-queue/release/1.x/pr-7-abcdef").unwrap();
        assert_eq!(queued.queue_target().unwrap().as_str(), "release/1.x");
    }

    #[test]
    fn a_pull_request_is_all_digits() {
        assert_eq!(PullNumber::parse("7").map(PullNumber::get), Some(7));
        assert!(["false", "", "0", "+7", "feature/7"].iter().all(|text| PullNumber::parse(text).is_none()));
        assert!(
            ["refs/pull/7/merge", "7/merge"].iter().all(|name| PullNumber::from_ref(name) == PullNumber::parse("7"))
        );
    }
}
