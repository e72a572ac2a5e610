//! Works out what was tested from the command line, the CI system and git, in that order of authority.

mod pull;
#[cfg(test)]
mod tests;
mod without_git;

use coverline_core::upload::{BranchTip, CommitFacts, NamedBase};
use coverline_core::wire::SETTINGS_FILE;
use coverline_core::{BranchName, PullNumber, Sha};

use crate::ci::{Ci, Pull, Trigger};
use crate::error::Error;
use crate::git::{Change, Git, History, read_inside};

// Each is text because CI templates turn an unset value into an empty argument. A doc comment here would become the
// help of each command that has them.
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
    /// Never contact `origin`, even where the clone lacks a text or the commit that a pull request starts from
    #[arg(long)]
    no_fetch: bool,
}

/// Whether git may contact `origin`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    MayAsk,
    Offline,
}

pub struct Tested {
    pub facts: CommitFacts,
    /// The id of the commit's tree.
    pub tree: Option<Sha>,
    pub changes: Changes,
    pub warnings: Vec<String>,
}

/// Since the commit that the server is likely to compare with; empty if the clone lacks that.
pub enum Changes {
    Listed(Vec<Change>),
    /// Git has not been asked yet, because the server mostly has the earlier texts of a push.
    OfPush {
        parent: Sha,
        commit: Sha,
    },
}

impl Changes {
    pub fn list(&self, git: &Git) -> Vec<Change> {
        match self {
            Self::Listed(changes) => changes.clone(),
            Self::OfPush { parent, commit } => git.changes(parent, commit).unwrap_or_default(),
        }
    }
}

impl CommitArgs {
    pub fn describe(&self, git: &Git, mut history: History, ci: &Ci, origin: Origin) -> Result<Tested, Error> {
        let may_ask = origin == Origin::MayAsk && !self.no_fetch;
        let mut warnings = Vec::new();
        refuse_other_checkout(ci, &history)?;
        let trigger = self.trigger(ci, git, &history, &mut warnings)?;
        let branch = given(&self.branch).map_or_else(|| branch_of(&trigger, git), BranchName::parse);
        let (mut pull_request, start) = match &trigger {
            Trigger::Pull(pull) => {
                if may_ask && pull::fetch_start(pull, git, &history) {
                    history = git.history()?;
                }
                let (facts, start) = pull::describe(pull, git, &history);
                (Some(facts), start)
            }
            _ => (None, history.parents.first().cloned()),
        };
        // The last merge's other side shows a pull request's newest head, or what a push took from the default branch.
        let merged = history.ancestry.iter().find_map(|commit| commit.parents.get(1)).map(|side| git.ancestry(side));
        history.ancestry.extend(merged.unwrap_or_default());
        let target_tip = match (&pull_request, branch.as_ref().and_then(BranchName::queue_target)) {
            (Some(pull), _) => pull.target.clone().and_then(|target| tip(git, target, false)),
            (None, Some(fed)) => tip(git, fed, may_ask),
            (None, None) => None,
        };
        let mut changes = match (&mut pull_request, start) {
            (_, None) => Changes::Listed(Vec::new()),
            (None, Some(parent)) => Changes::OfPush { parent, commit: history.sha.clone() },
            (Some(pull), Some(start)) => {
                let changes = git.changes(&start, &history.sha);
                if let Some(changes) = &changes {
                    pull.changed_paths = Some(changes.iter().map(|change| change.path.clone()).collect());
                    let start_texts = changes.iter().filter_map(|change| Some((change.path.clone(), change.old?)));
                    pull.start_texts = Some(start_texts.collect());
                }
                Changes::Listed(changes.unwrap_or_default())
            }
        };
        let base = given(&self.base).map(|name| named_base(name, git)).transpose()?;
        if let Some(NamedBase::Commit(base)) = &base {
            changes =
                Changes::Listed([changes.list(git), git.changes(base, &history.sha).unwrap_or_default()].concat());
        }
        let facts = CommitFacts {
            sha: Some(history.sha),
            ancestry: history.ancestry,
            branch,
            pull_request,
            target_tip,
            default_branch: git.default_branch().cloned(),
            base,
            message: history.subject,
            author: history.author,
            committed_at: history.committed_at,
            committer: history.committer,
            committer_email: history.committer_email,
            settings_file: settings_file(git, &mut warnings),
            codeowners: None,
        };
        Ok(Tested { facts, tree: history.tree, changes, warnings })
    }

    pub fn may_fetch(&self) -> bool {
        !self.no_fetch
    }

    fn pull_number(&self) -> Result<Option<PullNumber>, Error> {
        let number = given(&self.pr).filter(|&number| number != "false").map(str::parse::<PullNumber>).transpose();
        number.map_err(|error| Error::Usage(format!("--pr: {error}")))
    }

    fn trigger(&self, ci: &Ci, git: &Git, history: &History, warnings: &mut Vec<String>) -> Result<Trigger, Error> {
        let mut trigger = match (ci.trigger.clone(), self.pull_number()?) {
            (Trigger::Pull(pull), Some(number)) if pull.number == number => Trigger::Pull(pull),
            (Trigger::Branch(name), Some(number)) if is_checked_out(ci, history) => {
                Trigger::Pull(Pull { source: Some(name), ..Pull::numbered(number) })
            }
            (Trigger::UnnumberedPull(source), Some(number)) => {
                Trigger::Pull(Pull { source, head: ci.commit.clone(), ..Pull::numbered(number) })
            }
            (Trigger::UnnumberedPull(_), None) => return Err(unnumbered_pull()),
            (Trigger::Pull(pull), None) if self.is_run_of_a_target(&pull, git) => {
                pull.source.map_or(Trigger::Unknown, Trigger::Branch)
            }
            // A follow-up's event gives a tag's name as its branch.
            (Trigger::Branch(name), None) if ci.is_follow_up && git.is_only_a_tag(&name) => Trigger::OtherRef,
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

    /// Whether the CI system has named a pull request for what is really a push to the branch that others merge into.
    fn is_run_of_a_target(&self, pull: &Pull, git: &Git) -> bool {
        let Some(branch) = pull.source.as_ref().filter(|_| pull.is_guessed) else { return false };
        let is_default = git.default_branch() == Some(branch);
        let is_target = given(&self.target).and_then(BranchName::parse).is_some_and(|target| target == *branch);
        is_target || is_default || matches!(branch.as_str(), "main" | "master")
    }
}

fn unnumbered_pull() -> Error {
    Error::Usage(
        "this workflow follows a pull request's run, and its event does not say which pull request; pass the number \
         with --pr, and its target with --target"
            .to_owned(),
    )
}

/// A follow-up workflow checks out the default branch unless told otherwise, and its reports are not of that.
fn refuse_other_checkout(ci: &Ci, history: &History) -> Result<(), Error> {
    let is_pull = matches!(ci.trigger, Trigger::Pull(_) | Trigger::UnnumberedPull(_));
    let is_test_merge = is_pull && ci.commit.as_ref().is_some_and(|head| history.parents.get(1) == Some(head));
    if !ci.is_follow_up || (ci.commit.is_some() && is_checked_out(ci, history)) || is_test_merge {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "this workflow follows a run that tested {}, but {} is checked out; check out what was tested, with \
         `ref: ${{{{ github.event.workflow_run.head_sha }}}}`",
        ci.commit.as_ref().map_or("a commit that its event does not name", Sha::short),
        history.sha.short()
    )))
}

/// A merge queue's checkout has no ref for the branch that it feeds, so there it is worth asking `origin`.
fn tip(git: &Git, branch: BranchName, ask_origin: bool) -> Option<BranchTip> {
    let asked = ask_origin.then(|| git.tip_on_origin(&branch)).flatten();
    let sha = asked.or_else(|| git.resolve(&format!("refs/remotes/origin/{branch}")))?;
    Some(BranchTip { branch, sha })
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
        Trigger::OtherRef | Trigger::UnnumberedPull(_) => None,
        // Some systems check the target out and merge the pull request into it.
        Trigger::Pull(pull) => {
            pull.source.as_ref().or(git.branch().filter(|&name| Some(name) != pull.target.as_ref())).cloned()
        }
    }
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
