//! A pull request's head and merge base, and what it changes.

use coverline_core::Sha;
use coverline_core::upload::PullFacts;

use super::abbreviates;
use crate::ci::Pull;
use crate::git::{Git, History};

/// How far a shallow clone is deepened, one step at a time, until it shows where the pull request begins.
const FETCH_DEPTHS: [u32; 3] = [20, 200, 2000];

/// Without the commit that a pull request starts from, nothing tells its own lines from other people's.
/// Returns whether anything was fetched.
pub fn fetch_start(pull: &Pull, git: &Git, history: &History) -> bool {
    let Some(present) = git.shallow_depth() else { return false };
    let mut has_fetched = false;
    for depth in FETCH_DEPTHS.into_iter().filter(|&depth| depth > present) {
        let (facts, start) = describe(pull, git, history);
        if start.as_ref().is_some_and(|start| git.resolve(start.as_str()).is_some()) {
            break;
        }
        let is_test_merge = facts.head.as_ref().is_some_and(|head| history.parents.get(1) == Some(head));
        let is_fetched = match (start, &pull.target) {
            // The tested commit may be this machine's own merge, or one that `origin` has since replaced.
            (Some(start), _) => {
                let head = facts.head.filter(|_| is_test_merge);
                git.fetch(depth, &[start].into_iter().chain(head).collect::<Vec<_>>(), None)
            }
            (None, Some(target)) => git.fetch(depth, std::slice::from_ref(&history.sha), Some(target)),
            (None, None) => false,
        };
        if !is_fetched {
            break;
        }
        has_fetched = true;
    }
    has_fetched
}

/// Also gives the commit from which the pull request's changes are counted.
pub fn describe(pull: &Pull, git: &Git, history: &History) -> (PullFacts, Option<Sha>) {
    let head = pull_head(pull, git, history);
    let (merge_base, start) = match (history.parents.as_slice(), &head) {
        ([target, merged], Some(head)) if merged == head => {
            (pull.merge_base.clone().or_else(|| git.merge_base(target, head.as_str())), Some(target.clone()))
        }
        // Jenkins and Bitbucket merge the other way round: the target into the head.
        ([own, target], Some(head)) if own == head => (Some(target.clone()), Some(target.clone())),
        _ => {
            let found = merge_base(pull, git, &history.sha);
            (found.clone(), found)
        }
    };
    (PullFacts { head, target: pull.target.clone(), merge_base, ..PullFacts::numbered(pull.number) }, start)
}

fn pull_head(pull: &Pull, git: &Git, history: &History) -> Option<Sha> {
    let subject = history.subject.as_deref().unwrap_or_default();
    let named = match (pull.head.as_ref(), history.parents.as_slice()) {
        (Some(named), _) if !abbreviates(named, &history.sha) => named,
        // Jenkins names its own merge, which the forge never sees, as the commit.
        (_, [own, target]) if subject == format!("Merge commit '{target}' into HEAD") => own,
        (_, [target, merged]) if subject == format!("Merge {merged} into {target}") => merged,
        _ => &history.sha,
    };
    if named.as_str().len() == history.sha.as_str().len() {
        return Some(named.clone());
    }
    history.parents.iter().find(|parent| abbreviates(named, parent)).cloned().or_else(|| git.resolve(named.as_str()))
}

fn merge_base(pull: &Pull, git: &Git, tested: &Sha) -> Option<Sha> {
    let in_refs = |prefix: &str| git.merge_base(tested, &format!("{prefix}/{}", pull.target.as_ref()?));
    let by_commit = || git.merge_base(tested, pull.target_commit.as_ref()?.as_str());
    // In a fork's clone `origin` may be far behind `upstream`.
    let by_remote = || in_refs("refs/remotes/upstream").or_else(|| in_refs("refs/remotes/origin"));
    // A local branch of the target's name that is checked out holds the pull request itself.
    let by_local_branch = || (git.branch() != pull.target.as_ref()).then(|| in_refs("refs/heads"))?;
    let by_default_branch = || {
        let default = git.default_branch().filter(|default| pull.target.is_none() && Some(*default) != git.branch())?;
        git.merge_base(tested, &format!("refs/remotes/origin/{default}"))
    };
    // Once the pull request is merged, its target has the tested commit itself, which would leave nothing to judge.
    let ways: [&dyn Fn() -> Option<Sha>; 4] = [&by_remote, &by_commit, &by_local_branch, &by_default_branch];
    pull.merge_base.clone().or_else(|| ways.iter().filter_map(|way| way()).find(|found| found != tested))
}
