//! Which teams own a path, by a `CODEOWNERS` file.

mod dialect;
mod gitea;
mod github;
mod gitlab;
mod rules;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::dialect::{Dialect, PLACES};
use self::rules::{Matcher, Rules};
use crate::blob::{Blob, DecodeError, Kind};
use crate::explain::plural;
use crate::names::one_line;
use crate::settings::Settings;
use crate::{Team, Totals, text};

/// GitHub's own limit.
pub const MAX_BYTES: usize = 3 << 20;
/// Each team's totals are in every list of builds.
const MAX_TEAMS_WITH_TOTALS: usize = 500;

/// A file in one of the [`PLACES`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CodeOwnersFile {
    pub path: String,
    /// Null for a file of over 3 MiB.
    pub text: Option<String>,
}

impl CodeOwnersFile {
    pub fn new(path: &str, content: &[u8]) -> Self {
        let text = (content.len() <= MAX_BYTES).then(|| String::from_utf8_lossy(&text::decode(content)).into_owned());
        Self { path: path.to_owned(), text }
    }

    pub fn encode(&self) -> Blob {
        Blob::encode(Kind::CodeOwners, self)
    }

    pub fn decode(blob: &Blob) -> Result<Self, DecodeError> {
        blob.decode(Kind::CodeOwners)
    }
}

/// The default is that of a repository with no such file.
#[derive(Default)]
pub struct CodeOwners {
    matcher: Option<Matcher>,
    named: BTreeSet<Team>,
    warning: Option<String>,
}

impl CodeOwners {
    /// Reads the one of `files` that the forge would. If the forge is unknown, the files show which it is likely to be.
    pub fn read(files: &[CodeOwnersFile], dialect: Option<Dialect>) -> Self {
        let dialect = dialect.unwrap_or_else(|| Dialect::guess(files));
        let found = dialect.places().iter().find_map(|place| files.iter().find(|file| file.path == *place));
        let Some(CodeOwnersFile { path, text }) = found else {
            let misplaced =
                |file: &CodeOwnersFile| format!("{} names no teams: {dialect:?} does not look there.", file.path);
            return Self { warning: files.first().map(misplaced), ..Self::default() };
        };
        let unread = |why: &str| Self { warning: Some(format!("{path} names no teams: {why}.")), ..Self::default() };
        let Some(text) = text else { return unread("it is larger than 3 MiB") };
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let Rules { kept, skipped } = match dialect {
            Dialect::GitHub => Rules::read(lines, github::rule),
            Dialect::GitLab => Rules::read(lines, gitlab::reader()),
            Dialect::Gitea => Rules::read(lines, gitea::rule),
        };
        let warning = skipped.first().map(|(line, problem)| {
            let (lines, problem) = (plural(skipped.len() as u64, "line"), one_line(problem, 200));
            format!("Skipped {lines} of {path}, read as {dialect:?} reads it. Line {line}: {problem}.")
        });
        let named = kept.iter().flat_map(|rule| rule.owners.iter().cloned()).collect();
        match Matcher::new(kept) {
            Some(matcher) => Self { matcher: Some(matcher), named, warning },
            None => unread("its patterns are too many or too complex to match together"),
        }
    }

    /// In order of name.
    pub fn teams_of(&self, path: &str) -> Vec<&Team> {
        // A path outside the repository, such as a system header's, is nobody's.
        let is_inside = !path.starts_with('/') && !path.starts_with("../");
        self.matcher.as_ref().filter(|_| is_inside).map(|matcher| matcher.owners(path)).unwrap_or_default()
    }

    pub fn owns(&self, team: &Team, path: &str) -> bool {
        self.teams_of(path).contains(&team)
    }

    /// Its teams, but for those whose `paths` leave it out.
    pub fn teams_counting(&self, settings: &Settings, path: &str) -> Vec<&Team> {
        let mut teams = self.teams_of(path);
        teams.retain(|&team| settings.teams.get(team).is_none_or(|rules| rules.covers(path)));
        teams
    }

    /// What is wrong with the file.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// A file counts for each of its teams. A team with gates has totals even with no measured file, since its gates
    /// must still see a new file that no report has.
    pub fn totals<'a>(
        &self,
        settings: &Settings,
        files: impl IntoIterator<Item = (&'a str, Totals)>,
    ) -> BTreeMap<Team, Totals> {
        if self.named.is_empty() {
            return BTreeMap::new();
        }
        let with_gates = settings.teams.keys().filter(|&team| self.named.contains(team));
        let mut sums: BTreeMap<_, _> = with_gates.map(|team| (team, Totals::default())).collect();
        for (path, totals) in files {
            for team in self.teams_counting(settings, path) {
                *sums.entry(team).or_default() += totals;
            }
        }
        let (gated, mut others): (Vec<_>, Vec<_>) =
            sums.into_iter().partition(|(team, _)| settings.teams.contains_key(*team));
        others.sort_by_key(|(_, totals)| Reverse(totals.lines.total));
        others.truncate(MAX_TEAMS_WITH_TOTALS);
        gated.into_iter().chain(others).map(|(team, totals)| (team.clone(), totals)).collect()
    }
}
