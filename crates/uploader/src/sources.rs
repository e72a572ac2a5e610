//! Names the text of each file, and remembers where to get it should the server lack it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use coverline_core::outline::Language;
use coverline_core::tree::Tree;
use coverline_core::wire::WantedSources;
use coverline_core::{GitBlobId, Report, Sha, TextDigest};

use crate::checkout::Checkout;
use crate::commit::Changes;
use crate::git::{Filter, Git, GitError, TrackedFile, id_on_disk, read_inside};

const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// The texts that may be sent, each with the file of the work tree that should have it, if any does.
pub type Texts = BTreeMap<GitBlobId, Option<String>>;

pub struct Sources {
    /// The tracked files, if git lists them. Measured ones that were edited are as in the work tree.
    pub tree: Option<Tree>,
    pub texts: Texts,
}

/// Gives each file of `report` the digest of its text.
pub fn identify(checkout: &Checkout, report: &mut Report) -> Result<Sources, GitError> {
    let Checkout { root, git, files } = checkout;
    let measured = files.get_each(report.files.keys());
    let touched = git.as_ref().map(|git| git.touched(&Vec::from_iter(measured.iter().flatten().copied())));
    let touched = touched.transpose()?.unwrap_or_default();
    let tree = tree_with(checkout, &touched);
    let mut texts = Vec::with_capacity(report.files.len());
    for ((path, coverage), tracked) in report.files.iter_mut().zip(measured) {
        let named = match (tracked, &tree) {
            (Some(file @ TrackedFile { filter: Some(_), .. }), _) => name_filtered(root, file),
            (Some(&TrackedFile { indexed: Some(id), .. }), _) if !touched.contains(path.as_str()) => {
                Some((id, Offer::Text))
            }
            (Some(_), Some(tree)) => tree.get(path).map(|id| (id, Offer::Text)),
            // Local settings and submodules may be closed to those who can read the repository.
            _ => id_on_disk(root, path).map(|id| (id, if git.is_some() { Offer::DigestAlone } else { Offer::Text })),
        };
        coverage.text = named.map(|(id, _)| TextDigest::Git(id));
        if let Some((id, Offer::Text)) = named {
            texts.push((id, Some(path.clone())));
        }
    }
    Ok(Sources { tree, texts: texts.into_iter().collect() })
}

/// The tracked files as the index has them, if git lists them.
pub fn tree(checkout: &Checkout) -> Option<Tree> {
    tree_with(checkout, &HashSet::new())
}

fn tree_with(Checkout { root, git, files }: &Checkout, touched: &HashSet<&str>) -> Option<Tree> {
    let entry = |file: &TrackedFile| {
        let id = match file.indexed {
            Some(id) if !touched.contains(file.path.as_str()) => id,
            // A measured file was there when the tests ran, even if it has been cleaned away since.
            indexed => id_on_disk(root, &file.path).or(indexed)?,
        };
        Some((file.path.clone(), id))
    };
    git.as_ref().map(|_| files.tracked.iter().filter_map(entry).collect())
}

/// The measured files whose text, as [`identify`] named it, is not the commit's.
/// Those that git ignores, such as build output, are in no commit and so are not among them.
pub fn uncommitted(Checkout { git, files, .. }: &Checkout, report: &Report, commit_tree: Option<&Sha>) -> Vec<String> {
    let measured = files.get_each(report.files.keys());
    let untracked = git.iter().filter(|_| measured.iter().any(Option::is_none)).flat_map(Git::untracked);
    let staged =
        git.iter().filter(|_| commit_tree.is_none() || files.tree.as_ref() != commit_tree).flat_map(Git::staged);
    let pending: HashSet<_> = staged.chain(untracked).collect();
    let is_edited = |tracked: Option<&TrackedFile>, text| match tracked {
        Some(TrackedFile { indexed: Some(id), filter: None, .. }) => text != Some(TextDigest::Git(*id)),
        _ => false,
    };
    let files = report.files.iter().zip(measured);
    let edited = files.filter(|((path, file), tracked)| pending.contains(*path) || is_edited(*tracked, file.text));
    edited.map(|((path, _), _)| path.clone()).collect()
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

/// The present texts of the source files that the server asked for, and the earlier texts of those and of the measured
/// ones: the base may not have measured a file, and then only its old text can tell the edited lines from the rest.
///
/// Whatever the server asks, it is offered no file that git filters, and beyond the measured ones only tracked code.
pub fn further(
    Checkout { root, git, files }: &Checkout,
    report: &Report,
    changes: &Changes,
    wanted: &WantedSources,
) -> Texts {
    let is_source = |file: &&TrackedFile| file.filter.is_none() && Language::of(&file.path).is_some();
    let sources = wanted.paths.iter().filter_map(|path| files.get(path)).filter(is_source);
    let paths: HashSet<_> = sources.clone().map(|file| &file.path).collect();
    let is_offered = |path: &String| {
        paths.contains(path)
            || (report.files.contains_key(path) && files.get(path).is_none_or(|file| file.filter.is_none()))
    };
    let may_lack_earlier = wanted.lacks_earlier.as_ref().is_none_or(|paths| paths.iter().any(is_offered));
    let changes = git.iter().filter(|_| may_lack_earlier).flat_map(|git| changes.list(git));
    let earlier = changes.filter(|change| is_offered(&change.path)).filter_map(|change| change.old);
    let present = sources
        .filter_map(|file| Some((file.indexed.or_else(|| id_on_disk(root, &file.path))?, Some(file.path.clone()))));
    earlier.map(|id| (id, None)).chain(present).collect()
}

#[cfg(test)]
mod tests {
    use coverline_core::FileCoverage;

    use super::*;
    use crate::git::scratch::Scratch;

    fn identify_in(repo: &Scratch, measured: &[&str]) -> (Report, Sources) {
        let checkout = repo.checkout();
        let mut report = measured.iter().map(|&path| (path, FileCoverage::from_hits([Some(1)]))).collect();
        let sources = identify(&checkout, &mut report).unwrap();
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
        let (report, sources) = identify_in(&repo, &["clean.py", "edited.py", "generated.py", "unknown.py"]);

        let digests: Vec<_> = report.files.values().map(|file| file.text).collect();
        let named = |text| Some(TextDigest::Git(id(text)));
        assert_eq!(digests, [named("a"), named("B"), named("d"), None]);
        let tree: Vec<_> = sources.tree.as_ref().unwrap().iter().collect();
        assert_eq!(tree, [("clean.py", id("a")), ("edited.py", id("B")), ("unmeasured.py", id("c"))]);
        let on_disk = |path: &str| Some(path.to_owned());
        assert_eq!(sources.texts, [(id("a"), on_disk("clean.py")), (id("B"), on_disk("edited.py"))].into());
    }

    #[test]
    fn the_old_text_of_a_measured_file_is_offered_unless_the_server_is_sure_to_have_it() {
        let repo = Scratch::new();
        let parent = repo.write("a.py", "old").write("secrets.txt", "old secret").commit("Start");
        let commit = repo.write("a.py", "new").write("secrets.txt", "new secret").commit("Edit");
        let ((report, _), changes) = (identify_in(&repo, &["a.py"]), Changes::OfPush { parent, commit });
        let offered = |lacking: Option<&str>| {
            let wanted = WantedSources { paths: Vec::new(), lacks_earlier: lacking.map(|path| vec![path.to_owned()]) };
            further(&repo.checkout(), &report, &changes, &wanted)
        };
        assert_eq!(offered(None), [(id("old"), None)].into());
        assert_eq!(offered(Some("a.py")), [(id("old"), None)].into());
        assert_eq!(offered(Some("secrets.txt")), Texts::new());
    }

    #[test]
    fn only_a_text_that_is_not_the_commits_is_uncommitted() {
        let repo = Scratch::new();
        let tracked = ["clean.py", "edited.py", "rewritten.py", "staged.py"];
        tracked.iter().fold(repo.write(".gitignore", "built.py"), |repo, path| repo.write(path, "old")).commit("Start");
        repo.write("staged.py", "new").write("added.py", "new").git(&["add", "."]);
        repo.write("edited.py", "new")
            .write("rewritten.py", "old")
            .write("untracked.py", "new")
            .write("built.py", "new");

        let measured = tracked.into_iter().chain(["added.py", "untracked.py", "built.py"]);
        let mut report = measured.map(|path| (path, FileCoverage::from_hits([Some(1)]))).collect();
        identify(&repo.checkout(), &mut report).unwrap();
        let tree = repo.open().history().unwrap().tree;
        let expected = ["added.py", "edited.py", "staged.py", "untracked.py"];
        assert_eq!(uncommitted(&repo.checkout(), &report, tree.as_ref()), expected);
    }

    #[test]
    fn a_filtered_file_is_named_as_tested_and_sent_only_if_the_filter_is_lfs() {
        let repo = Scratch::new();
        repo.git(&["config", "filter.lfs.clean", "git hash-object --stdin"]);
        repo.git(&["config", "filter.crypt.clean", "git hash-object --stdin"]);
        repo.write(".gitattributes", "big.py filter=lfs\nsecret.py filter=crypt\npointer.py filter=lfs\n");
        repo.write("big.py", "big").write("secret.py", "secret").write("plain.py", "plain");
        repo.write("pointer.py", "version https://git-lfs.github.com/spec/v1\n").commit("Start");
        let (report, sources) = identify_in(&repo, &["big.py", "plain.py", "pointer.py", "secret.py"]);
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
        let paths = ["tax.py", "keys.env", "untracked.py", "../a.py"].map(String::from).into();
        let (wanted, changes) = (WantedSources { paths, lacks_earlier: None }, Changes::Listed(Vec::new()));
        let offered = further(&repo.checkout(), &Report::default(), &changes, &wanted);
        assert_eq!(offered, [(id("tax"), Some("tax.py".into()))].into());
    }

    #[test]
    fn a_sha256_repository_is_hashed_from_the_work_tree() {
        let repo = Scratch::made_by(&["init", "--object-format=sha256"]);
        let head = repo.write("a.py", "a").write("b.py", "b").commit("Start");
        let (_, sources) = identify_in(&repo, &["a.py"]);
        assert_eq!(sources.tree.as_ref().unwrap().iter().collect::<Vec<_>>(), [("a.py", id("a")), ("b.py", id("b"))]);
        assert_eq!(sources.texts, [(id("a"), Some("a.py".to_owned()))].into());
        assert_eq!(repo.open().history().unwrap().sha, head);
    }
}
