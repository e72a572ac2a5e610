//! Works out what was tested from the command line, the CI system and git, in that order of authority.

use coverline_core::upload::{CommitFacts, NamedBase, PullFacts};
use coverline_core::wire::SETTINGS_FILE;
use coverline_core::{BranchName, PullNumber, Sha};

use crate::ci::{Ci, Pull, Trigger};
use crate::error::Error;
use crate::git::{Change, Git, History, read_inside};

/// Each is text because CI templates turn an unset value into an empty argument.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Commit")]
pub struct CommitArgs {
    /// The branch that was tested [default: from the CI system, else from git]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The pull request's number [default: from the CI system]
    #[arg(long, value_name = "NUMBER")]
    pr: Option<String>,
    /// The branch that the pull request is to be merged into [default: from the CI system]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Compare with this commit or branch instead of the parent or merge base
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
}

pub struct Tested {
    pub facts: CommitFacts,
    /// Since the commit that the server is likely to compare with; empty if the clone lacks that.
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

impl CommitArgs {
    pub fn describe(&self, git: &Git, ci: &Ci) -> Result<Tested, Error> {
        let history = git.history()?;
        let mut warnings = Vec::new();
        let trigger = self.trigger(ci, &history, &mut warnings)?;
        let branch = given(&self.branch).map_or_else(|| branch_of(&trigger, git), BranchName::parse);
        let (mut pull_request, start) = match trigger {
            Trigger::Pull(pull) => {
                let (facts, start) = describe_pull(pull, git, &history);
                (Some(facts), start)
            }
            _ => (None, history.parents.first().cloned()),
        };
        let mut changes = start.and_then(|start| git.changes(&start, &history.sha));
        if let (Some(pull), Some(changes)) = (&mut pull_request, &changes) {
            pull.changed_paths = Some(changes.iter().map(|change| change.path.clone()).collect());
        }
        let base = given(&self.base).map(|name| named_base(name, git)).transpose()?;
        if let Some(NamedBase::Commit(base)) = &base {
            changes = git.changes(base, &history.sha);
        }
        let facts = CommitFacts {
            sha: Some(history.sha),
            ancestry: history.ancestry,
            branch,
            pull_request,
            base,
            message: history.subject,
            committer: history.committer,
            committer_email: history.committer_email,
            settings_file: settings_file(git, &mut warnings),
        };
        Ok(Tested { facts, changes: changes.unwrap_or_default(), warnings })
    }

    fn trigger(&self, ci: &Ci, history: &History, warnings: &mut Vec<String>) -> Result<Trigger, Error> {
        let number = given(&self.pr).filter(|&number| number != "false").map(str::parse::<PullNumber>).transpose();
        let number = number.map_err(|error| Error::Usage(format!("--pr: {error}")))?;
        let mut trigger = match (ci.trigger.clone(), number) {
            (Trigger::Pull(pull), Some(number)) if pull.number == number => Trigger::Pull(pull),
            (Trigger::Branch(name), Some(number)) if is_checked_out(ci, history) => {
                Trigger::Pull(Pull { source: Some(name), ..Pull::numbered(number) })
            }
            (_, Some(number)) => Trigger::Pull(Pull::numbered(number)),
            (Trigger::Pull(pull), None) if pull.unrelated_commit.as_ref() == Some(&history.sha) => {
                warnings.push(format!(
                    "This job checked out the target of pull request {}, so its coverage is not the pull request's. \
                     Upload from a `pull_request` workflow instead.",
                    pull.number
                ));
                Trigger::OtherRef
            }
            (Trigger::Branch(name), None) if !is_checked_out(ci, history) => {
                if self.branch.is_none() {
                    warnings.push(format!(
                        "The CI run is for another commit than the one checked out, so its branch ({name}) was not \
                         used. Name the branch with --branch."
                    ));
                }
                Trigger::Unknown
            }
            (trigger, None) => trigger,
        };
        if let (Trigger::Pull(pull), Some(target)) = (&mut trigger, given(&self.target)) {
            *pull = Pull { target: BranchName::parse(target), target_commit: None, merge_base: None, ..pull.clone() };
        }
        Ok(trigger)
    }
}

pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn is_checked_out(ci: &Ci, history: &History) -> bool {
    ci.commit.as_ref().is_none_or(|commit| abbreviates(commit, &history.sha))
}

fn abbreviates(short: &Sha, whole: &Sha) -> bool {
    whole.as_str().starts_with(short.as_str())
}

fn branch_of(trigger: &Trigger, git: &Git) -> Option<BranchName> {
    match trigger {
        Trigger::Unknown => git.branch().cloned(),
        Trigger::Branch(name) => Some(name.clone()),
        Trigger::OtherRef => None,
        // Some systems check the target out and merge the pull request into it.
        Trigger::Pull(pull) => {
            pull.source.as_ref().or(git.branch().filter(|&name| Some(name) != pull.target.as_ref())).cloned()
        }
    }
}

/// Also gives the commit from which the pull request's changes are counted.
fn describe_pull(pull: Pull, git: &Git, history: &History) -> (PullFacts, Option<Sha>) {
    let head = pull_head(&pull, git, history);
    let (merge_base, start) = match (history.parents.as_slice(), &head) {
        ([target, merged], Some(head)) if merged == head => {
            (pull.merge_base.or_else(|| git.merge_base(target, head.as_str())), Some(target.clone()))
        }
        // Jenkins and Bitbucket merge the other way round: the target into the head.
        ([own, target], Some(head)) if own == head => (Some(target.clone()), Some(target.clone())),
        _ => {
            let found = merge_base(&pull, git, &history.sha);
            (found.clone(), found)
        }
    };
    (PullFacts { number: pull.number, head, target: pull.target, merge_base, changed_paths: None }, start)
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
        let default = git.default_branch().filter(|default| pull.target.is_none() && Some(default) != git.branch())?;
        git.merge_base(tested, &format!("refs/remotes/origin/{default}"))
    };
    // Once the pull request is merged, its target has the tested commit itself, which would leave nothing to judge.
    let ways: [&dyn Fn() -> Option<Sha>; 4] = [&by_remote, &by_commit, &by_local_branch, &by_default_branch];
    pull.merge_base.clone().or_else(|| ways.iter().filter_map(|way| way()).find(|found| found != tested))
}

fn named_base(name: &str, git: &Git) -> Result<NamedBase, Error> {
    let commit = git.resolve(name).or_else(|| git.resolve(&format!("origin/{name}"))).or_else(|| Sha::parse(name));
    let is_expression = name.contains(['~', '^', ':', ' ']) || name.contains("@{");
    let branch = || BranchName::parse(name.strip_prefix("origin/").unwrap_or(name)).filter(|_| !is_expression);
    commit.map(NamedBase::Commit).or_else(|| branch().map(NamedBase::Branch)).ok_or_else(|| {
        Error::Usage(format!("--base: git finds no commit {name:?} in this clone; give a commit id or a branch"))
    })
}

fn settings_file(git: &Git, warnings: &mut Vec<String>) -> Option<String> {
    if git.root().join(SETTINGS_FILE).symlink_metadata().is_err() {
        return Some(String::new());
    }
    let content = read_inside(git.root(), SETTINGS_FILE);
    if content.is_none() {
        warnings.push(format!("{SETTINGS_FILE} was not read. It must be a readable file, and not a symlink."));
    }
    content.map(|content| String::from_utf8_lossy(&content).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    /// `topic` adds b.py and is checked out; `main` has since edited a.py.
    struct Fork {
        repo: Scratch,
        start: Sha,
        head: Sha,
        target: Sha,
    }

    fn fork() -> Fork {
        let repo = Scratch::new();
        let start = repo.write("a.py", "a\n").commit("Start");
        let target = repo.write("a.py", "A\n").commit("Edit a");
        repo.git(&["switch", "--create", "topic", start.as_str()]);
        let head = repo.write("b.py", "b\n").commit("Add b");
        Fork { repo, start, head, target }
    }

    fn in_pull(head: Option<&str>) -> Ci {
        let pull = Pull::numbered(PullNumber::parse("7").unwrap());
        let pull = Pull { target: BranchName::parse("main"), head: head.and_then(Sha::parse), ..pull };
        Ci { trigger: Trigger::Pull(pull), ..Ci::default() }
    }

    fn facts(repo: &Scratch, ci: &Ci) -> CommitFacts {
        CommitArgs::default().describe(&repo.open(), ci).unwrap().facts
    }

    fn pull_facts(repo: &Scratch, ci: &Ci) -> (Option<Sha>, Option<Sha>, Option<Vec<String>>) {
        let pull = facts(repo, ci).pull_request.unwrap();
        (pull.head, pull.merge_base, pull.changed_paths)
    }

    fn only_b() -> Option<Vec<String>> {
        Some(vec!["b.py".to_owned()])
    }

    #[test]
    fn a_head_checkout_changes_what_differs_from_the_merge_base() {
        let Fork { repo, start, head, .. } = fork();
        assert_eq!(pull_facts(&repo, &in_pull(None)), (Some(head.clone()), Some(start), only_b()));
        assert_eq!(pull_facts(&repo.shallow_clone(), &in_pull(None)), (Some(head), None, None));
    }

    #[test]
    fn a_test_merge_on_the_target_is_not_on_the_targets_branch() {
        let Fork { repo, start, head, .. } = fork();
        repo.git(&["switch", "main"]);
        repo.git(&["merge", "--no-edit", "topic"]);
        let ci = in_pull(Some(head.short()));
        assert_eq!(pull_facts(&repo, &ci), (Some(head), Some(start), only_b()));
        assert_eq!(facts(&repo, &ci).branch, None);
    }

    #[test]
    fn a_merge_of_the_target_into_the_head_starts_at_the_target() {
        let Fork { repo, head, target, .. } = fork();
        repo.git(&["switch", "--detach"]);
        repo.git(&["merge", "--no-edit", target.as_str()]);
        let ci = in_pull(Some(repo.head().as_str()));
        assert_eq!(pull_facts(&repo, &ci), (Some(head), Some(target), only_b()));
    }

    #[test]
    fn the_cis_branch_is_used_only_for_the_cis_commit() {
        let Fork { repo, head, target, .. } = fork();
        repo.git(&["switch", "--detach"]);
        let main = BranchName::parse("main").unwrap();
        let push_of = |commit| Ci { commit: Some(commit), trigger: Trigger::Branch(main.clone()), ..Ci::default() };
        assert_eq!(facts(&repo, &push_of(head)).branch.as_ref(), Some(&main));
        assert_eq!(facts(&repo, &push_of(target)).branch, None);
    }

    #[test]
    fn a_checkout_of_the_target_is_not_the_pull_requests_build() {
        let Fork { repo, head, target, .. } = fork();
        repo.git(&["switch", "main"]);
        let mut ci = in_pull(Some(head.as_str()));
        let Trigger::Pull(pull) = &mut ci.trigger else { unreachable!() };
        pull.unrelated_commit = Some(target);
        let facts = facts(&repo, &ci);
        assert_eq!((facts.pull_request, facts.branch), (None, None));
    }

    #[test]
    fn a_base_is_resolved_where_git_can() {
        let Fork { repo, start, target, .. } = fork();
        let base = |name| named_base(name, &repo.open()).ok();
        assert_eq!(base("main"), Some(NamedBase::Commit(target)));
        assert_eq!(base("HEAD~1"), Some(NamedBase::Commit(start.clone())));
        assert_eq!(base(start.short()), Some(NamedBase::Commit(start.clone())));
        assert_eq!(base("origin/release"), BranchName::parse("release").map(NamedBase::Branch));
        assert_eq!(base("HEAD~9"), None);
    }

    #[test]
    fn the_settings_file_is_empty_if_there_is_none() {
        let Fork { repo, .. } = fork();
        assert_eq!(facts(&repo, &Ci::default()).settings_file.unwrap(), "");
        repo.write(SETTINGS_FILE, "min_total = 80\n");
        assert_eq!(facts(&repo, &Ci::default()).settings_file.unwrap(), "min_total = 80\n");
    }
}
