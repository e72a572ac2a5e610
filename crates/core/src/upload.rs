//! What an upload says about itself, whichever protocol brought it.

use std::collections::BTreeMap;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use crate::codeowners::CodeOwnersFile;
use crate::{BranchName, GitBlobId, Label, PullNumber, Sha, Time};

/// A commit and its parents, first parent first. A root commit has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ancestor {
    pub sha: Sha,
    pub parents: Vec<Sha>,
}

/// What was tested, and where it belongs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct CommitFacts {
    /// The tested commit. Some clients cannot tell.
    pub sha: Option<Sha>,
    /// The tested commit and as many of its ancestors as are known, in any order.
    pub ancestry: Vec<Ancestor>,
    /// For a pull request, the branch that it comes from.
    pub branch: Option<BranchName>,
    pub pull_request: Option<PullFacts>,
    /// Where the uploader found the branch that its pull request or merge queue feeds.
    pub target_tip: Option<BranchTip>,
    /// The default branch of the uploader's clone.
    pub default_branch: Option<BranchName>,
    /// The base that the uploader asked for.
    pub base: Option<NamedBase>,
    pub message: Option<String>,
    /// The name of whoever wrote it. A forge that merges it is only its committer.
    pub author: Option<String>,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub committed_at: Option<Time>,
    pub committer: Option<String>,
    pub committer_email: Option<String>,
    /// The content of `.coverline.toml`: empty if the commit has no such file, and `None` if that is unknown.
    pub settings_file: Option<String>,
    /// The commit's `CODEOWNERS` files, or null if they are unknown. A pull request's are not used.
    pub codeowners: Option<Vec<CodeOwnersFile>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PullFacts {
    pub number: PullNumber,
    /// The pull request's own last commit. It differs from the tested commit if that is a test merge.
    #[serde(default)]
    pub head: Option<Sha>,
    #[serde(default)]
    pub target: Option<BranchName>,
    #[serde(default)]
    pub merge_base: Option<Sha>,
    /// Every path that the pull request changes, under its old and its new name.
    #[serde(default)]
    pub changed_paths: Option<Vec<String>>,
    /// The git blob id that each of those paths had before the pull request, unless it is new.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<BTreeMap<String, String>>))]
    #[serde(default)]
    pub start_texts: Option<BTreeMap<String, GitBlobId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BranchTip {
    pub branch: BranchName,
    pub sha: Sha,
}

impl PullFacts {
    pub fn numbered(number: PullNumber) -> Self {
        Self { number, head: None, target: None, merge_base: None, changed_paths: None, start_texts: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum NamedBase {
    Commit(Sha),
    Branch(BranchName),
}

/// A commit can claim any date. Tools write the epoch where they have none, and RFC 3339 ends with the year 9999.
pub fn is_real_date(date: &Time) -> bool {
    date.timestamp() > 0 && date.year() <= 9999
}

impl CommitFacts {
    /// `None` if unknown; empty for a root commit.
    pub fn parents(&self) -> Option<&[Sha]> {
        let tested = self.ancestry.iter().find(|commit| Some(&commit.sha) == self.sha.as_ref())?;
        Some(&tested.parents)
    }

    /// The branch that its pull request or merge queue feeds, if known, and the commits that it shows to be there.
    ///
    /// A queue entry's parent is not among them: it can be another entry that is still being tested.
    pub fn shown_on_target(&self) -> (Option<&BranchName>, Vec<&Sha>) {
        let (tip, pull) = (self.target_tip.as_ref(), self.pull_request.as_ref());
        let merged_into = match (self.parents(), pull.and_then(|pull| pull.head.as_ref())) {
            (Some([target, merged]), Some(head)) if merged == head => Some(target),
            _ => None,
        };
        let shown = [tip.map(|tip| &tip.sha), pull.and_then(|pull| pull.merge_base.as_ref()), merged_into];
        let target = tip.map(|tip| &tip.branch).or(pull.and_then(|pull| pull.target.as_ref()));
        (target, shown.into_iter().flatten().collect())
    }

    /// The pull request that a push merges, as its merge queue branch or the subject that a forge writes says.
    pub fn merged_pull(&self) -> Option<PullNumber> {
        let number = |text: &str| PullNumber::parse(text.split(|c: char| !c.is_ascii_digit()).next()?);
        let entry = self.branch.as_ref().filter(|branch| branch.queue_target().is_some());
        let in_queue = entry.and_then(|branch| number(branch.as_str().rsplit_once("/pr-")?.1));
        let subject = self.message.as_deref().and_then(|message| message.lines().next()).unwrap_or_default();
        let at_start =
            ["Merge pull request #", "Merged PR "].iter().find_map(|words| number(subject.strip_prefix(words)?));
        let in_brackets = ["(#", "(pull request #"].iter().find_map(|words| number(subject.rsplit_once(words)?.1));
        in_queue.or(at_start).or(in_brackets).filter(|_| self.pull_request.is_none())
    }

    /// Makes these the facts of `equal`, another merge of the same parents.
    pub fn rename(&mut self, equal: &Sha) {
        let Some(own) = self.sha.replace(equal.clone()) else { return };
        let head = self.pull_request.as_mut().and_then(|pull| pull.head.as_mut());
        let mentions = self.ancestry.iter_mut().map(|commit| &mut commit.sha).chain(head);
        mentions.filter(|sha| **sha == own).for_each(|sha| sha.clone_from(equal));
    }

    /// Learns the parents and the pull request's head from a test merge's subject, `Merge <head> into <base>`.
    pub fn learn_from_subject(&mut self) {
        let subject = self.message.as_deref().and_then(|message| message.lines().next());
        let named = subject.and_then(|subject| subject.trim().strip_prefix("Merge ")?.split_once(" into "));
        let whole = |id: &str| Sha::parse(id).filter(|sha| sha.as_str().len() >= 40);
        let (Some(sha), Some((Some(head), Some(base)))) = (&self.sha, named.map(|(h, b)| (whole(h), whole(b)))) else {
            return;
        };
        if let Some(pull) = &mut self.pull_request {
            pull.head.get_or_insert_with(|| head.clone());
        }
        if self.parents().is_none() {
            self.ancestry.push(Ancestor { sha: sha.clone(), parents: vec![base, head] });
        }
    }
}

/// Which job of which run this is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct JobFacts {
    /// The CI run's number. A build's jobs that have none share one run.
    pub run: Option<Label>,
    /// A Coveralls job's `service_job_id`, by which some clients finish a run that others have numbered.
    #[serde(skip)]
    pub run_alias: Option<Label>,
    /// From 1. `None` if the client cannot tell.
    pub attempt: Option<u32>,
    pub flag: Option<Label>,
    /// Codecov's protocol allows several flags. `flag` is then the first in order, and these are the rest.
    #[serde(skip)]
    pub more_flags: Vec<Label>,
    pub name: Option<Label>,
    /// Tells this CI job from the others of its run, so that two legs of a matrix with equal data are not taken for a retry.
    pub leg: Option<Label>,
    /// More jobs follow, and a finish call after them.
    pub parallel: bool,
    /// The CI system's name.
    pub service: Option<Label>,
    /// The job's page in the CI system.
    pub url: Option<String>,
    /// What reading the reports had to say, for the build page.
    pub warnings: Vec<String>,
}

/// Which of the base's flags to reuse where a build has no job for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "CarrySpelling", into = "Vec<String>")]
pub enum Carry {
    #[default]
    Nothing,
    Flags(Vec<Label>),
    All,
}

impl Carry {
    /// Reads `a,b` or `all`.
    pub fn parse(list: &str) -> Self {
        Self::of(list.split(','))
    }

    fn of<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        match names.filter_map(Label::parse).collect::<Vec<_>>() {
            flags if flags.is_empty() => Self::Nothing,
            flags if flags.iter().any(|flag| flag.as_str() == "all") => Self::All,
            flags => Self::Flags(flags),
        }
    }

    pub fn includes(&self, flag: &Label) -> bool {
        match self {
            Self::Nothing => false,
            Self::Flags(flags) => flags.contains(flag),
            Self::All => true,
        }
    }

    pub fn union(self, other: Self) -> Self {
        let mut names = [Vec::from(self), Vec::from(other)].concat();
        names.sort();
        names.dedup();
        Self::of(names.iter().map(String::as_str))
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of flags, or \"all\"")]
enum CarrySpelling {
    Switch(bool),
    Text(String),
    List(Vec<String>),
}

impl From<CarrySpelling> for Carry {
    fn from(spelling: CarrySpelling) -> Self {
        match spelling {
            CarrySpelling::Switch(true) => Self::All,
            CarrySpelling::Switch(false) => Self::Nothing,
            CarrySpelling::Text(list) => Self::parse(&list),
            CarrySpelling::List(names) => Self::of(names.iter().map(String::as_str)),
        }
    }
}

impl From<Carry> for Vec<String> {
    fn from(carry: Carry) -> Self {
        match carry {
            Carry::Nothing => Vec::new(),
            Carry::Flags(flags) => flags.iter().map(Label::to_string).collect(),
            Carry::All => vec!["all".to_owned()],
        }
    }
}

/// A call that closes a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct FinishFacts {
    pub run: Option<Label>,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub carryforward: Carry,
    /// The commit skipped its tests: its build passes with no figures, and is no base.
    pub nothing_to_measure: bool,
}

impl FinishFacts {
    /// Whether the run may have no job of its own.
    pub fn stands_in_for_jobs(&self) -> bool {
        self.nothing_to_measure || self.carryforward != Carry::Nothing
    }
}
