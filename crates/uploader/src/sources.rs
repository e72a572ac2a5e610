//! Names the text of each file, and remembers where to get it should the server lack it.

use std::collections::{BTreeMap, HashSet};

use coverline_core::tree::Tree;
use coverline_core::{GitBlobId, Report, TextDigest};

use crate::git::{Change, FileList, Git, GitError, read_inside};
use crate::threads::together;

/// The texts that may be sent, each with the file of the work tree that should have it, if any does.
pub type Texts = BTreeMap<GitBlobId, Option<String>>;

pub struct Sources {
    /// The tracked files. Measured ones are as in the work tree, so that it agrees with the report's digests.
    pub tree: Tree,
    pub texts: Texts,
}

/// Gives each file of `report` the digest of its text, and then has `encode` take it.
///
/// In CI the measured files are nearly always as committed, so that is assumed while git checks it.
pub fn identify<T>(
    git: &Git,
    files: &FileList,
    report: &mut Report,
    changes: &[Change],
    encode: impl Fn(&Report, Sources) -> T,
) -> Result<T, GitError> {
    let measured: Vec<_> = report.files.keys().filter_map(|path| Some(files.get(path)?.path.as_str())).collect();
    let mut encode_given = |touched: &HashSet<String>| {
        let sources = name_texts(git, files, touched, report, changes);
        encode(report, sources)
    };
    let (if_clean, touched) = together(|| encode_given(&HashSet::new()), || git.touched_near(&measured));
    let mut touched = touched?;
    touched.retain(|path| measured.binary_search(&path.as_str()).is_ok());
    Ok(if touched.is_empty() { if_clean } else { encode_given(&touched) })
}

fn name_texts(
    git: &Git,
    files: &FileList,
    touched: &HashSet<String>,
    report: &mut Report,
    changes: &[Change],
) -> Sources {
    let hash = |path: &str| read_inside(git.root(), path).map(|text| GitBlobId::of(&text));
    let tree = files.tracked.iter().filter_map(|file| {
        let id = match file.indexed {
            Some(id) if !touched.contains(&file.path) => id,
            // A measured file was there when the tests ran, even if it has been cleaned away since.
            indexed => hash(&file.path).or(indexed)?,
        };
        Some((file.path.clone(), id))
    });
    let tree: Tree = tree.collect();

    let mut texts = Vec::with_capacity(report.files.len());
    for (path, coverage) in &mut report.files {
        let Some(id) = tree.get(path).or_else(|| hash(path)) else { continue };
        texts.push((id, Some(path.clone())));
        coverage.text = Some(TextDigest::Git(id));
    }
    let mut texts: Texts = texts.into_iter().collect();
    // The base may not have measured a file, and then only its old text can tell the edited lines from the rest.
    let measured_changes = changes.iter().filter(|change| report.files.contains_key(&change.path));
    for old in measured_changes.filter_map(|change| change.old) {
        texts.entry(old).or_default();
    }
    Sources { tree, texts }
}

#[cfg(test)]
mod tests {
    use coverline_core::FileCoverage;

    use super::*;
    use crate::git::scratch::Scratch;

    fn identify_in(repo: &Scratch, measured: &[&str], changes: &[Change]) -> (Report, Sources) {
        let git = repo.open();
        let mut report = measured.iter().map(|&path| (path, FileCoverage::from_hits([Some(1)]))).collect();
        let sources = identify(&git, &git.files().unwrap(), &mut report, changes, |_, sources| sources).unwrap();
        (report, sources)
    }

    fn id(text: &str) -> GitBlobId {
        GitBlobId::of(text.as_bytes())
    }

    #[test]
    fn digests_and_tree_describe_the_work_tree() {
        let repo = Scratch::new();
        repo.write("clean.py", "a").write("edited.py", "b").write("unmeasured.py", "c").commit("Start");
        repo.write("edited.py", "B").write("generated.py", "d");
        let (report, sources) = identify_in(&repo, &["clean.py", "edited.py", "generated.py", "unknown.py"], &[]);

        let digests: Vec<_> = report.files.values().map(|file| file.text).collect();
        let named = |text| Some(TextDigest::Git(id(text)));
        assert_eq!(digests, [named("a"), named("B"), named("d"), None]);
        let tree: Vec<_> = sources.tree.iter().collect();
        assert_eq!(tree, [("clean.py", id("a")), ("edited.py", id("B")), ("unmeasured.py", id("c"))]);
        let on_disk = |path: &str| Some(path.to_owned());
        let texts =
            [(id("a"), on_disk("clean.py")), (id("B"), on_disk("edited.py")), (id("d"), on_disk("generated.py"))];
        assert_eq!(sources.texts, texts.into());
    }

    #[test]
    fn the_old_text_of_a_measured_file_is_offered() {
        let repo = Scratch::new();
        let before = repo.write("a.py", "old").write("secrets.txt", "old secret").commit("Start");
        let now = repo.write("a.py", "new").write("secrets.txt", "new secret").commit("Edit");
        let (_, sources) = identify_in(&repo, &["a.py"], &repo.open().changes(&before, &now).unwrap());
        assert_eq!(sources.texts, [(id("old"), None), (id("new"), Some("a.py".to_owned()))].into());
    }

    #[test]
    fn a_sha256_repository_is_hashed_from_the_work_tree() {
        let repo = Scratch::made_by(&["init", "--object-format=sha256"]);
        let head = repo.write("a.py", "a").write("b.py", "b").commit("Start");
        let (_, sources) = identify_in(&repo, &["a.py"], &[]);
        assert_eq!(sources.tree.iter().collect::<Vec<_>>(), [("a.py", id("a")), ("b.py", id("b"))]);
        assert_eq!(sources.texts, [(id("a"), Some("a.py".to_owned()))].into());
        assert_eq!(repo.open().history().unwrap().sha, head);
    }
}
