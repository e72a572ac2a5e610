//! The faults that a mutation tool put into the code one at a time, and whether a test noticed each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::blob::{Address, Blob, DecodeError, Kind};
use crate::names::Phrase;

/// The most mutants in one job.
pub const MAX_MUTANTS: usize = 500_000;

/// Two jobs that made the same mutant describe it alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mutant {
    /// The lines of the code that was replaced.
    pub first: u32,
    pub last: u32,
    /// Tells it from its likes on the same line: a column, or the index of an instruction.
    pub offset: u32,
    /// The code that took the original's place or, from a tool that changes bytecode, what it did.
    pub replacement: Phrase,
}

/// In order of precedence, where several jobs tried one mutant. The order is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MutantOutcome {
    /// It did not compile, or the tool left it out.
    Untried,
    /// No test runs its code, so the tool did not try it.
    Unreached,
    Survived,
    /// A test failed or hung.
    Killed,
}

/// By path. A report with no mutants is still a report: its tool found nothing to change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutants {
    pub files: BTreeMap<String, BTreeMap<Mutant, MutantOutcome>>,
}

impl Mutants {
    pub fn add(&mut self, path: String, mutants: impl IntoIterator<Item = (Mutant, MutantOutcome)>) {
        let file = self.files.entry(path).or_default();
        for (mutant, outcome) in mutants {
            let known = file.entry(mutant).or_insert(outcome);
            *known = outcome.max(*known);
        }
    }

    /// A mutant that either's tests killed is killed.
    pub fn merge(&mut self, other: Self) {
        other.files.into_iter().for_each(|(path, mutants)| self.add(path, mutants));
    }

    pub fn count(&self) -> usize {
        self.files.values().map(BTreeMap::len).sum()
    }

    /// For a server that is to see no source. A digest takes the place of each replacement, so mutants stay apart.
    pub fn without_code(self) -> Self {
        let hide = |(mutant, outcome): (Mutant, MutantOutcome)| {
            let [a, b, ..] = Address::of(mutant.replacement.as_str().as_bytes()).0;
            (Mutant { replacement: Phrase::new(&format!("code not sent ({a:02x}{b:02x})")), ..mutant }, outcome)
        };
        let files = self.files.into_iter().map(|(path, mutants)| (path, mutants.into_iter().map(hide).collect()));
        Self { files: files.collect() }
    }

    pub fn encode(&self) -> Vec<Blob> {
        vec![Blob::encode(Kind::Mutants, self)]
    }

    pub fn decode(blobs: &[Blob]) -> Result<Self, DecodeError> {
        let [blob] = blobs else { return Err(DecodeError::Kind(Kind::Mutants)) };
        let mutants: Self = blob.decode(Kind::Mutants)?;
        if mutants.count().max(mutants.files.len()) > MAX_MUTANTS {
            return Err(DecodeError::damaged(format_args!("it has more than {MAX_MUTANTS} mutants")));
        }
        Ok(mutants)
    }
}
