//! Matching the groups of a report, in which one path may be several files.

use std::collections::{HashMap, HashSet};

use coverline_core::{FileCoverage, Report, path};

use super::infer::Outcome;
use super::place::Place;
use super::text::without_tail;
use super::unresolved::Unresolved;
use super::{Origin, Resolver, narrow};
use crate::Group;

/// A group and the outcome of each of its paths, if there is a file list.
struct Located<'p, 'a> {
    name: String,
    report: Report,
    place: Option<Place<'p>>,
    outcomes: Vec<Outcome<'a>>,
}

/// A path of one group that leads to a file.
#[derive(Clone, Copy)]
struct Claim<'g> {
    group: usize,
    at: usize,
    path: &'g str,
    coverage: &'g FileCoverage,
}

impl<'a> Resolver<'a> {
    /// Each group is matched alone. An unmatched path that several have gets its group's name, so it stays apart.
    pub(super) fn rename_groups(&self, groups: Vec<Group>, origin: Origin, unresolved: &mut Unresolved) -> Report {
        let mut seen = HashSet::new();
        let paths = groups.iter().flat_map(|group| group.report.files.keys());
        let shared: HashSet<String> = paths.filter(|path| !seen.insert(*path)).cloned().collect();
        let mut groups = self.locate_groups(groups, origin);
        for (group, at) in self.false_claims(&groups) {
            groups[group].outcomes[at] = Outcome::Missing(None);
        }
        let mut all = Report::default();
        for Located { name: group, report, outcomes, .. } in groups {
            let mut outcomes = outcomes.into_iter();
            for (path, file) in report.files {
                let is_shared = !group.is_empty() && shared.contains(&path);
                let as_reported = || self.spell(&path, origin.format).into_path();
                let set_apart = |name: String| match is_shared {
                    true => path::clean(&format!("{group}/{}", name.trim_start_matches(['.', '/']))),
                    false => name,
                };
                let name = match outcomes.next() {
                    Some(outcome) => unresolved.name(outcome, as_reported, set_apart),
                    None => set_apart(as_reported()),
                };
                if is_shared && origin.place.is_none() {
                    unresolved.note_grouped(&name);
                }
                all.add(name, file);
            }
        }
        all
    }

    fn locate_groups<'p>(&self, groups: Vec<Group>, origin: Origin<'p>) -> Vec<Located<'p, 'a>> {
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        let locate = |Group { name, report }| {
            let place = origin.place.map(|place| place.in_group(&name));
            let inference = self.inference(Origin { place: place.as_ref(), ..origin });
            let outcomes = inference.map(|inference| self.locate(&report, origin.source_roots, &inference));
            // Two modules may have one name.
            let name = match *namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}-{count}"),
            };
            Located { name, report, place, outcomes: outcomes.unwrap_or_default() }
        };
        groups.into_iter().map(locate).collect()
    }

    /// Several groups measure one file only if nothing tells their claims apart. The others have an untracked class
    /// of the same name. Returns the group and the index of each of those paths.
    fn false_claims(&self, groups: &[Located]) -> Vec<(usize, usize)> {
        let mut claims: HashMap<&str, Vec<Claim>> = HashMap::new();
        for (group, Located { report, outcomes, .. }) in groups.iter().enumerate() {
            for (at, ((path, coverage), outcome)) in report.files.iter().zip(outcomes).enumerate() {
                if let Outcome::Found(file) = outcome {
                    claims.entry(file).or_default().push(Claim { group, at, path, coverage });
                }
            }
        }
        let mut own_folders = vec![HashSet::new(); groups.len()];
        for (file, claim) in claims.iter().filter(|(_, all)| all.len() == 1).map(|(file, all)| (file, all[0])) {
            own_folders[claim.group].insert(without_tail(file, claim.path));
        }
        let mut rejected = Vec::new();
        for (file, all) in claims.iter().filter(|(_, all)| all.iter().any(|claim| claim.group != all[0].group)) {
            let mut best = all.clone();
            narrow(&mut best, |claim| self.texts.fits(file, claim.coverage));
            narrow(&mut best, |claim| groups[claim.group].place.as_ref().map(|place| place.likeness_to_group(file)));
            narrow(&mut best, |claim| {
                let folders = &own_folders[claim.group];
                folders.is_empty() || folders.contains(without_tail(file, claim.path))
            });
            let numbers = |claim: &Claim| claim.coverage.lines().map(|line| line.number).collect::<Vec<_>>();
            let is_one_file = best.windows(2).all(|pair| numbers(&pair[0]) == numbers(&pair[1]));
            let kept: HashSet<usize> = best.iter().filter(|_| is_one_file).map(|claim| claim.group).collect();
            let others = all.iter().filter(|claim| !kept.contains(&claim.group));
            rejected.extend(others.map(|claim| (claim.group, claim.at)));
        }
        rejected
    }
}
