//! Which lines of one file the gates judge, and which they leave out.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::focus::Outlines;
use super::markers::MarkerKind;
use super::survivors::JudgedMutants;
use super::{FindingKind, Fit, syntax};
use crate::compare::{Cause, ComparedFile, Excuse, FileChange, FileCount, LineMap, Presence, Tally, TextChange};
use crate::settings::Settings;
use crate::{Count, FileCoverage, Totals, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineKind {
    NewCovered,
    NewMissed,
    /// A new statement that no report has a record of.
    Unreported,
    Lost,
    /// An unchanged line that still runs, and takes fewer of its branches.
    BranchLost,
    /// An unchanged line that now runs, or takes more of its branches.
    Gained,
    /// A new line on which a mutant survived. It is only among a file's mutants.
    Survived,
}

#[derive(Clone, Debug)]
pub(crate) struct JudgedLine {
    pub number: u32,
    pub kind: LineKind,
    pub excuse: Option<Excuse>,
    pub branches: Count,
    /// It is new and missed, and takes the place of a line that was missed too.
    pub already_untested: bool,
    pub function: Option<String>,
    /// Of the mutants that survived on it.
    pub replacements: Vec<String>,
}

impl JudgedLine {
    pub fn new(number: u32, kind: LineKind) -> Self {
        Self {
            number,
            kind,
            excuse: None,
            branches: Count::default(),
            already_untested: false,
            function: None,
            replacements: Vec::new(),
        }
    }

    pub fn is_new(&self) -> bool {
        matches!(self.kind, LineKind::NewCovered | LineKind::NewMissed | LineKind::Unreported)
    }

    /// What a gate could hold against it.
    pub fn finding(&self) -> Option<FindingKind> {
        match self.kind {
            _ if self.excuse.is_some() => None,
            LineKind::NewCovered => (self.branches.missed() > 0).then_some(FindingKind::BranchMissed),
            LineKind::NewMissed => Some(FindingKind::NewMissed),
            LineKind::Unreported => Some(FindingKind::Unreported),
            LineKind::Lost => Some(FindingKind::Lost),
            LineKind::BranchLost => Some(FindingKind::BranchLost),
            LineKind::Survived => Some(FindingKind::Survived),
            LineKind::Gained => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct JudgedFile {
    pub path: String,
    /// In order.
    pub lines: Vec<JudgedLine>,
    pub mutants: JudgedMutants,
    /// The change may have edited it, and its lines cannot be followed.
    pub is_unknown: bool,
    /// It is a changed source file that no report mentions.
    pub is_unreported: bool,
    /// The base measured it, and it is still in the tree.
    pub left_the_report: bool,
    /// The line of each marker that the change adds, in order.
    pub new_markers: Vec<(u32, MarkerKind)>,
    pub before: Totals,
    pub now: Totals,
    /// What `max_drop` leaves out of each side.
    pub blameless_before: Totals,
    pub blameless_now: Totals,
    /// What the gates on the whole leave out.
    pub flaky_or_absent: Totals,
}

impl JudgedFile {
    pub(super) fn new(compared: &ComparedFile, fit: &Fit, settings: &Settings, outlines: &Outlines) -> Self {
        let (change, nothing) = (&compared.change, FileCoverage::default());
        let [before, now] =
            [&compared.before, &compared.now].map(|side| side.as_ref().map_or(&nothing, |v| &v.coverage));
        let sides = Sides { change, before, present: compared.without_absent_flags.as_ref().unwrap_or(before), now };
        let excuse = excuse_for_whole_file(compared, fit, settings);

        let mut file = Self::of_accounting(change);
        if file.is_unknown {
            if excuse.is_some() {
                (file.is_unknown, file.blameless_before, file.blameless_now) = (false, file.before, file.now);
            }
            return file;
        }
        file.add_branches(&sides);
        let presence = compared.now.as_ref().map(|now| now.presence);
        // A file of a flag that has not come was not taken out of the report, unless it was edited.
        let was_measured = if change.text == TextChange::Unchanged { sides.present } else { before }.has_lines();
        file.left_the_report = was_measured
            && matches!(presence, Some(Presence::Unmeasured | Presence::UnreportedSource))
            && excuse != Some(Excuse::Test);
        let mut spent = compared.moved.left.clone();
        if let Some(excuse) = excuse {
            file.excuse(excuse, |_| true);
        } else {
            if let Some(text) = compared.now.as_ref().and_then(|now| now.text.as_deref()) {
                let length = text::line_count(text);
                file.excuse(Excuse::Foreign, |number| number as usize > length);
            }
            let refinement = syntax::refine(&mut file.lines, compared, settings, outlines);
            file.is_unreported = presence == Some(Presence::UnreportedSource) && !refinement.is_generated;
            file.new_markers = refinement.new_markers;
            spent.extend(refinement.spent);
            spent.extend(file.excuse_others(compared, fit));
        }
        let was_removed = |number| change.diff.now_of(number).is_none() && !spent.contains(&number);
        let removed_misses = before.lines().filter(|line| line.hits == 0 && was_removed(line.number));
        file.cancel_untested(change, &removed_misses.map(|line| line.number).collect::<Vec<_>>());
        file.sum_blameless(&sides);
        file.sum_flaky_or_absent(&sides);
        file
    }

    /// As far as the stored comparison alone can tell.
    pub fn of_accounting(change: &FileChange) -> Self {
        let lines = change.lines.iter().filter_map(|line| {
            let kind = match line.cause {
                Cause::NewCovered => LineKind::NewCovered,
                Cause::NewMissed => LineKind::NewMissed,
                Cause::Lost => LineKind::Lost,
                Cause::Gained => LineKind::Gained,
                _ => return None,
            };
            Some(JudgedLine { excuse: line.excuse, ..JudgedLine::new(line.number, kind) })
        });
        Self {
            path: change.path.clone(),
            lines: lines.collect(),
            is_unknown: change.text == TextChange::Unknown,
            before: change.before,
            now: change.now,
            ..Self::default()
        }
    }

    fn line(&self, number: u32) -> Option<&JudgedLine> {
        self.lines.binary_search_by_key(&number, |line| line.number).ok().map(|at| &self.lines[at])
    }

    fn is_excused(&self, number: u32) -> bool {
        self.line(number).is_some_and(|line| line.excuse.is_some())
    }

    /// An earlier excuse stays.
    fn excuse(&mut self, excuse: Excuse, applies: impl Fn(u32) -> bool) {
        let lines = self.lines.iter_mut().filter(|line| line.excuse.is_none() && applies(line.number));
        lines.for_each(|line| (line.excuse, line.already_untested) = (Some(excuse), false));
    }

    /// Excuses the lines that were there at the true merge base, unless they are known to have been covered better
    /// there. Returns the base's lines that were gone by then.
    fn excuse_others(&mut self, compared: &ComparedFile, fit: &Fit) -> Vec<u32> {
        let (Some(own), Some(now), change) = (fit.own_paths(), &compared.now, &compared.change) else {
            return Vec::new();
        };
        let edits = [change.path.as_str(), change.base_path()].map(|path| own.get(path));
        let start = edits.into_iter().find_map(|text| text?.as_deref());
        let own_diff = match start.zip(now.text.as_deref()) {
            Some((start, now)) => LineMap::between(start, now),
            None if edits == [None, None] => LineMap::default(),
            None => return Vec::new(),
        };
        let merged = fit.merged_coverage(&change.path);
        let fell = |number, old| merged.is_some_and(|merged| now.coverage.covers_less(number, (merged, old)));
        self.excuse(Excuse::Others, |number| own_diff.before_of(number).is_some_and(|old| !fell(number, old)));
        self.new_markers.retain(|(number, _)| own_diff.before_of(*number).is_none());
        let Some(start) = start else { return Vec::new() };
        let Some((before, text)) = compared.before.as_ref().and_then(|old| Some((old, old.text.as_deref()?))) else {
            return Vec::new();
        };
        let their_diff = LineMap::between(text, start);
        before.coverage.lines().map(|line| line.number).filter(|&old| their_diff.now_of(old).is_none()).collect()
    }

    fn add_branches(&mut self, sides: &Sides) {
        let unchanged = sides.now.branching_lines().filter(|&number| self.line(number).is_none());
        let flipped = unchanged.filter_map(|number| {
            let old = sides.change.diff.before_of(number)?;
            let (had, has) = (sides.before.branches_on(old), sides.now.branches_on(number));
            let kind = match has.covered {
                _ if had.total != has.total => return None,
                taken if taken < sides.present.branches_on(old).covered => LineKind::BranchLost,
                taken if taken > had.covered => LineKind::Gained,
                _ => return None,
            };
            Some(JudgedLine::new(number, kind))
        });
        let flipped: Vec<_> = flipped.collect();
        self.lines.extend(flipped);
        self.lines.sort_by_key(|line| line.number);
        self.lines.iter_mut().for_each(|line| line.branches = sides.now.branches_on(line.number));
    }

    /// Each missed line of the base that is gone cancels one new miss: in its own hunk if there is one, else any.
    fn cancel_untested(&mut self, change: &FileChange, removed_misses: &[u32]) {
        let cancel = |lines: &mut [JudgedLine], credit: usize| {
            let is_open = |line: &&mut JudgedLine| {
                matches!(line.finding(), Some(FindingKind::NewMissed | FindingKind::Unreported))
                    && !line.already_untested
            };
            let cancelled: Vec<_> = lines.iter_mut().filter(is_open).take(credit).collect();
            let count = cancelled.len();
            cancelled.into_iter().for_each(|line| line.already_untested = true);
            count
        };
        let mut unspent = removed_misses.len();
        for hunk in change.diff.hunks() {
            let [from, to] =
                [hunk.before.start, hunk.before.end].map(|at| removed_misses.partition_point(|&old| old < at));
            let [first, end] =
                [hunk.now.start, hunk.now.end].map(|at| self.lines.partition_point(|line| line.number < at));
            unspent -= cancel(&mut self.lines[first..end], to - from);
        }
        cancel(&mut self.lines, unspent);
    }

    /// Only a line that both sides measure, and that is not excused, can be blamed for a fall; so can a new one. The
    /// same goes for branches, unless their number changed, which only a change of tools can do, or the base owed some
    /// to a flag that has not come.
    fn sum_blameless(&mut self, &Sides { change, before, present, now }: &Sides) {
        let (mut of_before, mut of_now) = (Totals::default(), Totals::default());
        let keeps_line = |old, new| before.hits(old).is_some() && now.hits(new).is_some() && !self.is_excused(new);
        let keeps_branches = |old, new| {
            let had = before.branches_on(old);
            had.total == now.branches_on(new).total && present.branches_on(old) == had && !self.is_excused(new)
        };
        let old_is_kept =
            |old, keeps: &dyn Fn(u32, u32) -> bool| change.diff.now_of(old).is_some_and(|new| keeps(old, new));
        let new_is_kept = |new, keeps: &dyn Fn(u32, u32) -> bool| match change.diff.before_of(new) {
            Some(old) => keeps(old, new),
            None => !self.is_excused(new),
        };
        of_before.lines =
            Count::of(before.lines().filter(|line| !old_is_kept(line.number, &keeps_line)).map(|line| line.hits));
        of_now.lines =
            Count::of(now.lines().filter(|line| !new_is_kept(line.number, &keeps_line)).map(|line| line.hits));
        of_before.branches = before
            .branching_lines()
            .filter(|&old| !old_is_kept(old, &keeps_branches))
            .map(|old| before.branches_on(old))
            .sum();
        of_now.branches = now
            .branching_lines()
            .filter(|&new| !new_is_kept(new, &keeps_branches))
            .map(|new| now.branches_on(new))
            .sum();
        (self.blameless_before, self.blameless_now) = (of_before, of_now);
    }

    fn sum_flaky_or_absent(&mut self, sides: &Sides) {
        let excused = self.lines.iter().filter(|line| matches!(line.excuse, Some(Excuse::Flaky | Excuse::Absent)));
        let mut sum: Totals =
            excused.map(|line| Totals { lines: Count::new(0, 1), branches: line.branches, ..Totals::default() }).sum();
        for number in sides.now.branching_lines().filter(|&number| !self.is_excused(number)) {
            let Some(old) = sides.change.diff.before_of(number) else { continue };
            let owed = (sides.before.branches_on(old) - sides.present.branches_on(old)).covered;
            sum.branches.total += owed.min(sides.now.branches_on(number).missed());
        }
        let ran = |file: &'_ FileCoverage| {
            file.functions().filter(|function| function.hits > 0).map(|f| f.symbol.to_owned()).collect::<HashSet<_>>()
        };
        if !std::ptr::eq(sides.before, sides.present) {
            let owed = &ran(sides.before) - &ran(sides.present);
            sum.functions.total =
                sides.now.functions().filter(|f| f.hits == 0 && owed.contains(f.symbol)).count() as u64;
        }
        self.flaky_or_absent = sum;
    }
}

fn excuse_for_whole_file(
    ComparedFile { change, now, .. }: &ComparedFile,
    fit: &Fit,
    settings: &Settings,
) -> Option<Excuse> {
    let is_own =
        |path: &str| fit.own_paths().is_none_or(|own| own.contains_key(path)) || fit.merged_coverage(path).is_some();
    if now.as_ref().is_some_and(|now| now.presence == Presence::Foreign) {
        Some(Excuse::Foreign)
    } else if settings.is_test(&change.path) {
        Some(Excuse::Test)
    } else {
        (!is_own(&change.path) && !is_own(change.base_path())).then_some(Excuse::Others)
    }
}

struct Sides<'a> {
    change: &'a FileChange,
    before: &'a FileCoverage,
    /// `before`, without the flags that have not come.
    present: &'a FileCoverage,
    now: &'a FileCoverage,
}

/// The new and lost lines that the gates judge, in the files whose text is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Judged {
    pub patch: Count,
    /// Those on the new lines.
    pub branches: Count,
    pub lost: u64,
    /// How many files have a new line, a lost line, and unknown text.
    pub patch_files: u64,
    pub lost_files: u64,
    pub unknown_files: u64,
}

impl Judged {
    pub(crate) fn of<'a>(files: impl IntoIterator<Item = &'a JudgedFile>) -> Self {
        let (mut judged, mut new, mut lost) = (Self::default(), FileCount::default(), FileCount::default());
        for file in files {
            let counted = || file.lines.iter().filter(|line| line.excuse.is_none());
            let patch = Count::of(
                counted().filter(|line| line.is_new()).map(|line| (line.kind == LineKind::NewCovered).into()),
            );
            judged.patch += patch;
            judged.branches += counted().filter(|line| line.is_new()).map(|line| line.branches).sum();
            judged.unknown_files += u64::from(file.is_unknown);
            new.add_file(patch.total);
            lost.add_file(counted().filter(|line| line.kind == LineKind::Lost).count() as u64);
        }
        Self { lost: lost.lines, patch_files: new.files, lost_files: lost.files, ..judged }
    }

    /// What Coverline 0.1.0 judged, which knew three excuses.
    pub(crate) fn of_tally(tally: &Tally) -> Self {
        Self {
            patch: Count::new(
                tally.cause(Cause::NewCovered),
                tally.new.lines.saturating_sub(tally.excuse(Excuse::Moved)),
            ),
            branches: Count::default(),
            lost: tally.lost.lines.saturating_sub(tally.excuse(Excuse::Flaky) + tally.excuse(Excuse::Absent)),
            patch_files: tally.new.files,
            lost_files: tally.lost.files,
            unknown_files: tally.unknown_files,
        }
    }

    /// `None` if a changed file's text is unknown.
    pub fn known_patch(&self) -> Option<Count> {
        (self.unknown_files == 0).then_some(self.patch)
    }
}
