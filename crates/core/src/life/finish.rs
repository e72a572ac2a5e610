//! Which run a finish call means. A wrong guess would give a verdict from half the jobs, so there is no guessing.

use crate::{BuildId, Label};

/// A run that a finish call might mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "sql", derive(sqlx::FromRow))]
pub struct FinishTarget {
    pub build_id: BuildId,
    pub number: Option<Label>,
    pub is_open: bool,
}

/// `runs` are those of the call's commit if it sent one, and otherwise the repository's, newest first.
pub fn run_to_finish<'a>(
    runs: &'a [FinishTarget],
    number: Option<&Label>,
    by_commit: bool,
) -> Option<&'a FinishTarget> {
    let only = |wanted: &dyn Fn(&FinishTarget) -> bool| {
        let mut found = runs.iter().filter(|run| wanted(run));
        found.next().filter(|_| found.next().is_none())
    };
    match number {
        Some(number) => {
            let numbered = runs.iter().find(|run| run.number.as_ref() == Some(number));
            // Some clients number their finish call but not their jobs.
            numbered.or_else(|| only(&|run| by_commit && run.number.is_none()))
        }
        None if runs.iter().any(|run| run.is_open) => only(&|run| run.is_open),
        // The call is a repeat, or the jobs were not parallel.
        None => runs.first().filter(|_| by_commit),
    }
}
