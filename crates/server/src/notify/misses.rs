//! The lines that a change leaves untested, file by file.

use std::cmp::Reverse;

use coverline_core::compare::{Cause, Details, FileChange, LineChange};

/// Lines in a row that are missed for one cause: new, or lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub cause: Cause,
    pub first: u32,
    pub last: u32,
}

/// Excused lines are not the change's doing.
pub fn lines(file: &FileChange) -> impl Iterator<Item = &LineChange> {
    file.lines.iter().filter(|line| matches!(line.cause, Cause::NewMissed | Cause::Lost) && line.excuse.is_none())
}

pub fn worst_first(details: &Details) -> Vec<&FileChange> {
    let mut files: Vec<_> = details.files.iter().filter(|file| lines(file).next().is_some()).collect();
    files.sort_by_cached_key(|file| Reverse(lines(file).count()));
    files
}

/// `lines` are in order.
pub fn stretches(lines: impl IntoIterator<Item = (u32, Cause)>) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for (number, cause) in lines {
        match stretches.last_mut() {
            Some(open) if open.cause == cause && open.last + 1 == number => open.last = number,
            _ => stretches.push(Stretch { cause, first: number, last: number }),
        }
    }
    stretches
}
