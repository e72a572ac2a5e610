//! Commits, and what changed between them.

use std::path::Path;
use std::process::Command;

use coverline_core::upload::Ancestor;
use coverline_core::{BranchName, Sha};

use super::output::{self, Change, History};
use super::{Git, GitError, command_in, run};

const ANCESTRY_LIMIT: &str = "--max-count=100";

/// Like [`Git::history`], while the checkout that `folder` is in is still being opened. `None` if git refuses.
pub fn history_in(folder: &Path) -> Option<History> {
    history_from(command_in(folder, false), "HEAD").ok()
}

fn history_from(git: Command, start: &str) -> Result<History, GitError> {
    // `--header` prints each commit as it is stored. `--parents` would show a shallow clone's oldest as a root.
    let printed =
        run(git, &["rev-list", "--header", "--encoding=UTF-8", "--first-parent", ANCESTRY_LIMIT, start, "--"])?;
    output::history(&String::from_utf8_lossy(&printed))
        .ok_or_else(|| GitError::NoCheckout(format!("git lists no commit at {start}")))
}

impl Git {
    pub fn history(&self) -> Result<History, GitError> {
        history_from(self.command(), "HEAD")
    }

    /// The commit and its first-parent ancestors. Empty if the clone lacks it.
    pub fn ancestry(&self, commit: &Sha) -> Vec<Ancestor> {
        history_from(self.command(), commit.as_str()).map(|history| history.ancestry).unwrap_or_default()
    }

    pub fn is_only_a_tag(&self, name: &BranchName) -> bool {
        let exists = |prefix: &str| self.resolve(&format!("refs/{prefix}/{name}")).is_some();
        exists("tags") && !exists("remotes/origin") && !exists("heads")
    }

    /// The commit that a ref or a shortened id names, if the clone has it.
    pub fn resolve(&self, name: &str) -> Option<Sha> {
        let commit = (!name.starts_with('-')).then(|| format!("{name}^{{commit}}"))?;
        Sha::parse(&self.ask(&["rev-parse", "--quiet", "--verify", &commit])?)
    }

    /// `other` is an id or a full ref.
    pub fn merge_base(&self, commit: &Sha, other: &str) -> Option<Sha> {
        Sha::parse(&self.ask(&["merge-base", commit.as_str(), other])?)
    }

    /// `None` if the clone lacks one of the commits.
    pub fn changes(&self, from: &Sha, to: &Sha) -> Option<Vec<Change>> {
        let printed =
            self.ask(&["diff-tree", "-r", "-z", "--raw", "--no-renames", from.as_str(), to.as_str(), "--"])?;
        Some(output::changes(&printed))
    }
}

#[cfg(test)]
mod tests {
    use coverline_core::GitBlobId;

    use super::super::scratch::Scratch;
    use coverline_core::upload::Ancestor;

    #[test]
    fn a_depth_one_clone_knows_its_parents() {
        let origin = Scratch::new();
        let root = origin.commit("Start");
        assert_eq!(origin.open().history().unwrap().ancestry, [Ancestor { sha: root.clone(), parents: vec![] }]);
        let head = origin.commit(&format!("Fix the cart\n\nparent {}", "a".repeat(40)));

        let clone = origin.shallow_clone();
        let history = clone.open().history().unwrap();
        assert_eq!(history.ancestry, [Ancestor { sha: head.clone(), parents: vec![root.clone()] }]);
        let described = [history.subject, history.committer, history.committer_email].map(Option::unwrap);
        assert_eq!(described, ["Fix the cart", "Demo", "demo@example.com"]);
        assert!(clone.open().changes(&root, &head).is_none());
    }

    #[test]
    fn a_rename_changes_both_names() {
        let repo = Scratch::new();
        let before = repo.write("old.py", "a\n").write("same.py", "b\n").commit("Start");
        repo.git(&["mv", "old.py", "new.py"]);
        let changes = repo.open().changes(&before, &repo.commit("Rename")).unwrap();
        let changes: Vec<_> = changes.iter().map(|change| (change.path.as_str(), change.old)).collect();
        assert_eq!(changes, [("new.py", None), ("old.py", Some(GitBlobId::of(b"a\n")))]);
    }
}
