//! Adding up the sections that one report has for a file. They add up by id, unlike the files of two jobs, once each
//! has taken the numbers that the earlier ones gave to the same branches and anonymous functions.

use std::collections::{BTreeMap, HashMap};

use crate::counting_sort::sort_by_number;
use crate::coverage::add_repeats;
use crate::hit_list::Record;
use crate::numbering::{self, branch_shape};
use crate::{Branch, FileCoverage, Function, Line};

/// Fewer records than this are not worth adding up before the end.
const FEW_RECORDS: usize = 1 << 16;

#[derive(Default)]
pub struct SectionSum<'a> {
    sections: u32,
    lines: Vec<Line>,
    /// Each with the number of its section.
    branches: Vec<(u32, Branch)>,
    functions: Vec<Function<&'a str>>,
    /// By line, the symbols of the first section that had anonymous functions there.
    anonymous: HashMap<u32, Vec<&'a str>>,
    /// How many records were left when they were last added up.
    distinct: usize,
}

impl<'a> SectionSum<'a> {
    /// Takes a section's records in any order.
    pub fn add(
        &mut self,
        lines: impl Iterator<Item = Line>,
        branches: impl Iterator<Item = Branch>,
        functions: impl Iterator<Item = Function<&'a str>>,
    ) {
        self.sections += 1;
        self.lines.extend(lines);
        self.branches.extend(branches.map(|branch| (self.sections, branch)));
        let mut anonymous = Vec::new();
        for function in functions {
            let has_rank = function.line > 0 && numbering::is_anonymous(&function);
            if has_rank { &mut anonymous } else { &mut self.functions }.push(function);
        }
        if !anonymous.is_empty() {
            self.add_anonymous(anonymous);
        }
        if self.record_count() > FEW_RECORDS.max(2 * self.distinct) {
            self.add_equal_lines();
            add_equal_functions(&mut self.functions);
            self.add_alike_branches();
            self.distinct = self.record_count();
        }
    }

    pub fn finish(mut self) -> FileCoverage {
        self.add_equal_lines();
        self.add_alike_branches();
        let mut branches = self.branches.into_iter().map(|(_, branch)| branch).collect();
        FileCoverage::drain_records(&mut self.lines, &mut branches, &mut self.functions)
    }

    fn record_count(&self) -> usize {
        self.lines.len() + self.branches.len() + self.functions.len()
    }

    fn add_equal_lines(&mut self) {
        sort_by_number(&mut self.lines, |line| line.number);
        add_repeats(&mut self.lines, |a, b| a.key().cmp(&b.key()), Line::absorb);
    }

    /// Ranks say nothing where a section has only some of a line's functions.
    fn add_anonymous(&mut self, mut functions: Vec<Function<&'a str>>) {
        add_equal_functions(&mut functions);
        let ranked = Vec::from_iter(numbering::by_place(functions.into_iter()).into_values());
        for on_line in ranked.chunk_by(|a, b| a.line == b.line) {
            let own = || on_line.iter().map(|function| function.symbol).collect();
            let known = self.anonymous.entry(on_line[0].line).or_insert_with(own);
            if known.len() == on_line.len() {
                self.functions.extend(on_line.iter().zip(known).map(|(function, known)| function.with_symbol(*known)));
            } else {
                self.functions.extend(on_line);
            }
        }
    }

    /// Leaves each line one set of each shape, with the ids that it first came with.
    fn add_alike_branches(&mut self) {
        sort_by_number(&mut self.branches, |(_, branch)| branch.line);
        let (mut sums, mut first, mut set) = (Vec::with_capacity(self.branches.len()), Vec::new(), Vec::new());
        for on_line in self.branches.chunk_by(|a, b| a.1.line == b.1.line) {
            let mut others = BTreeMap::new();
            for of_section in on_line.chunk_by(|a, b| a.0 == b.0) {
                set.extend(of_section.iter().map(|(_, branch)| *branch));
                add_repeats(&mut set, |a: &Branch, b| a.key().cmp(&b.key()), Branch::absorb);
                let sum = if first.is_empty() || are_alike(&first, &set) {
                    &mut first
                } else {
                    &mut others.entry(branch_shape(&set)).or_insert((of_section[0].0, Vec::new())).1
                };
                if sum.is_empty() {
                    sum.append(&mut set);
                } else {
                    sum.iter_mut().zip(set.drain(..)).for_each(|(sum, own)| sum.absorb(&own));
                }
            }
            sums.extend(first.drain(..).map(|branch| (on_line[0].0, branch)));
            for (section, set) in others.into_values() {
                sums.extend(set.into_iter().map(|branch| (section, branch)));
            }
        }
        self.branches = sums;
    }
}

/// Nearly all sets of a line have the same ids, which spares working out their shapes.
fn are_alike(ours: &[Branch], theirs: &[Branch]) -> bool {
    let has_same_ids = || ours.iter().map(Branch::key).eq(theirs.iter().map(Branch::key));
    ours.len() == theirs.len() && (has_same_ids() || branch_shape(ours) == branch_shape(theirs))
}

fn add_equal_functions(functions: &mut Vec<Function<&str>>) {
    add_repeats(functions, |a, b| (a.symbol, a.line).cmp(&(b.symbol, b.line)), Function::absorb);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::BranchId;
    use crate::merge::tests::any_file;

    fn sum(sections: &[FileCoverage]) -> FileCoverage {
        let mut sum = SectionSum::default();
        sections.iter().for_each(|section| sum.add(section.lines(), section.branches(), section.functions()));
        sum.finish()
    }

    #[test]
    fn a_line_keeps_the_numbers_of_the_first_section_that_has_it() {
        let section = |line, block, hits: [u64; 2], number: u32| {
            let arm = |(arm, hits)| Branch { line, id: BranchId { block, arm }, hits };
            let function = Function::new(format!("(anonymous_{number})"), line, 1);
            FileCoverage::from_records(Vec::new(), (0..).zip(hits).map(arm).collect(), vec![function])
        };
        let all = sum(&[section(3, 0, [1, 0], 0), section(8, 1, [0, 2], 1), section(8, 5, [4, 0], 7)]);
        assert_eq!((all.branch_hits(3), all.branch_hits(8)), (vec![1, 0], vec![4, 2]));
        let functions: Vec<_> = all.functions().map(|function| (function.symbol, function.hits)).collect();
        assert_eq!(functions, [("(anonymous_0)", 1), ("(anonymous_1)", 2)]);
    }

    #[test]
    fn sets_of_one_shape_add_up_whatever_the_first_sections_shape() {
        let section = |blocks: &[u32]| {
            let arms = blocks.iter().map(|&block| Branch { line: 5, id: BranchId { block, arm: 0 }, hits: 1 });
            FileCoverage::from_records(Vec::new(), arms.collect(), Vec::new())
        };
        assert_eq!(sum(&[section(&[0]), section(&[0, 1]), section(&[4, 5])]).branch_hits(5), [3, 2]);
        let many: Vec<_> = (0..FEW_RECORDS as u32).map(|block| section(&[block, block + 1])).collect();
        assert_eq!(sum(&many).branch_hits(5), [FEW_RECORDS as u64; 2]);
    }

    #[test]
    fn a_section_with_some_of_a_lines_anonymous_functions_keeps_their_numbers() {
        let function = |number: u32, hits| Function::new(format!("(anonymous_{number})"), 5, hits);
        let section = |functions| FileCoverage::from_records(Vec::new(), Vec::new(), functions);
        let (both, second) = (section(vec![function(3, 1), function(4, 0)]), section(vec![function(4, 1)]));
        for sections in [[both.clone(), second.clone()], [second, both]] {
            assert_eq!(sum(&sections), section(vec![function(3, 1), function(4, 1)]));
        }
    }

    proptest! {
        #[test]
        fn a_section_that_comes_twice_counts_twice_and_adds_no_record(file in any_file()) {
            let mut twice = file.clone();
            twice.merge(file.clone());
            let summed = sum(&[file.clone(), file.clone()]);
            prop_assert!(summed.lines().eq(twice.lines()) && summed.branches().eq(twice.branches()));
            prop_assert_eq!(summed.totals(), file.totals());
            prop_assert_eq!(sum(std::slice::from_ref(&file)), file);
        }
    }
}
