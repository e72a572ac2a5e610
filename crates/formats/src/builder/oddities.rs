//! What was wrong with a report but did not stop it from being read.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    Count,
    LineNumber,
    NoPath,
    LongPath,
    InlineScript,
    NoLines,
    EmptyListing,
    NoDebugInformation,
    UnknownEntry,
}

impl Oddity {
    fn description(self) -> &'static str {
        match self {
            Self::Count => {
                "Counts that are negative, fractional, too large or no number were set to the nearest valid one"
            }
            Self::LineNumber => "Records without a valid line number were skipped",
            Self::NoPath => "Files without a path were skipped",
            Self::LongPath => "Files whose path is longer than `limits.path_bytes` were skipped",
            Self::InlineScript => "Scripts that have a `data:` address instead of a path were skipped",
            Self::NoLines => "Files that have totals but no record of their lines were skipped",
            Self::EmptyListing => {
                "Files with a heading and no lines were skipped; the tool did not find their source, or was stopped"
            }
            Self::NoDebugInformation => "Methods that were compiled without debug information were skipped",
            Self::UnknownEntry => "Entries that do not describe a file's coverage were skipped",
        }
    }
}

#[derive(Default)]
struct Sightings {
    count: u64,
    first_file: Option<String>,
}

/// Gives one warning for each kind, however often it is seen.
#[derive(Default)]
pub struct Oddities(BTreeMap<Oddity, Sightings>);

impl Oddities {
    #[cold]
    pub fn note(&mut self, oddity: Oddity) {
        self.0.entry(oddity).or_default().count += 1;
    }

    /// For what concerns a whole file.
    #[cold]
    pub fn note_in(&mut self, oddity: Oddity, path: &str) {
        let seen = self.0.entry(oddity).or_default();
        seen.count += 1;
        seen.first_file.get_or_insert_with(|| path.chars().filter(|c| !c.is_control()).take(100).collect());
    }

    /// Names the file of the records that came before.
    pub fn end_file(&mut self, path: &str) {
        for (_, seen) in self.0.iter_mut().filter(|(oddity, _)| **oddity != Oddity::NoPath) {
            seen.first_file.get_or_insert_with(|| path.to_owned());
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let describe = |(oddity, seen): (&Oddity, &Sightings)| {
            let place = seen.first_file.as_ref().map(|path| format!(", first in {path}")).unwrap_or_default();
            format!("{} ({} in all{place}).", oddity.description(), seen.count)
        };
        self.0.iter().map(describe).collect()
    }
}
