//! The files of a checkout.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path};
use std::sync::OnceLock;

use coverline_core::{GitBlobId, Sha, blob, parallel, path};
use gix_index::entry::Mode;

use super::index::{Entry, Seen, is_unchanged};
use super::{Git, GitError};

/// Git tries each of them on every tracked file.
const MAX_PATHSPECS: usize = 50;
/// How many files a thread looks at on disk before it takes more.
const FILES_PER_TURN: usize = 64;

pub struct TrackedFile {
    pub path: String,
    /// The content in the index. A repository that names objects by SHA-256 has no such id.
    pub indexed: Option<GitBlobId>,
    pub filter: Option<Filter>,
    seen: Seen,
    is_surely_clean: OnceLock<bool>,
}

impl TrackedFile {
    fn new(path: String, indexed: Option<GitBlobId>, seen: Seen) -> Self {
        Self { path, indexed, filter: None, seen, is_surely_clean: OnceLock::new() }
    }

    /// If not, only git can tell, by its settings and conversions. The disk is asked once.
    pub fn is_surely_clean(&self, root: &Path) -> bool {
        *self.is_surely_clean.get_or_init(|| match &self.seen {
            Seen::Unknown => false,
            Seen::Exempt => true,
            Seen::Stat(seen) => is_unchanged(seen, &root.join(&self.path)),
            Seen::Racy(seen) => {
                is_unchanged(seen, &root.join(&self.path))
                    && self.indexed.is_some_and(|id| id_on_disk(root, &self.path) == Some(id))
            }
        })
    }
}

/// What `.gitattributes` passes a file through, so that the index may not have the text that was tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Lfs,
    /// It may be there to keep the text secret.
    Other,
}

#[derive(Default)]
pub struct FileList {
    /// The regular files, sorted by path.
    pub tracked: Vec<TrackedFile>,
    pub symlinks: Vec<String>,
    /// A report may name them, but their text is not this repository's.
    pub in_submodules: Vec<String>,
    /// Listed only where the working tree is judged, and without the ignored ones.
    pub untracked: Vec<String>,
    /// The tree that the index makes up, if that is known. Nothing is staged if it is the commit's.
    pub tree: Option<Sha>,
}

impl FileList {
    /// Files of which git knows nothing.
    pub fn of_paths(paths: impl Iterator<Item = String>) -> Self {
        let mut tracked: Vec<_> = paths.map(|path| TrackedFile::new(path, None, Seen::Unknown)).collect();
        tracked.sort_by(|a, b| a.path.cmp(&b.path));
        Self { tracked, ..Self::default() }
    }

    pub fn get(&self, path: &str) -> Option<&TrackedFile> {
        self.tracked.get(self.tracked.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?)
    }

    /// Like [`Self::get`] for each of `paths`, which are in order.
    pub fn get_each<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Vec<Option<&TrackedFile>> {
        path::find_each(&self.tracked, |file| &file.path, paths).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let others = self.symlinks.iter().chain(&self.in_submodules).chain(&self.untracked);
        self.tracked.iter().map(|file| &file.path).chain(others).map(String::as_str)
    }
}

impl Git {
    pub fn files(&self) -> Result<FileList, GitError> {
        let index = self.index()?;
        let (entries, mut submodules) = (index.entries(), Vec::new());
        let tracked = Vec::with_capacity(entries.size_hint().0);
        let mut list = FileList { tracked, tree: index.tree(), ..FileList::default() };
        for Entry { path, mode, id, seen } in entries {
            match (mode, list.tracked.last()) {
                (Mode::SYMLINK, _) => list.symlinks.push(path.into_owned()),
                (Mode::COMMIT, _) => submodules.push(path),
                // A file in conflict is listed again.
                (_, Some(last)) if last.path == path => {}
                _ => list.tracked.push(TrackedFile::new(path.into_owned(), id, seen)),
            }
        }
        list.tracked.sort_by(|a, b| a.path.cmp(&b.path));
        let submodules: Vec<&str> = submodules.iter().map(AsRef::as_ref).collect();
        list.in_submodules = self.files_in(&submodules);
        self.mark_filtered(&mut list.tracked);
        Ok(list)
    }

    /// Git is slow to look up the attributes of every file, so it is asked only if some filter is named.
    fn mark_filtered(&self, tracked: &mut [TrackedFile]) {
        let attributes = tracked.iter().filter(|file| file.path.ends_with(".gitattributes"));
        let mut texts = attributes.filter_map(|file| read_inside(self.root(), &file.path));
        if !texts.any(|text| String::from_utf8_lossy(&text).contains("filter=")) {
            return;
        }
        let any_filter = [".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
        for (filter, pathspecs) in [(Filter::Other, &any_filter[..]), (Filter::Lfs, &[":(attr:filter=lfs)"])] {
            let listing = self.ask(&[&["ls-files", "-z", "--"], pathspecs].concat()).unwrap_or_default();
            for path in listing.split_terminator('\0') {
                if let Ok(at) = tracked.binary_search_by(|file| file.path.as_str().cmp(path)) {
                    tracked[at].filter = Some(filter);
                }
            }
        }
    }

    /// The paths of those of `files` that may differ from the index, or are gone. In CI there are mostly none to ask
    /// git about.
    pub fn touched<'f>(&self, files: &[&'f TrackedFile]) -> Result<HashSet<&'f str>, GitError> {
        let in_doubt = parallel::map(&Vec::from_iter(files.chunks(FILES_PER_TURN)), |files| {
            Vec::from_iter(
                files.iter().filter(|file| !file.is_surely_clean(self.root())).map(|file| file.path.as_str()),
            )
        });
        let in_doubt = in_doubt.concat();
        if in_doubt.is_empty() {
            return Ok(HashSet::new());
        }
        let command = ["--literal-pathspecs", "diff-files", "-z", "--name-only", "--ignore-submodules", "--"];
        let places = if in_doubt.len() <= MAX_PATHSPECS { &in_doubt[..] } else { &[] };
        let listing = self.run(&[&command, places].concat())?;
        let listing = String::from_utf8_lossy(&listing);
        let listed: HashSet<_> = listing.split_terminator('\0').collect();
        Ok(in_doubt.into_iter().filter(|path| listed.contains(path)).collect())
    }

    fn files_in(&self, submodules: &[&str]) -> Vec<String> {
        if submodules.is_empty() {
            return Vec::new();
        }
        let arguments = [&["--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--"], submodules].concat();
        self.ask(&arguments).unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }
}

/// Reads a regular file below `root`. Reports choose the paths, so one that leaves `root`, enters `.git` or passes
/// through a symlink gives `None`, as does a file too large to send.
pub fn read_inside(root: &Path, path: &str) -> Option<Vec<u8>> {
    let mut reached = root.to_owned();
    let mut found = None;
    for part in Path::new(path).components() {
        let Component::Normal(name) = part else { return None };
        if is_git_folder(&name.to_string_lossy()) {
            return None;
        }
        reached.push(name);
        found = Some(fs::symlink_metadata(&reached).ok().filter(|found| !found.is_symlink())?);
    }
    found.filter(|found| found.is_file() && found.len() <= blob::MAX_BYTES as u64)?;
    fs::read(reached).ok()
}

/// As [`read_inside`] finds the file.
pub fn id_on_disk(root: &Path, path: &str) -> Option<GitBlobId> {
    read_inside(root, path).map(|text| GitBlobId::of(&text))
}

/// Windows ignores a name's trailing dots and spaces, and knows the folder by a short name too.
fn is_git_folder(name: &str) -> bool {
    name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;
    use super::*;

    fn touched(git: &Git) -> Vec<String> {
        let tracked = git.files().unwrap().tracked;
        let mut touched = Vec::from_iter(git.touched(&Vec::from_iter(&tracked)).unwrap().into_iter().map(String::from));
        touched.sort();
        touched
    }

    fn listed_by_git(repo: &Scratch) -> Vec<(String, Option<GitBlobId>)> {
        let listing = repo.git(&["ls-files", "-z", "--stage"]);
        let entries = super::super::output::index_entries(&listing);
        entries.map(|entry| (entry.path.to_owned(), GitBlobId::from_hex(entry.id))).collect()
    }

    #[test]
    fn every_form_of_index_gives_gits_own_list_and_edits() {
        let forms: [&[&str]; 6] = [
            &["update-index", "--index-version=2"],
            &["update-index", "--index-version=4"],
            &["update-index", "--split-index"],
            &["-c", "index.skipHash=true", "-c", "index.threads=2", "update-index", "--force-write-index"],
            &["-c", "core.untrackedCache=true", "status"],
            &["sparse-checkout", "set", "--sparse-index", "src"],
        ];
        for form in forms {
            let repo = Scratch::new();
            repo.write("clean é.py", "a").write("docs/deep/b.py", "b").write("src/edited.py", "c");
            repo.write("src/gone.py", "d").write("src/staged.py", "e").commit("Start");
            repo.git(form);
            repo.write("src/staged.py", "E").write("src/added.py", "f").git(&["add", "src"]);
            repo.write("src/edited.py", "C").write("src/untracked.py", "g");
            fs::remove_file(repo.path().join("src/gone.py")).unwrap();

            let list = repo.open().files().unwrap();
            assert_ne!(list.tree, repo.open().history().unwrap().tree, "{form:?}");
            let listed: Vec<_> = list.tracked.into_iter().map(|file| (file.path, file.indexed)).collect();
            assert_eq!((listed.len(), listed), (6, listed_by_git(&repo)), "{form:?}");
            assert_eq!(touched(&repo.open()), ["src/edited.py", "src/gone.py"], "{form:?}");
        }
    }

    #[test]
    fn a_linked_work_tree_has_its_own_index_from_any_folder() {
        let (repo, outside) = (Scratch::new(), tempfile::tempdir().unwrap());
        repo.write("src/a.py", "a").commit("Start");
        let linked = outside.path().join("linked");
        repo.git(&["worktree", "add", linked.to_str().unwrap()]);
        repo.write("src/b.py", "b").commit("Add");
        for (root, expected) in [(repo.path(), &["src/a.py", "src/b.py"][..]), (&linked, &["src/a.py"])] {
            let git = Git::open(&root.join("src")).unwrap();
            assert_eq!(Vec::from_iter(git.files().unwrap().paths()), expected);
            assert_eq!(touched(&git), [""; 0]);
        }
    }

    #[test]
    fn a_fresh_clone_needs_no_question_to_git() {
        let origin = Scratch::new();
        origin.write("a.py", "a").write("src/b.py", "b").commit("Start");
        let clone = origin.shallow_clone();
        let list = clone.open().files().unwrap();
        assert!(list.tracked.iter().all(|file| file.is_surely_clean(clone.path())));
        assert!(list.tree.is_some() && list.tree == clone.open().history().unwrap().tree);
    }

    #[test]
    fn a_file_as_old_as_the_index_is_clean_only_by_its_text_or_gits_word() {
        let origin = Scratch::new();
        origin
            .write(".gitattributes", "stamped.py ident\n")
            .write("stamped.py", "$Id$")
            .write("a.py", "a")
            .commit("Start");
        let clone = origin.shallow_clone();
        let racy = |path: &str, indexed: &[u8]| {
            let seen = Seen::Racy(super::super::index::stat_on_disk(&clone.path().join(path)).unwrap());
            TrackedFile::new(path.into(), Some(GitBlobId::of(indexed)), seen)
        };
        assert!(racy("a.py", b"a").is_surely_clean(clone.path()) && !racy("a.py", b"b").is_surely_clean(clone.path()));
        assert_eq!(clone.open().touched(&[&racy("stamped.py", b"$Id$")]).unwrap(), HashSet::new());
    }

    #[test]
    fn many_edited_files_are_all_found() {
        let (repo, paths) =
            (Scratch::new(), Vec::from_iter((0..=MAX_PATHSPECS).map(|number| format!("{number:02}.py"))));
        paths.iter().fold(repo.write("clean.py", "a"), |repo, path| repo.write(path, "old")).commit("Start");
        paths.iter().for_each(|path| _ = repo.write(path, "edited"));
        assert_eq!(touched(&repo.open()), paths);
    }

    #[test]
    fn each_of_several_paths_is_found_as_it_is_alone() {
        let list = FileList::of_paths(["b", "c", "e", "g"].map(String::from).into_iter());
        let paths = ["a", "b", "c", "d", "g", "h"].map(String::from);
        let found = list.get_each(paths.iter()).into_iter().map(|file| file.map(|file| &file.path));
        assert!(found.eq(paths.iter().map(|path| list.get(path).map(|file| &file.path))));
    }

    #[test]
    fn a_submodules_files_are_named() {
        let (library, repo) = (Scratch::new(), Scratch::new());
        library.write("util.c", "a\n").commit("Start");
        repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.path().to_str().unwrap(), "lib"]);
        repo.commit("Add the library");
        assert_eq!(repo.open().files().unwrap().paths().collect::<Vec<_>>(), [".gitmodules", "lib/util.c"]);
    }

    #[cfg(unix)]
    #[test]
    fn only_regular_files_inside_the_checkout_are_read() {
        let (outside, repo) = (Scratch::new(), Scratch::new());
        outside.write("notes.txt", "private\n");
        repo.write("src/a.py", "a\n");
        std::os::unix::fs::symlink(outside.path().join("notes.txt"), repo.path().join("link.py")).unwrap();
        std::os::unix::fs::symlink(outside.path(), repo.path().join("folder")).unwrap();
        let absolute = outside.path().join("notes.txt");
        let climbing = format!("../{}/notes.txt", outside.path().file_name().unwrap().display());

        assert_eq!(read_inside(repo.path(), "src/a.py").unwrap(), b"a\n");
        for path in ["link.py", "folder/notes.txt", &climbing, absolute.to_str().unwrap(), ".git/config", "src", ""] {
            assert_eq!(read_inside(repo.path(), path), None, "{path}");
        }
    }
}
