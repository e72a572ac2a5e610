//! Which of a file's mutants are on its judged new lines, and which of those no test noticed.

use std::collections::BTreeMap;

use super::focus::Outlines;
use super::{JudgedFile, JudgedLine, LineKind};
use crate::compare::{ComparedFile, Excuse, LineMap};
use crate::mutants::{Mutant, MutantOutcome, Mutants};
use crate::outline::{Focus, LineSet};

/// The most that one line's finding lists.
const MAX_REPLACEMENTS: usize = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct JudgedMutants {
    /// The outcome of each mutant on a judged new line.
    pub outcomes: Vec<MutantOutcome>,
    /// The lines on which any survived, in order.
    pub survivors: Vec<JudgedLine>,
    /// Some survived in the file, and with its text unknown they may be on new lines.
    pub is_in_doubt: bool,
}

impl JudgedMutants {
    pub(super) fn new(file: &JudgedFile, compared: &ComparedFile, mutants: &Mutants, outlines: &Outlines) -> Self {
        let Some(mutants) = mutants.files.get(&file.path) else { return Self::default() };
        let is_in_doubt = file.is_unknown && mutants.values().any(|outcome| *outcome == MutantOutcome::Survived);
        let new_lines = NewLines::of(file, &compared.change.diff);
        let (mut outcomes, mut survivors) = (Vec::new(), BTreeMap::new());
        for (mutant, &outcome) in mutants {
            let Some(number) = new_lines.place_of(mutant) else { continue };
            outcomes.push(outcome);
            if outcome == MutantOutcome::Survived {
                let line = survivors.entry(number).or_insert_with(|| JudgedLine::new(number, LineKind::Survived));
                let has_room = line.replacements.len() < MAX_REPLACEMENTS;
                line.replacements.extend(has_room.then(|| mutant.replacement.as_str().to_owned()));
            }
        }
        if !survivors.is_empty() {
            let functions = survivors.keys().copied().collect();
            let focus = Focus::Part { statements: LineSet::default(), functions };
            let outline = outlines.of(compared.now.as_ref(), &focus).unwrap_or_default();
            survivors.values_mut().for_each(|line| line.function = outline.function_at(line.number).map(str::to_owned));
        }
        Self { outcomes, survivors: survivors.into_values().collect(), is_in_doubt }
    }
}

struct NewLines<'a> {
    /// Those that are judged and those that are excused, each in order.
    judged: Vec<u32>,
    excused: Vec<u32>,
    diff: &'a LineMap,
}

impl<'a> NewLines<'a> {
    fn of(file: &JudgedFile, diff: &'a LineMap) -> Self {
        let numbers = |is_excused: bool| {
            let code = file.lines.iter().filter(|line| line.is_new() && line.excuse != Some(Excuse::NotCode));
            code.filter(|line| line.excuse.is_some() == is_excused).map(|line| line.number).collect()
        };
        Self { judged: numbers(false), excused: numbers(true), diff }
    }

    /// The first judged new line of the code that it replaces. Most reports list only a statement's first line, so a new
    /// line that is in none goes with the nearest above it in its hunk.
    fn place_of(&self, &Mutant { first, last, .. }: &Mutant) -> Option<u32> {
        let (above, from) = self.judged.split_at(self.judged.partition_point(|&line| line < first));
        if let Some(&line) = from.first().filter(|&&line| line <= last) {
            return Some(line);
        }
        let hunks = self.diff.hunks();
        let hunk = hunks[..hunks.partition_point(|hunk| hunk.now.start <= first)].last()?;
        let statement = *above.last()?;
        let excused_above = self.excused[..self.excused.partition_point(|&line| line <= first)].last();
        (hunk.now.contains(&first) && hunk.now.contains(&statement) && excused_above < Some(&statement))
            .then_some(first)
    }
}
