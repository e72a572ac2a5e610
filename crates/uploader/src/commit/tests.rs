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

fn describe(arguments: &CommitArgs, repo: &Scratch, ci: &Ci, origin: Origin) -> Result<Tested, Error> {
    let git = repo.open();
    arguments.describe(&git, git.history().unwrap(), ci, origin)
}

fn facts(repo: &Scratch, ci: &Ci) -> CommitFacts {
    describe(&CommitArgs::default(), repo, ci, Origin::MayAsk).unwrap().facts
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
    let expected = (Some(head.clone()), Some(start), only_b());
    assert_eq!(pull_facts(&repo, &in_pull(None)), expected);
    assert_eq!(pull_facts(&repo.shallow_clone(), &in_pull(None)), expected);
    let cut_off = repo.shallow_clone();
    cut_off.git(&["remote", "remove", "origin"]);
    assert_eq!(pull_facts(&cut_off, &in_pull(None)), (Some(head), None, None));
}

#[test]
fn a_shallow_test_merge_fetches_its_parents_unless_it_is_to_stay_offline() {
    let Fork { repo, start, head, .. } = fork();
    repo.git(&["switch", "main"]);
    repo.git(&["merge", "--no-edit", "topic"]);
    let (clone, ci) = (repo.shallow_clone(), in_pull(Some(head.as_str())));
    let offline = describe(&CommitArgs::default(), &clone, &ci, Origin::Offline).unwrap().facts;
    assert_eq!(offline.pull_request.unwrap().changed_paths, None);
    let online = facts(&clone, &ci);
    assert!(online.ancestry.iter().any(|commit| commit.sha == head && commit.parents == [start.clone()]));
    assert_eq!(online.pull_request.unwrap().changed_paths, only_b());
}

#[test]
fn a_push_sends_the_ancestry_of_what_it_last_merged() {
    let Fork { repo, start, target, .. } = fork();
    repo.git(&["merge", "--no-edit", "main"]);
    repo.commit("Polish");
    let ancestry = facts(&repo, &Ci::default()).ancestry;
    assert!(ancestry.iter().any(|commit| commit.sha == target && commit.parents == [start.clone()]));
}

#[test]
fn a_merge_queue_asks_where_its_target_is() {
    let Fork { repo, target, .. } = fork();
    let entry = BranchName::parse(&format!("gh-readonly-queue/main/pr-7-{target}")).unwrap();
    let tip = facts(&repo.shallow_clone(), &Ci { trigger: Trigger::Branch(entry), ..Ci::default() }).target_tip;
    assert_eq!(tip, Some(BranchTip { branch: BranchName::parse("main").unwrap(), sha: target }));
}

#[test]
fn a_guessed_pull_request_is_dropped_on_the_default_branch() {
    let Fork { repo, .. } = fork();
    let is_pull = |branch| {
        let pull = Pull::numbered(PullNumber::parse("7").unwrap());
        let pull = Pull { source: BranchName::parse(branch), is_guessed: true, ..pull };
        facts(&repo, &Ci { trigger: Trigger::Pull(pull), ..Ci::default() }).pull_request.is_some()
    };
    assert!(is_pull("develop") && !is_pull("main"));
    repo.git(&["update-ref", "refs/remotes/origin/develop", "HEAD"]);
    repo.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop"]);
    assert!(is_pull("topic") && !is_pull("develop"));
}

#[test]
fn a_follow_up_needs_the_tested_commit_and_a_pull_requests_number() {
    let Fork { repo, head, target, .. } = fork();
    let describe = |tested: &Sha, pr: Option<&str>| {
        let trigger = Trigger::UnnumberedPull(BranchName::parse("main"));
        let ci = Ci { commit: Some(tested.clone()), trigger, is_follow_up: true, ..Ci::default() };
        let arguments = CommitArgs { pr: pr.map(str::to_owned), ..CommitArgs::default() };
        let described = describe(&arguments, &repo, &ci, Origin::Offline);
        described.map(|tested| tested.facts.pull_request.unwrap().head).map_err(|error| error.to_string())
    };
    assert!(describe(&target, Some("7")).unwrap_err().contains("workflow_run.head_sha"));
    assert!(describe(&head, None).unwrap_err().contains("--pr"));
    assert_eq!(describe(&head, Some("7")), Ok(Some(head)));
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
