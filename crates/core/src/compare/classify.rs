//! The cause of each line that differs.

use std::collections::HashSet;

use super::moved::{MovedMisses, moved_misses};
use super::pairing::{Pair, Pairing, Presence, Version};
use super::{Cause, Excuse, FileChange, Flips, LineChange, LineMap, TextChange};
use crate::{Count, FileCoverage, Report, parallel, text};

/// What the base's history and jobs can excuse.
#[derive(Clone, Copy, Debug)]
pub struct Excuses<'a> {
    pub flips: &'a Flips,
    /// If some of the base's flags have not come: the base's report without them.
    pub without_absent_flags: Option<&'a Report>,
}

/// A file whose lines can now be followed from one side to the other.
pub(super) struct Followed {
    pub before: Option<Version>,
    pub now: Option<Version>,
    pub text: TextChange,
    pub diff: LineMap,
}

/// A file that differs, with what it was worked out from.
#[derive(Debug)]
pub struct ComparedFile {
    pub change: FileChange,
    pub before: Option<Version>,
    pub now: Option<Version>,
    /// The base's coverage without its absent flags, if any are absent.
    pub without_absent_flags: Option<FileCoverage>,
    pub(crate) moved: MovedMisses,
}

impl Pairing {
    /// The files that differ, in order of path. A text of more than `max_diff_lines` lines counts as unknown.
    pub fn compare(mut self, excuses: Excuses, max_diff_lines: usize) -> Vec<ComparedFile> {
        for version in self.wanted_texts() {
            version.text.take_if(|text| text.len() > max_diff_lines && text::lines(text).nth(max_diff_lines).is_some());
        }
        self.pair_similar_files();
        let is_own = |version: &&Version| version.presence == Presence::Measured;
        let own_deleted = || self.deleted.iter().filter(is_own);
        let (any_deleted, unread_deleted) = (own_deleted().count() > 0, own_deleted().any(|gone| gone.text.is_none()));
        let added = self.added.into_iter().map(|now| {
            let may_be_a_rename = is_own(&&now) && (unread_deleted || (any_deleted && now.text.is_none()));
            Followed::alone(None, Some(now), if may_be_a_rename { TextChange::Unknown } else { TextChange::Added })
        });
        let deleted = self.deleted.into_iter().map(|before| Followed::alone(Some(before), None, TextChange::Deleted));
        let followed = parallel::map(&self.pairs, Pair::follow).into_iter().zip(self.pairs);
        let paired = followed.map(|((text, diff), Pair { before, now, .. })| Followed {
            before: Some(before),
            now: Some(now),
            text,
            diff,
        });
        let files: Vec<_> = paired.chain(added).chain(deleted).collect();
        let files: Vec<_> = moved_misses(&files).into_iter().zip(files).collect();
        let classified = parallel::map(&files, |(moved, file)| file.classify(moved, excuses)).into_iter().zip(files);
        let compared = classified.filter_map(|(classified, (moved, Followed { before, now, .. }))| {
            classified.map(|(change, without_absent_flags)| ComparedFile {
                change,
                before,
                now,
                without_absent_flags,
                moved,
            })
        });
        let mut changes: Vec<_> = compared.collect();
        changes.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        changes
    }
}

impl Pair {
    fn follow(&self) -> (TextChange, LineMap) {
        let Self { before, now, same_text } = self;
        match (&before.text, &now.text) {
            _ if *same_text => (TextChange::Unchanged, LineMap::default()),
            (Some(old), Some(new)) => match LineMap::between(old, new) {
                diff if diff.hunks().is_empty() => (TextChange::Unchanged, diff),
                diff => (TextChange::Edited, diff),
            },
            _ if before.has_text_of(now) || now.has_text_of(before) => (TextChange::Unchanged, LineMap::default()),
            // With nothing measured now there is no patch to find, so the file has simply left the report.
            _ if now.coverage.is_empty() => (TextChange::Edited, LineMap::default()),
            // No change of this repository's can have edited it.
            _ if now.presence == Presence::Foreign => (TextChange::Unchanged, LineMap::default()),
            _ => (TextChange::Unknown, LineMap::default()),
        }
    }
}

impl Followed {
    fn alone(before: Option<Version>, now: Option<Version>, text: TextChange) -> Self {
        let diff = if text == TextChange::Unknown { LineMap::default() } else { LineMap::disjoint() };
        Self { before, now, text, diff }
    }

    /// Also gives [`ComparedFile::without_absent_flags`]. `None` if the file does not differ after all.
    fn classify(&self, moved: &MovedMisses, excuses: Excuses) -> Option<(FileChange, Option<FileCoverage>)> {
        let nothing = FileCoverage::default();
        let [before, now] = [&self.before, &self.now].map(|version| version.as_ref().map_or(&nothing, |v| &v.coverage));
        let path = &self.now.as_ref().or(self.before.as_ref())?.path;
        let base_path = self.before.as_ref().map_or(path, |version| &version.path);
        let mut change = FileChange {
            renamed_from: (base_path != path).then(|| base_path.clone()),
            text: self.text,
            base_text: self.before.as_ref().and_then(|version| version.digest),
            diff: self.diff.clone(),
            before: before.totals(),
            ..FileChange::unchanged(path, now.totals())
        };
        let present = excuses.without_absent_flags.map(|report| report.files.get(base_path).unwrap_or(&nothing));
        if self.text != TextChange::Unknown {
            let excuse_loss = |old: u32| match present {
                Some(present) if present.hits(old).unwrap_or(0) == 0 => Some(Excuse::Absent),
                _ => excuses.flips.is_flaky(base_path, old).then_some(Excuse::Flaky),
            };
            change.find_causes(before, now, &moved.arrived, excuse_loss);
        }
        change.uncovered_functions = uncovered_functions(present.unwrap_or(before), now);
        let is_quiet = (self.text, &change.renamed_from, change.before) == (TextChange::Unchanged, &None, change.now)
            && change.lines.is_empty()
            && change.uncovered_functions.is_empty()
            && now.branching_lines().all(|line| before.branches_on(line) == now.branches_on(line));
        (!is_quiet).then(|| (change, present.cloned()))
    }
}

impl FileChange {
    fn find_causes(
        &mut self,
        before: &FileCoverage,
        now: &FileCoverage,
        moved: &HashSet<u32>,
        excuse_loss: impl Fn(u32) -> Option<Excuse>,
    ) {
        for line in now.lines() {
            let old = self.diff.before_of(line.number);
            let (cause, excuse) = match (old.map(|old| (old, before.hits(old))), line.hits) {
                (None, 0) => (Cause::NewMissed, moved.contains(&line.number).then_some(Excuse::Moved)),
                (None, _) => (Cause::NewCovered, None),
                (Some((_, None)), 0) => (Cause::NewlyMeasuredMissed, None),
                (Some((_, None)), _) => (Cause::NewlyMeasuredCovered, None),
                (Some((old, Some(1..))), 0) => (Cause::Lost, excuse_loss(old)),
                (Some((_, Some(0))), 1..) => (Cause::Gained, None),
                (Some(_), _) => continue,
            };
            self.lines.push(LineChange { number: line.number, cause, excuse });
        }
        for line in before.lines() {
            match self.diff.now_of(line.number) {
                Some(number) if now.hits(number).is_some() => {}
                Some(number) => {
                    let cause = if line.hits > 0 { Cause::UnmeasuredCovered } else { Cause::UnmeasuredMissed };
                    self.lines.push(LineChange { number, cause, excuse: None });
                }
                None => self.deleted += Count::of([line.hits]),
            }
        }
        self.lines.sort_by_key(|line| line.number);
    }
}

fn uncovered_functions(before: &FileCoverage, now: &FileCoverage) -> Vec<(String, u32)> {
    let ran: HashSet<_> = before.functions().filter(|function| function.hits > 0).map(|f| f.key()).collect();
    let stopped = now.functions().filter(|function| function.hits == 0 && ran.contains(&function.key()));
    stopped.map(|function| (function.symbol.to_string(), function.line)).collect()
}
