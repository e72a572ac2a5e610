//! What was tested where there is no repository to ask, as in a test container.

use std::path::Path;

use coverline_core::upload::{CommitFacts, NamedBase, PullFacts};
use coverline_core::wire::SETTINGS_FILE;
use coverline_core::{BranchName, Sha};

use super::{Changes, CommitArgs, Tested, given};
use crate::ci::{Ci, Pull, Trigger};
use crate::error::Error;
use crate::git::read_inside;

impl CommitArgs {
    /// `sha` is the commit that the CI system names.
    pub fn describe_without_git(&self, sha: &Sha, ci: &Ci, root: &Path) -> Result<Tested, Error> {
        let (branch, pull) = match (&ci.trigger, self.pull_number()?) {
            (Trigger::Pull(pull), number) if number.is_none_or(|number| number == pull.number) => {
                (pull.source.clone(), Some(pull.clone()))
            }
            (Trigger::UnnumberedPull(_), None) => return Err(super::unnumbered_pull()),
            (Trigger::UnnumberedPull(source), number) => (source.clone(), number.map(Pull::numbered)),
            (Trigger::Branch(name), number) => (Some(name.clone()), number.map(Pull::numbered)),
            (_, number) => (None, number.map(Pull::numbered)),
        };
        let pull_request = pull.map(|pull| PullFacts {
            head: pull.head.filter(|head| head.as_str().len() == sha.as_str().len()),
            target: given(&self.target).map_or(pull.target, BranchName::parse),
            merge_base: pull.merge_base,
            ..PullFacts::numbered(pull.number)
        });
        let base = |name| Sha::parse(name).map(NamedBase::Commit).or(BranchName::parse(name).map(NamedBase::Branch));
        let facts = CommitFacts {
            sha: Some(sha.clone()),
            branch: given(&self.branch).map_or(branch, BranchName::parse),
            pull_request,
            base: given(&self.base).and_then(base),
            // A missing file may just not have been copied, so it says nothing about the commit.
            settings_file: read_inside(root, SETTINGS_FILE).map(|text| String::from_utf8_lossy(&text).into_owned()),
            ..CommitFacts::default()
        };
        let warning = "There is no git checkout here, so the commit is the CI system's, its parents are unknown, and \
                       the current folder is taken for the repository's root.";
        Ok(Tested { facts, tree: None, changes: Changes::Listed(Vec::new()), warnings: vec![warning.to_owned()] })
    }
}
