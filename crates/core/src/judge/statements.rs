//! Following statements from the base's text to this build's, as the diff follows lines.

use std::collections::HashMap;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::compare::LineMap;
use crate::outline::{Outline, Statement};

/// What a statement of this build was in the base, as an index into that outline's statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The diff touches none of its lines.
    Untouched,
    /// It differs only in layout.
    Reformatted(usize),
    /// It starts on the same line, and its code differs.
    Edited(usize),
    New,
}

/// Whether any statement could be [`Origin::Reformatted`] or [`Origin::Edited`]. If none could, the base's text need not
/// be parsed.
pub(super) fn may_have_edits(now: &Outline, diff: &LineMap) -> bool {
    let is_split = |statement: &Statement| {
        let kept = statement.lines.iter().filter(|&&line| diff.before_of(line).is_some()).count();
        0 < kept && kept < statement.lines.len()
    };
    diff.hunks().iter().any(|hunk| !hunk.before.is_empty()) || now.statements.iter().any(is_split)
}

/// One for each statement of `now`.
pub(super) fn origins(before: &Outline, now: &Outline, diff: &LineMap) -> Vec<Origin> {
    let mut by_start: HashMap<u32, Vec<usize>> = HashMap::new();
    for (at, statement) in before.statements.iter().enumerate().rev() {
        by_start.entry(statement.span.first).or_default().push(at);
    }
    let mut is_settled = vec![false; before.statements.len()];
    let mut origin_of = |statement: &Statement| {
        let is_touched = statement.lines.iter().any(|&line| diff.before_of(line).is_none());
        match diff.before_of(statement.span.first).and_then(|line| by_start.get_mut(&line)?.pop()) {
            Some(old) if before.statements[old].fingerprint == statement.fingerprint => {
                is_settled[old] = true;
                if is_touched { Origin::Reformatted(old) } else { Origin::Untouched }
            }
            Some(old) if is_touched || has_removed_line(&before.statements[old], diff) => Origin::Edited(old),
            _ if is_touched => Origin::New,
            _ => Origin::Untouched,
        }
    };
    let mut origins: Vec<_> = now.statements.iter().map(&mut origin_of).collect();

    // The rest are matched in order. Only those that the diff touches take part, so that a copy is never its original.
    let old: Vec<_> =
        (0..is_settled.len()).filter(|&at| !is_settled[at] && has_removed_line(&before.statements[at], diff)).collect();
    let new: Vec<_> = (0..origins.len()).filter(|&at| matches!(origins[at], Origin::Edited(_) | Origin::New)).collect();
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|&at| identity(before, at)));
    input.update_after(new.iter().map(|&at| identity(now, at)));
    let aligned = Diff::compute(Algorithm::Myers, &input);
    let kept_old = (0..).zip(old).filter(|(place, _)| !aligned.is_removed(*place));
    let kept_new = (0..).zip(new).filter(|(place, _)| !aligned.is_added(*place));
    kept_old.zip(kept_new).for_each(|((_, old), (_, new))| origins[new] = Origin::Reformatted(old));
    origins
}

fn has_removed_line(old: &Statement, diff: &LineMap) -> bool {
    old.lines.iter().any(|&line| diff.now_of(line).is_none())
}

fn identity(outline: &Outline, at: usize) -> (Option<&str>, u64) {
    let statement = &outline.statements[at];
    (outline.function_of(statement), statement.fingerprint)
}
