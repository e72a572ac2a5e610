//! Commits, and what changed between them.

use coverline_core::upload::Ancestor;
use coverline_core::{GitBlobId, Sha};

use super::{Git, GitError};

const ANCESTRY_LIMIT: &str = "--max-count=100";

/// The checked-out commit.
pub struct History {
    pub sha: Sha,
    pub parents: Vec<Sha>,
    pub subject: Option<String>,
    pub committer: Option<String>,
    pub committer_email: Option<String>,
    /// This commit and its first-parent ancestors, each with all its parents.
    pub ancestry: Vec<Ancestor>,
}

/// A path whose content differs between two commits. A rename is two of these.
pub struct Change {
    pub path: String,
    /// The earlier content, if that was a regular file.
    pub old: Option<GitBlobId>,
}

impl Git {
    pub fn history(&self) -> Result<History, GitError> {
        // `--header` prints each commit as it is stored. `--parents` would show a shallow clone's oldest as a root.
        let arguments = ["rev-list", "--header", "--encoding=UTF-8", "--first-parent", ANCESTRY_LIMIT, "HEAD", "--"];
        let printed = self.run(&arguments)?;
        let printed = String::from_utf8_lossy(&printed);
        let ancestry: Vec<_> = printed.split('\0').filter_map(parse_ancestor).collect();
        let Some(Ancestor { sha, parents }) = ancestry.first().cloned() else {
            return Err(GitError::NoCheckout("git lists no commit at HEAD".to_owned()));
        };
        let stored = printed.split('\0').next().unwrap_or_default();
        let committer = headers(stored, "committer ").next().and_then(|who| who.rsplit_once('>')?.0.split_once('<'));
        let subject = stored.lines().skip_while(|line| !line.is_empty()).map(str::trim).find(|line| !line.is_empty());
        Ok(History {
            sha,
            parents,
            subject: subject.map(str::to_owned),
            committer: committer.map(|(name, _)| name.trim().to_owned()),
            committer_email: committer.map(|(_, email)| email.to_owned()),
            ancestry,
        })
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
        let mut fields = printed.split_terminator('\0');
        let changes = std::iter::from_fn(|| {
            let (modes_and_ids, path) = (fields.next()?, fields.next()?);
            let old_id = modes_and_ids.split(' ').nth(2).filter(|_| modes_and_ids.starts_with(":100"));
            Some(Change { path: path.to_owned(), old: old_id.and_then(GitBlobId::from_hex) })
        });
        Some(changes.collect())
    }
}

fn parse_ancestor(stored: &str) -> Option<Ancestor> {
    let sha = Sha::parse(stored.split_whitespace().next()?)?;
    Some(Ancestor { sha, parents: headers(stored, "parent ").filter_map(Sha::parse).collect() })
}

fn headers<'a>(stored: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    stored.lines().take_while(|line| !line.is_empty()).filter_map(move |line| line.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;
    use super::*;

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
