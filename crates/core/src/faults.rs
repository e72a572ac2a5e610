//! What a waiver lets through, in a form that stays the same when a merge moves the lines.

use std::collections::{BTreeSet, HashMap};

use crate::blob::Address;
use crate::compare::FileChange;
use crate::gates::{Check, CheckState};
use crate::judge::Finding;
use crate::text;

/// A hash for each check that did not pass, and for each line of a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(pub BTreeSet<i64>);

impl Faults {
    pub fn of_checks(checks: &[Check]) -> Self {
        let against =
            checks.iter().filter(|check| check.decides(CheckState::Failed) || check.decides(CheckState::Error));
        Self(against.map(|check| hash(&format!("{} {:?}", check.name, check.state))).collect())
    }

    /// `findings` are all those of one file. A line is known by its text or, if that is unknown, by its number.
    pub fn add_file(&mut self, findings: &[Finding], text: Option<&[u8]>) {
        let lines: Vec<_> = text.map(|text| text::lines(text).collect()).unwrap_or_default();
        let mut repeats: HashMap<i64, i64> = HashMap::new();
        for finding in findings {
            for number in finding.first..=finding.last {
                let line = lines.get((number as usize).wrapping_sub(1));
                let line = line.map_or_else(|| number.to_string(), |line| hex::encode(line.trim_ascii()));
                let fault = hash(&format!("{:?} {line} {}", finding.kind, finding.path));
                // A second copy of a waived line is another fault.
                let count = repeats.entry(fault).or_default();
                self.0.insert(fault.wrapping_add(*count));
                *count += 1;
            }
        }
    }

    /// Tells one change from another where neither has a finding. `text` is the file's after the change.
    pub fn add_edit(&mut self, change: &FileChange, text: Option<&[u8]>) {
        let lines: Vec<_> = text.map(|text| text::lines(text).collect()).unwrap_or_default();
        let is_new = |(number, _): &(u32, _)| change.diff.before_of(*number).is_none();
        let added: Vec<&[u8]> = (1..).zip(lines).filter(is_new).map(|(_, line)| line.trim_ascii()).collect();
        self.0.insert(hash(&format!("edit {} {}", Address::of(&added.join(&b'\n')), change.path)));
    }

    /// The same for a change that edits no measured file.
    pub fn add_no_edit(&mut self) {
        self.0.insert(hash("no edit"));
    }

    pub fn are_among(&self, waived: &Self) -> bool {
        self.0.is_subset(&waived.0)
    }
}

fn hash(text: &str) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = Address::of(text.as_bytes()).0;
    i64::from_le_bytes([a, b, c, d, e, f, g, h])
}
