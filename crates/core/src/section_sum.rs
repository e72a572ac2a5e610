//! Adding up the sections that one report has for a file. They add up by id, unlike the files of two jobs, once each
//! has taken the numbers that the earlier ones gave to the same branches and anonymous functions.

use std::collections::HashMap;

use crate::coverage::add_repeats;
use crate::hit_list::Record;
use crate::numbering::{self, branch_shape};
use crate::{Branch, FileCoverage, Function, Line};

#[derive(Default)]
pub struct SectionSum<'a> {
    sections: u32,
    lines: Vec<Line>,
    /// Each with the number of its section.
    branches: Vec<(u32, Branch)>,
    functions: Vec<Function<&'a str>>,
    /// The first symbol that each line and rank was given.
    anonymous: HashMap<(u32, u32), &'a str>,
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
            if numbering::is_anonymous(&function) { &mut anonymous } else { &mut self.functions }.push(function);
        }
        add_repeats(&mut anonymous, |a, b| (a.symbol, a.line).cmp(&(b.symbol, b.line)), Function::absorb);
        for (place, function) in numbering::by_place(anonymous.into_iter()) {
            self.functions.push(function.with_symbol(*self.anonymous.entry(place).or_insert(function.symbol)));
        }
    }

    pub fn add_file(&mut self, file: &'a FileCoverage) {
        self.add(file.lines(), file.branches(), file.functions());
    }

    pub fn finish(mut self) -> FileCoverage {
        self.branches.sort_by_key(|(_, branch)| branch.line);
        let (mut branches, mut set) = (Vec::<Branch>::new(), Vec::new());
        for on_line in self.branches.chunk_by(|a, b| a.1.line == b.1.line) {
            let mut first = branches.len()..branches.len();
            for of_section in on_line.chunk_by(|a, b| a.0 == b.0) {
                set.extend(of_section.iter().map(|(_, branch)| *branch));
                add_repeats(&mut set, |a: &Branch, b| a.key().cmp(&b.key()), Branch::absorb);
                if are_alike(&branches[first.clone()], &set) {
                    branches[first.clone()].iter_mut().zip(set.drain(..)).for_each(|(sum, own)| sum.absorb(&own));
                    continue;
                }
                if first.is_empty() {
                    first.end += set.len();
                }
                branches.append(&mut set);
            }
        }
        FileCoverage::drain_records(&mut self.lines, &mut branches, &mut self.functions)
    }
}

fn are_alike(ours: &[Branch], theirs: &[Branch]) -> bool {
    let has_same_ids = || ours.iter().map(Branch::key).eq(theirs.iter().map(Branch::key));
    ours.len() == theirs.len() && (has_same_ids() || branch_shape(ours) == branch_shape(theirs))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::BranchId;
    use crate::merge::tests::any_file;

    fn sum(sections: &[FileCoverage]) -> FileCoverage {
        let mut sum = SectionSum::default();
        sections.iter().for_each(|section| sum.add_file(section));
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
