//! Choosing the build to compare with, from ancestry alone, so that the order of uploads plays no part.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{BuildId, Sha};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum BaseReason {
    Explicit,
    Parent,
    MergeBase,
    Ancestor,
    Branch,
}

/// The base that a result names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub id: BuildId,
    pub sha: Option<Sha>,
    pub reason: BaseReason,
    /// For `ancestor`, how many commits lie between the ideal base and this one.
    pub commits_back: u32,
}

/// Where the search for a base begins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// A root commit has no base.
    Root,
    Unknown,
    Parent(Sha),
    MergeBase(Sha),
    /// The merge base is the nearest commit from these on that was built on the target.
    NearestOnTarget(Vec<Sha>),
}

impl Start {
    /// `parents` is `None` if they are unknown.
    pub fn of_push(parents: Option<&[Sha]>) -> Self {
        match parents {
            None => Self::Unknown,
            Some([]) => Self::Root,
            Some([first, ..]) => Self::Parent(first.clone()),
        }
    }

    pub fn of_pull_request(parents: Option<&[Sha]>, head: Option<&Sha>, merge_base: Option<&Sha>) -> Self {
        match (parents, merge_base) {
            (Some([target, second, ..]), _) if Some(second) == head => Self::Parent(target.clone()),
            (_, Some(merge_base)) => Self::MergeBase(merge_base.clone()),
            (Some(parents @ [_, ..]), None) => Self::NearestOnTarget(parents.to_vec()),
            (parents, None) => Self::of_push(parents),
        }
    }
}

/// What is known of a commit near the one being compared.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// First parent first. Empty if there are none, or none is known.
    pub parents: Vec<Sha>,
    /// Its push build, if that can be a base now or is about to be computed.
    pub candidate: Option<BuildId>,
    /// Its push build, in whatever state, if that is on the pull request's target.
    pub on_target: Option<BuildId>,
}

#[derive(Clone, Debug, Default)]
pub struct History(pub HashMap<Sha, Commit>);

/// The outcome of following first parents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    pub found: Option<BuildId>,
    /// Every commit looked at, the found one last. News of any of them calls for another look.
    pub visited: Vec<Sha>,
}

impl History {
    pub fn along_first_parents(&self, start: &Sha) -> Walk {
        let mut walk = Walk { found: None, visited: Vec::new() };
        let mut seen = HashSet::new();
        let mut next = Some(start);
        while let Some(sha) = next.filter(|&sha| walk.found.is_none() && seen.insert(sha)) {
            walk.visited.push(sha.clone());
            let commit = self.0.get(sha);
            walk.found = commit.and_then(|commit| commit.candidate);
            next = commit.and_then(|commit| commit.parents.first());
        }
        walk
    }

    /// The commits built on the target that `starts` reach without passing another such commit. There are several
    /// when the target was merged into the pull request, and then the newest of them is the merge base.
    pub fn frontier_on_target(&self, starts: &[Sha]) -> Vec<(BuildId, &Sha)> {
        let mut frontier = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: Vec<&Sha> = starts.iter().collect();
        while let Some(sha) = pending.pop() {
            match self.0.get_key_value(sha).filter(|_| seen.insert(sha)) {
                Some((sha, Commit { on_target: Some(build), .. })) => frontier.push((*build, sha)),
                Some((_, commit)) => pending.extend(&commit.parents),
                None => {}
            }
        }
        frontier
    }
}

impl Walk {
    /// The reason and the distance, for a walk that began at a commit which would have given `at_start`.
    pub fn reason(&self, at_start: BaseReason) -> (BaseReason, u32) {
        match self.visited.len().saturating_sub(1) {
            0 => (at_start, 0),
            back => (BaseReason::Ancestor, u32::try_from(back).unwrap_or(u32::MAX)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sha(number: u8) -> Sha {
        Sha::parse(&format!("{number:040x}")).unwrap()
    }

    /// Each commit as (number, parents, whether it was built on the target).
    fn history(commits: &[(u8, &[u8], bool)]) -> History {
        let commit = |&(number, parents, built): &(u8, &[u8], bool)| {
            let build = built.then_some(BuildId(number.into()));
            (
                sha(number),
                Commit { parents: parents.iter().copied().map(sha).collect(), candidate: build, on_target: build },
            )
        };
        History(commits.iter().map(commit).collect())
    }

    #[test]
    fn only_a_test_merge_starts_a_pull_request_at_its_first_parent() {
        let parents = [sha(1), sha(2)];
        assert_eq!(Start::of_pull_request(Some(&parents), Some(&sha(2)), Some(&sha(9))), Start::Parent(sha(1)));
        assert_eq!(Start::of_pull_request(Some(&parents), Some(&sha(3)), Some(&sha(9))), Start::MergeBase(sha(9)));
        assert_eq!(Start::of_pull_request(Some(&parents), None, None), Start::NearestOnTarget(parents.to_vec()));
        assert_eq!(Start::of_pull_request(Some(&[]), None, None), Start::Root);
    }

    #[test]
    fn commits_without_a_build_are_passed_over() {
        let walk = history(&[(1, &[], true), (2, &[1], false), (3, &[2, 4], false), (4, &[], true)])
            .along_first_parents(&sha(3));
        assert_eq!((walk.found, walk.reason(BaseReason::Parent)), (Some(BuildId(1)), (BaseReason::Ancestor, 2)));
    }

    #[test]
    fn invented_ancestry_that_loops_ends_the_walk() {
        let looping = history(&[(1, &[2], false), (2, &[1], false)]);
        assert_eq!(looping.along_first_parents(&sha(1)), Walk { found: None, visited: vec![sha(1), sha(2)] });
        assert_eq!(looping.frontier_on_target(&[sha(1)]), []);
    }

    #[test]
    fn merging_the_target_in_gives_a_second_way_to_it() {
        let merged = history(&[(1, &[], true), (2, &[1], true), (3, &[1], false), (4, &[3, 2], false)]);
        let builds: HashSet<_> = merged.frontier_on_target(&[sha(4)]).into_iter().map(|(build, _)| build.0).collect();
        assert_eq!(builds, HashSet::from([1, 2]));
    }
}
