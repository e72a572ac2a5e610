//! Merging is commutative and associative, and never invents a hit.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::take;
use std::sync::Arc;

use crate::coverage::{Records, add_repeats};
use crate::hit_list::{HitList, Record};
use crate::numbering::{BranchShape, branch_shape};
use crate::{Branch, Count, FileCoverage, Line, Report};

impl Report {
    /// Merges one file in, as from another job.
    pub fn add(&mut self, path: String, file: FileCoverage) {
        match self.files.entry(path) {
            Entry::Vacant(slot) => drop(slot.insert(file)),
            Entry::Occupied(mut known) => known.get_mut().merge(file),
        }
    }

    /// A warning if merging set aside a line's branches for a set of another size.
    pub fn branch_dispute(&self) -> Option<String> {
        let mut lines = self.files.iter().flat_map(|(path, file)| {
            let by_line = file.records.outranked.chunk_by(|a, b| a[0].line == b[0].line);
            let differs = |set: &Vec<Branch>| set.len() as u64 != file.branches_on(set[0].line).total;
            by_line.filter(move |sets| sets.iter().any(differs)).map(move |sets| (path, sets[0][0].line))
        });
        let (path, line) = lines.next()?;
        Some(format!(
            "The reports disagree on how many branches a line has, so the best-covered set was kept ({} in all, first \
             at {path}:{line}).",
            1 + lines.count()
        ))
    }

    pub fn merge(&mut self, mut other: Self) {
        if self.files.len() < other.files.len() {
            std::mem::swap(self, &mut other);
        }
        other.files.into_iter().for_each(|(path, file)| self.add(path, file));
    }
}

impl FileCoverage {
    pub fn merge(&mut self, other: Self) {
        self.text = self.text.into_iter().chain(other.text).min();
        Arc::make_mut(&mut self.records).merge(&other.records);
        self.add_tests(other.tests);
    }
}

impl Records {
    fn merge(&mut self, other: &Self) {
        if !self.lines.add_aligned(&other.lines) {
            let mut lines = self.lines.iter().chain(other.lines.iter()).collect();
            add_repeats(&mut lines, |a: &Line, b| a.number.cmp(&b.number), Line::absorb);
            self.lines = HitList::new(&lines);
        }
        self.merge_branches(other);
        self.functions.merge(&other.functions);
    }

    /// Adds the counts of a line's branches where their shapes agree, and otherwise keeps the better-covered set.
    fn merge_branches(&mut self, other: &Self) {
        let one_shape = self.outranked.is_empty() && other.outranked.is_empty();
        if one_shape && self.branches.add_aligned(&other.branches) {
            return;
        }
        let [ours, theirs] = [&self.branches, &other.branches].map(|branches| branches.iter().collect::<Vec<_>>());
        let outranked = take(&mut self.outranked);
        let by_line = |a: &Branch, b: &Branch| a.line == b.line;
        let sets = ours.chunk_by(by_line).chain(theirs.chunk_by(by_line));
        let mut shapes: BTreeMap<BranchShape, Vec<Branch>> = BTreeMap::new();
        for set in sets.chain(outranked.iter().chain(&other.outranked).map(Vec::as_slice)) {
            shapes.entry(branch_shape(set)).and_modify(|known| add_alike(known, set)).or_insert_with(|| set.to_vec());
        }
        let mut sets: Vec<Vec<Branch>> = shapes.into_values().collect();
        sets.sort_by_key(|set| {
            let count = Count::of(set.iter().map(|branch| branch.hits));
            (set.first().map(|branch| branch.line), Reverse(count.covered), count.total)
        });
        let mut best: Vec<Branch> = Vec::new();
        for set in sets {
            if best.last().map(|branch| branch.line) == set.first().map(|branch| branch.line) {
                self.outranked.push(set);
            } else {
                best.extend(set);
            }
        }
        self.branches = HitList::new(&best);
    }
}

/// The sum has the lower ids, so that the order of jobs makes no difference.
fn add_alike(known: &mut [Branch], set: &[Branch]) {
    for (ours, theirs) in known.iter_mut().zip(set) {
        ours.absorb(theirs);
        ours.id = { ours.id }.min(theirs.id);
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{BranchId, Function};

    fn hits() -> impl Strategy<Value = u64> {
        prop_oneof![Just(0), 0..4u64, Just(u64::MAX - 1)]
    }

    pub(crate) fn any_file() -> impl Strategy<Value = FileCoverage> {
        let lines = prop::collection::vec((1..8u32, hits()).prop_map(|(number, hits)| Line { number, hits }), 0..8);
        let branch = |(line, block, arm, hits)| Branch { line, id: BranchId { block, arm }, hits };
        let branches = prop::collection::vec((1..3u32, 0..2u32, 0..2u32, hits()).prop_map(branch), 0..5);
        let function = |(name, line, hits): (String, _, _)| Function::new(name, line, hits);
        let functions = prop::collection::vec(("[fg]|anonymous_[0-2]", 0..3u32, hits()).prop_map(function), 0..4);
        (lines, branches, functions).prop_map(|(l, b, f)| FileCoverage::from_records(l, b, f))
    }

    fn merged(files: &[FileCoverage]) -> FileCoverage {
        files.iter().cloned().fold(FileCoverage::default(), |mut all, file| {
            all.merge(file);
            all
        })
    }

    fn with_branches(branches: impl IntoIterator<Item = Branch>) -> FileCoverage {
        FileCoverage::from_records(Vec::new(), branches.into_iter().collect(), Vec::new())
    }

    proptest! {
        #[test]
        fn order_and_grouping_make_no_difference(
            (files, shuffled) in prop::collection::vec(any_file(), 1..6)
                .prop_flat_map(|files| (Just(files.clone()), Just(files).prop_shuffle())),
            group in 1..4usize,
        ) {
            let groups: Vec<_> = shuffled.chunks(group).map(merged).collect();
            prop_assert_eq!(merged(&groups), merged(&files));
        }

        #[test]
        fn every_hit_comes_from_some_job(files in prop::collection::vec(any_file(), 1..5)) {
            for branch in merged(&files).branches().filter(|branch| branch.hits > 0) {
                let mut reported = files.iter().flat_map(FileCoverage::branches);
                prop_assert!(reported.any(|other| (other.line, other.id.arm) == (branch.line, branch.id.arm) && other.hits > 0));
            }
        }
    }

    #[test]
    fn a_counted_branch_never_adds_to_a_named_one() {
        let named = |arm, hits| Branch { line: 3, id: BranchId { block: 0, arm }, hits };
        let both = merged(&[with_branches([named(0, 0), named(1, 5)]), with_branches(Branch::counted(3, 1, 2))]);
        assert_eq!(both.totals().branches, Count::new(1, 2));
        let same_tool = merged(&[with_branches([named(0, 0), named(1, 5)]), with_branches([named(0, 1), named(1, 0)])]);
        assert_eq!(same_tool.totals().branches, Count::new(2, 2));
    }

    #[test]
    fn shards_may_number_their_conditions_differently() {
        let arm = |block, arm, hits| Branch { line: 3, id: BranchId { block, arm }, hits };
        let first = with_branches([arm(0, 0, 1), arm(0, 1, 0), arm(1, 0, 0)]);
        let second = with_branches([arm(4, 0, 0), arm(4, 1, 1), arm(7, 0, 0)]);
        assert_eq!(merged(&[first.clone(), second]).branch_hits(3), [1, 1, 0]);
        let report: Report = [("a.c", first), ("a.c", with_branches([arm(0, 0, 1)]))].into_iter().collect();
        assert!(report.branch_dispute().unwrap().ends_with("(1 in all, first at a.c:3)."));
    }

    #[test]
    fn an_anonymous_function_is_known_by_its_line() {
        let file = |functions: [(u32, u32, u64); 2]| {
            let named = |(number, line, hits)| Function::new(format!("(anonymous_{number})"), line, hits);
            FileCoverage::from_records(Vec::new(), Vec::new(), functions.map(named).into())
        };
        let shifted = merged(&[file([(0, 4, 1), (1, 9, 0)]), file([(1, 4, 1), (2, 9, 0)])]);
        assert_eq!(shifted, file([(0, 4, 2), (1, 9, 0)]));
        let on_one_line = merged(&[file([(9, 4, 1), (10, 4, 0)]), file([(1, 4, 0), (2, 4, 3)])]);
        assert_eq!(on_one_line, file([(1, 4, 1), (2, 4, 3)]));
    }

    #[test]
    fn a_symbol_is_one_function_wherever_compilers_start_it() {
        let file = |functions| FileCoverage::from_records(Vec::new(), Vec::new(), functions);
        let both = merged(&[file(vec![Function::new("f", 4, 0)]), file(vec![Function::new("f", 6, 2)])]);
        assert_eq!(both, file(vec![Function::new("f", 4, 2)]));
        let namesakes = file(vec![Function::new("get", 4, 0), Function::new("get", 9, 1)]);
        assert_eq!(merged(&[namesakes.clone(), namesakes]).totals().functions, Count::new(1, 2));
    }
}
