//! Names the text of each file, and remembers where to get it should the server lack it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use coverline_core::outline::Language;
use coverline_core::tree::Tree;
use coverline_core::{GitBlobId, Report, TextDigest};

use crate::checkout::Checkout;
use crate::git::{Change, Filter, Git, GitError, TrackedFile, read_inside};
use crate::threads::together;

const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// The texts that may be sent, each with the file of the work tree that should have it, if any does.
pub type Texts = BTreeMap<GitBlobId, Option<String>>;

pub struct Sources {
    /// The tracked files, if git lists them. Measured ones that were edited are as in the work tree.
    pub tree: Option<Tree>,
    pub texts: Texts,
}

/// Gives each file of `report` the digest of its text, and then has `encode` take it.
///
/// In CI the measured files are nearly always as committed, so that is assumed while git checks it.
pub fn identify<T>(
    checkout: &Checkout,
    report: &mut Report,
    changes: &[Change],
    encode: impl Fn(&Report, Sources) -> T,
) -> Result<T, GitError> {
    let tracked = |path: &String| Some(checkout.files.get(path)?.path.as_str());
    let measured: Vec<_> = report.files.keys().filter_map(tracked).collect();
    let mut encode_given = |touched: &HashSet<String>| {
        let sources = name_texts(checkout, touched, report, changes);
        encode(report, sources)
    };
    let Some(git) = &checkout.git else { return Ok(encode_given(&HashSet::new())) };
    let (if_clean, touched) = together(|| encode_given(&HashSet::new()), || git.touched_near(&measured));
    let mut touched = touched?;
    touched.retain(|path| measured.binary_search(&path.as_str()).is_ok());
    Ok(if touched.is_empty() { if_clean } else { encode_given(&touched) })
}

fn name_texts(checkout: &Checkout, touched: &HashSet<String>, report: &mut Report, changes: &[Change]) -> Sources {
    let Checkout { root, files, .. } = checkout;
    let hash = |path: &str| read_inside(root, path).map(|text| GitBlobId::of(&text));
    let entry = |file: &TrackedFile| {
        let id = match file.indexed {
            Some(id) if !touched.contains(&file.path) => id,
            // A measured file was there when the tests ran, even if it has been cleaned away since.
            indexed => hash(&file.path).or(indexed)?,
        };
        Some((file.path.clone(), id))
    };
    let tree: Option<Tree> = checkout.git.as_ref().map(|_| files.tracked.iter().filter_map(entry).collect());

    let filtered = files.tracked.iter().filter(|file| file.filter.is_some());
    let filtered: HashMap<&str, &TrackedFile> = filtered.map(|file| (file.path.as_str(), file)).collect();
    let mut texts = Vec::with_capacity(report.files.len());
    for (path, coverage) in &mut report.files {
        let named = match filtered.get(path.as_str()) {
            Some(file) => name_filtered(root, file),
            None => match tree.as_ref().map(|tree| tree.get(path)) {
                Some(Some(id)) => Some((id, Offer::Text)),
                // Local settings and submodules may be closed to those who can read the repository.
                Some(None) => hash(path).map(|id| (id, Offer::DigestAlone)),
                None => hash(path).map(|id| (id, Offer::Text)),
            },
        };
        coverage.text = named.map(|(id, _)| TextDigest::Git(id));
        if let Some((id, Offer::Text)) = named {
            texts.push((id, Some(path.clone())));
        }
    }
    let mut texts: Texts = texts.into_iter().collect();
    // The base may not have measured a file, and then only its old text can tell the edited lines from the rest.
    let is_measured = |path: &String| report.files.contains_key(path) && !filtered.contains_key(path.as_str());
    for old in changes.iter().filter(|change| is_measured(&change.path)).filter_map(|change| change.old) {
        texts.entry(old).or_default();
    }
    Sources { tree, texts }
}

/// The measured files whose text, as [`identify`] named it, is not the commit's.
/// Those that git ignores, such as build output, are in no commit and so are not among them.
pub fn uncommitted(Checkout { git, files, .. }: &Checkout, report: &Report) -> Vec<String> {
    let has_untracked = report.files.keys().any(|path| files.get(path).is_none());
    let untracked = git.iter().filter(|_| has_untracked).flat_map(Git::untracked);
    let pending: HashSet<_> = git.iter().flat_map(Git::staged).chain(untracked).collect();
    let is_edited = |path: &String, text| match files.get(path) {
        Some(TrackedFile { indexed: Some(id), filter: None, .. }) => text != Some(TextDigest::Git(*id)),
        _ => false,
    };
    let edited = report.files.iter().filter(|(path, file)| pending.contains(*path) || is_edited(path, file.text));
    edited.map(|(path, _)| path.clone()).collect()
}

#[derive(Clone, Copy)]
enum Offer {
    Text,
    DigestAlone,
}

/// The tests saw the work tree's text, where the index has a pointer or a cipher.
fn name_filtered(root: &Path, file: &TrackedFile) -> Option<(GitBlobId, Offer)> {
    let text = read_inside(root, &file.path).filter(|text| !text.starts_with(LFS_POINTER))?;
    let id = GitBlobId::of(&text);
    let is_open = file.filter == Some(Filter::Lfs) || file.indexed == Some(id);
    Some((id, if is_open { Offer::Text } else { Offer::DigestAlone }))
}

/// The present and earlier texts of the source files that the server asked for. Whatever it asks, only tracked files in
/// a programming language are offered, and none that git filters.
pub fn unreported(Checkout { root, files, .. }: &Checkout, changes: &[Change], wanted: &[String]) -> Texts {
    let is_offered = |file: &&TrackedFile| file.filter.is_none() && Language::of(&file.path).is_some();
    let offered = wanted.iter().filter_map(|path| files.get(path)).filter(is_offered);
    let paths: HashSet<_> = offered.clone().map(|file| &file.path).collect();
    let earlier = changes.iter().filter(|change| paths.contains(&change.path)).filter_map(|change| change.old);
    let present = offered.filter_map(|file| {
        let id = file.indexed.or_else(|| Some(GitBlobId::of(&read_inside(root, &file.path)?)))?;
        Some((id, Some(file.path.clone())))
    });
    earlier.map(|id| (id, None)).chain(present).collect()
}

#[cfg(test)]
mod tests {
    use coverline_core::FileCoverage;

    use super::*;
    use crate::git::scratch::Scratch;

    fn identify_in(repo: &Scratch, measured: &[&str], changes: &[Change]) -> (Report, Sources) {
        let checkout = repo.checkout();
        let mut report = measured.iter().map(|&path| (path, FileCoverage::from_hits([Some(1)]))).collect();
        let sources = identify(&checkout, &mut report, changes, |_, sources| sources).unwrap();
        (report, sources)
    }

    fn id(text: &str) -> GitBlobId {
        GitBlobId::of(text.as_bytes())
    }

    #[test]
    fn digests_describe_the_work_tree_and_only_tracked_text_is_offered() {
        let repo = Scratch::new();
        repo.write("clean.py", "a").write("edited.py", "b").write("unmeasured.py", "c").commit("Start");
        repo.write("edited.py", "B").write("generated.py", "d");
        let (report, sources) = identify_in(&repo, &["clean.py", "edited.py", "generated.py", "unknown.py"], &[]);

        let digests: Vec<_> = report.files.values().map(|file| file.text).collect();
        let named = |text| Some(TextDigest::Git(id(text)));
        assert_eq!(digests, [named("a"), named("B"), named("d"), None]);
        let tree: Vec<_> = sources.tree.as_ref().unwrap().iter().collect();
        assert_eq!(tree, [("clean.py", id("a")), ("edited.py", id("B")), ("unmeasured.py", id("c"))]);
        let on_disk = |path: &str| Some(path.to_owned());
        assert_eq!(sources.texts, [(id("a"), on_disk("clean.py")), (id("B"), on_disk("edited.py"))].into());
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
    fn a_filtered_file_is_named_as_tested_and_sent_only_if_the_filter_is_lfs() {
        let repo = Scratch::new();
        repo.git(&["config", "filter.lfs.clean", "git hash-object --stdin"]);
        repo.git(&["config", "filter.crypt.clean", "git hash-object --stdin"]);
        repo.write(".gitattributes", "big.py filter=lfs\nsecret.py filter=crypt\npointer.py filter=lfs\n");
        repo.write("big.py", "big").write("secret.py", "secret").write("plain.py", "plain");
        repo.write("pointer.py", "version https://git-lfs.github.com/spec/v1\n").commit("Start");
        let (report, sources) = identify_in(&repo, &["big.py", "plain.py", "pointer.py", "secret.py"], &[]);
        let named = |text| Some(TextDigest::Git(id(text)));
        assert!(report.files.values().map(|file| file.text).eq([named("big"), named("plain"), None, named("secret")]));
        let on_disk = |name| (id(name), Some(format!("{name}.py")));
        assert_eq!(sources.texts, [on_disk("big"), on_disk("plain")].into());
    }

    #[test]
    fn a_server_is_offered_only_tracked_code() {
        let repo = Scratch::new();
        repo.write("tax.py", "tax").write("keys.env", "keys").commit("Start");
        repo.write("untracked.py", "local");
        let wanted = ["tax.py", "keys.env", "untracked.py", "../a.py"].map(String::from);
        assert_eq!(unreported(&repo.checkout(), &[], &wanted), [(id("tax"), Some("tax.py".into()))].into());
    }

    #[test]
    fn a_sha256_repository_is_hashed_from_the_work_tree() {
        let repo = Scratch::made_by(&["init", "--object-format=sha256"]);
        let head = repo.write("a.py", "a").write("b.py", "b").commit("Start");
        let (_, sources) = identify_in(&repo, &["a.py"], &[]);
        assert_eq!(sources.tree.as_ref().unwrap().iter().collect::<Vec<_>>(), [("a.py", id("a")), ("b.py", id("b"))]);
        assert_eq!(sources.texts, [(id("a"), Some("a.py".to_owned()))].into());
        assert_eq!(repo.open().history().unwrap().sha, head);
    }
}
