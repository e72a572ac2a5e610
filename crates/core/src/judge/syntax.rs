//! Correcting a file's lines by what its outline shows.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::focus::{self, Outlines};
use super::markers::{self, MarkerKind, Markers};
use super::statements::{self, Origin};
use super::{JudgedLine, LineKind};
use crate::FileCoverage;
use crate::compare::{ComparedFile, Excuse, LineMap, Presence, TextChange};
use crate::outline::{Focus, LineSet, Outline, RegionKind, Role, Statement};
use crate::settings::Settings;

/// What an outline says of a file, besides its lines.
#[derive(Default)]
pub(super) struct Refinement {
    /// The base's removed lines that were no untested code, or that an excuse has used.
    pub spent: HashSet<u32>,
    /// The line of each marker that the change adds.
    pub new_markers: Vec<(u32, MarkerKind)>,
    pub is_generated: bool,
}

/// Excuses some of `lines`, adds to them and names their functions. They stay in order.
pub(super) fn refine(
    lines: &mut Vec<JudgedLine>,
    file: &ComparedFile,
    settings: &Settings,
    outlines: &Outlines,
) -> Refinement {
    let is_edited = matches!(file.change.text, TextChange::Added | TextChange::Edited);
    let is_needed = is_edited || lines.iter().any(|line| line.finding().is_some());
    let Some(version) = file.now.as_ref().filter(|_| is_needed) else { return Refinement::default() };
    let (diff, nothing) = (&file.change.diff, FileCoverage::default());
    let old_coverage = file.before.as_ref().map_or(&nothing, |before| &before.coverage);
    let may_be_stale =
        has_earlier_lines(&version.coverage, old_coverage, diff) && settings.may_be_source(&version.path);
    let focus = if may_be_stale { Focus::Whole } else { focus::now(version, diff, lines) };
    let Some(outline) = outlines.of(Some(version), &focus) else { return Refinement::default() };
    let is_stale = may_be_stale && has_shifted_code(old_coverage, diff, &outline);
    let old_outline = |focus| outlines.of(file.before.as_ref(), &focus).unwrap_or_default();
    let compared_outline = statements::may_have_edits(&outline, diff).then(|| old_outline(focus::before(diff)));
    let compared_outline = &compared_outline.unwrap_or_default();
    let edit = Edit {
        before: Measured::new(compared_outline, old_coverage, settings),
        now: Measured::new(&outline, &version.coverage, settings),
        origins: statements::origins(compared_outline, &outline, diff),
        diff,
    };

    // A stale report's hits on new lines are those of other lines.
    lines.retain(|line| !(is_stale && line.kind == LineKind::NewCovered));
    let mut by_number: BTreeMap<_, _> = lines.drain(..).map(|line| (line.number, line)).collect();
    let mut spent = edit.spent_lines();
    edit.excuse_reformatted(&mut by_number);
    if !is_stale {
        edit.add_continued(&mut by_number, &mut spent);
    }
    let is_generated = settings.sources.is_none() && markers::is_generated(&outline);
    let unreported = match version.presence {
        _ if is_generated => Vec::new(),
        Presence::UnreportedSource => edit.unreported(|_| true),
        Presence::Measured if is_stale => edit.unreported(|_| true),
        Presence::Measured if settings.may_be_source(&version.path) => {
            edit.in_stale_functions(|| old_outline(Focus::Whole))
        }
        _ => Vec::new(),
    };
    for number in unreported {
        let excuse = file.moved.arrived.contains(&number).then_some(Excuse::Moved);
        by_number.entry(number).or_insert(JudgedLine { excuse, ..JudgedLine::new(number, LineKind::Unreported) });
    }
    lines.extend(by_number.into_values());
    for line in lines {
        line.excuse = line.excuse.or_else(|| edit.now.excuse(line.number));
        line.function = line.finding().and_then(|_| outline.function_at(line.number)).map(str::to_owned);
    }
    Refinement { spent, new_markers: edit.new_markers(), is_generated }
}

/// Whether the report has exactly the base's lines, although the change has moved some of them away.
fn has_earlier_lines(now: &FileCoverage, before: &FileCoverage, diff: &LineMap) -> bool {
    let numbers = || before.lines().map(|line| line.number);
    !diff.hunks().is_empty()
        && numbers().eq(now.lines().map(|line| line.number))
        && numbers().filter_map(|old| diff.now_of(old)).any(|moved| now.hits(moved).is_none())
}

/// Whether a recorded line of code has a new number. A shifted brace alone proves nothing: tools count a function's last
/// one only until a `return` takes its place.
fn has_shifted_code(before: &FileCoverage, diff: &LineMap, now: &Outline) -> bool {
    before.lines().any(|old| diff.now_of(old.number).is_some_and(|line| line != old.number && now.has_code(line)))
}

/// One side's outline, with its coverage.
struct Measured<'a> {
    outline: &'a Outline,
    coverage: &'a FileCoverage,
    markers: Markers<'a>,
    exempt: LineSet,
    tests: LineSet,
}

impl<'a> Measured<'a> {
    fn new(outline: &'a Outline, coverage: &'a FileCoverage, settings: &Settings) -> Self {
        let markers = Markers::of(outline);
        let tests = if settings.has_inline_tests() { regions(outline, RegionKind::Test) } else { LineSet::default() };
        Self { outline, coverage, exempt: markers.lines(MarkerKind::Exempt), markers, tests }
    }

    fn excuse(&self, line: u32) -> Option<Excuse> {
        if self.tests.contains(line) {
            Some(Excuse::Test)
        } else if !self.outline.has_code(line) {
            Some(Excuse::NotCode)
        } else {
            self.exempt.contains(line).then_some(Excuse::Exempt)
        }
    }

    /// For each line, the statements that have code on it, outermost first.
    fn owners(&self) -> HashMap<u32, Vec<usize>> {
        let mut owners: HashMap<_, Vec<_>> = HashMap::new();
        for (at, statement) in self.outline.statements.iter().enumerate() {
            statement.lines.iter().for_each(|&line| owners.entry(line).or_default().push(at));
        }
        owners
    }

    /// The statement's last relevant line up to `line`, or else its first, and whether that ran.
    fn record_near(&self, statement: &Statement, line: u32) -> Option<(u32, bool)> {
        let mut records = statement.lines.iter().filter_map(|&own| Some((own, self.coverage.hits(own)? > 0)));
        records.clone().rfind(|(own, _)| *own <= line).or_else(|| records.next())
    }
}

fn regions(outline: &Outline, kind: RegionKind) -> LineSet {
    outline.regions.iter().filter(|region| region.kind == kind).map(|region| region.span).collect()
}

struct Edit<'a> {
    /// Its outline is empty if the text does not parse, or the change only adds whole statements.
    before: Measured<'a>,
    now: Measured<'a>,
    origins: Vec<Origin>,
    diff: &'a LineMap,
}

impl Edit<'_> {
    fn is_new(&self, line: u32) -> bool {
        self.diff.before_of(line).is_none()
    }

    fn statements(&self) -> impl Iterator<Item = (&Statement, Origin)> {
        self.now.outline.statements.iter().zip(self.origins.iter().copied())
    }

    fn spent_lines(&self) -> HashSet<u32> {
        let survivor = |origin: &Origin| if let Origin::Reformatted(old) = origin { Some(*old) } else { None };
        let survivors: HashSet<_> = self.origins.iter().filter_map(survivor).collect();
        let owners = self.before.owners();
        let is_spent = |line: &u32| {
            self.before.excuse(*line).is_some()
                || owners.get(line).is_some_and(|owners| owners.iter().all(|old| survivors.contains(old)))
        };
        let removed = (1..=self.before.outline.code.len() as u32).filter(|&line| self.diff.now_of(line).is_none());
        removed.filter(is_spent).collect()
    }

    fn excuse_reformatted(&self, lines: &mut BTreeMap<u32, JudgedLine>) {
        if self.before.outline.statements.is_empty() {
            return;
        }
        let (old_owners, owners) = (self.before.owners(), self.now.owners());
        let was_missed = |old: usize| {
            let own = &self.before.outline.statements[old].lines;
            // In `if (late) return;` the line's hits are the condition's, and say nothing of the `return`.
            let was_hidden = own.first().and_then(|line| old_owners.get(line)?.first()) != Some(&old);
            let hits = || own.iter().filter_map(|&line| self.before.coverage.hits(line));
            hits().any(|hits| hits == 0) || (was_hidden && hits().next().is_some())
        };
        let origin_was_missed = |origin: &Origin| matches!(origin, Origin::Reformatted(old) if was_missed(*old));
        let were_missed: Vec<_> = self.origins.iter().map(origin_was_missed).collect();
        for line in lines.values_mut().filter(|line| line.kind == LineKind::NewMissed && line.excuse.is_none()) {
            let owners = owners.get(&line.number).map_or(&[][..], Vec::as_slice);
            if owners.iter().all(|&at| matches!(self.origins[at], Origin::Reformatted(_)))
                && owners.iter().any(|&at| were_missed[at])
            {
                line.excuse = Some(Excuse::Reformatted);
            }
        }
    }

    /// Many tools count a statement on its first line alone, and so would hide an edit to the rest of it.
    fn add_continued(&self, lines: &mut BTreeMap<u32, JudgedLine>, spent: &mut HashSet<u32>) {
        for (statement, origin) in self.statements().filter(|(statement, _)| statement.role != Role::Signature) {
            let old = match origin {
                Origin::Edited(old) => Some(&self.before.outline.statements[old]),
                Origin::New => None,
                Origin::Untouched | Origin::Reformatted(_) => continue,
            };
            let mut new_lines = statement.lines.iter().copied().filter(|&line| self.is_new(line));
            if new_lines.clone().any(|line| self.now.coverage.hits(line).is_some()) {
                continue;
            }
            let edited = new_lines.next();
            let Some((recorded, ran)) = self.now.record_near(statement, edited.unwrap_or(0)) else { continue };
            let old_hits = self.diff.before_of(recorded).and_then(|old| self.before.coverage.hits(old));
            let number = edited.unwrap_or(recorded);
            let kind = if ran { LineKind::NewCovered } else { LineKind::NewMissed };
            let already_untested = !ran && old_hits == Some(0);
            lines.entry(number).or_insert(JudgedLine { already_untested, ..JudgedLine::new(number, kind) });
            spent.extend(old.iter().filter(|_| already_untested).flat_map(|old| &old.lines));
        }
    }

    /// A line for each new or edited statement in the functions that `is_wanted` picks, unless the text shows why no
    /// tool would have a record of it.
    fn unreported(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        let outline = self.now.outline;
        let hidden = [self.now.markers.lines(MarkerKind::Excluded), regions(outline, RegionKind::Conditional)];
        let counted = self.statements().filter(|(statement, origin)| {
            matches!(origin, Origin::New | Origin::Edited(_))
                && statement.role == Role::Action
                && statement.function.is_some_and(|at| is_wanted(at) && !outline.functions[at].is_stub)
                && !hidden.iter().any(|lines| lines.contains(statement.span.first))
        });
        let first_new_line = |statement: &Statement| statement.lines.iter().copied().find(|&line| self.is_new(line));
        counted.filter_map(|(statement, _)| first_new_line(statement).or(statement.lines.first().copied())).collect()
    }

    /// A report with no record of a new function was made before the function was written.
    fn in_stale_functions(&self, old_outline: impl Fn() -> Arc<Outline>) -> Vec<u32> {
        let Measured { outline, coverage, .. } = self.now;
        let records = coverage.lines().map(|line| line.number).chain(coverage.functions().map(|found| found.line));
        let recorded: LineSet = records.collect();
        let templates = regions(outline, RegionKind::Template);
        let old_names: LazyCell<HashSet<_>, _> =
            LazyCell::new(|| old_outline().functions.iter().filter_map(|old| old.name.clone()).collect());
        let mut is_stale: Vec<bool> = Vec::new();
        for function in &outline.functions {
            let is_unrecorded = self.is_new(function.span.first)
                && !recorded.meets(function.span)
                && !templates.contains(function.span.first)
                && match function.name.as_deref() {
                    Some(name) => !old_names.contains(name),
                    // A route's handler, say. A closure inside a function goes with that function.
                    None => function.parent.is_none() && function.span.lines().all(|line| self.is_new(line)),
                };
            is_stale.push(is_unrecorded || function.parent.is_some_and(|parent| is_stale[parent]));
        }
        if is_stale.contains(&true) { self.unreported(|function| is_stale[function]) } else { Vec::new() }
    }

    /// A marker that was only moved, or whose line was edited, is not new.
    fn new_markers(&self) -> Vec<(u32, MarkerKind)> {
        let mut removed: HashMap<_, usize> = HashMap::new();
        for old in self.before.markers.0.iter().filter(|old| self.diff.now_of(old.line).is_none()) {
            let function = self.before.outline.function_at(old.span.map_or(old.line, |span| span.last));
            *removed.entry((old.kind, old.text.trim(), function)).or_default() += 1;
        }
        let added = self.now.markers.0.iter().filter(|marker| {
            let function = self.now.outline.function_at(marker.span.map_or(marker.line, |span| span.last));
            let mut is_left_over = || match removed.get_mut(&(marker.kind, marker.text.trim(), function)) {
                Some(count @ 1..) => {
                    *count -= 1;
                    false
                }
                _ => true,
            };
            self.is_new(marker.line) && !self.now.tests.contains(marker.line) && is_left_over()
        });
        added.map(|marker| (marker.line, marker.kind)).collect()
    }
}
