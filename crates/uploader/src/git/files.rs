//! The files of a checkout.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path};

use coverline_core::{GitBlobId, blob};

use super::{Git, GitError, output};

const SYMLINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";
/// Git tries each of them on every tracked file.
const MAX_PATHSPECS: usize = 8;
const MAX_PATHSPEC_DEPTH: usize = 4;
/// Git would start its threads by the size of the checkout, however few files it is asked about.
const FILES_WORTH_THREADS: usize = 1000;

pub struct TrackedFile {
    pub path: String,
    /// The content in the index. A repository that names objects by SHA-256 has no such id.
    pub indexed: Option<GitBlobId>,
    pub filter: Option<Filter>,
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
}

impl FileList {
    /// Files of which git knows nothing.
    pub fn of_paths(paths: impl Iterator<Item = String>) -> Self {
        let mut tracked: Vec<_> = paths.map(|path| TrackedFile { path, indexed: None, filter: None }).collect();
        tracked.sort_by(|a, b| a.path.cmp(&b.path));
        Self { tracked, ..Self::default() }
    }

    pub fn get(&self, path: &str) -> Option<&TrackedFile> {
        self.tracked.get(self.tracked.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let others = self.symlinks.iter().chain(&self.in_submodules).chain(&self.untracked);
        self.tracked.iter().map(|file| &file.path).chain(others).map(String::as_str)
    }
}

impl Git {
    pub fn files(&self) -> Result<FileList, GitError> {
        let listing = self.run(&["ls-files", "-z", "--stage"])?;
        let mut list = FileList::default();
        let mut submodules = Vec::new();
        let (listing, _) = encoding_rs::UTF_8.decode_without_bom_handling(&listing);
        for entry in output::index_entries(&listing) {
            match (entry.mode, list.tracked.last()) {
                (SYMLINK_MODE, _) => list.symlinks.push(entry.path.to_owned()),
                (SUBMODULE_MODE, _) => submodules.push(entry.path),
                // A file in conflict is listed again.
                (_, Some(last)) if last.path == entry.path => {}
                _ => {
                    let indexed = GitBlobId::from_hex(entry.id);
                    list.tracked.push(TrackedFile { path: entry.path.to_owned(), indexed, filter: None });
                }
            }
        }
        list.tracked.sort_by(|a, b| a.path.cmp(&b.path));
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

    /// The tracked files near `paths` that may differ from the index, or are gone. Looking at every file of a large
    /// checkout would take longer than the rest of a small upload.
    pub fn touched_near(&self, paths: &[&str]) -> Result<HashSet<String>, GitError> {
        let places = covering(paths);
        if places.is_empty() {
            return Ok(HashSet::new());
        }
        let preload = format!("core.preloadIndex={}", paths.len() >= FILES_WORTH_THREADS);
        let command =
            ["-c", &preload, "--literal-pathspecs", "diff-files", "-z", "--name-only", "--ignore-submodules", "--"];
        let listing = self.run(&command.into_iter().chain(places).collect::<Vec<_>>())?;
        Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
    }

    fn files_in(&self, submodules: &[&str]) -> Vec<String> {
        if submodules.is_empty() {
            return Vec::new();
        }
        let arguments = [&["--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--"], submodules].concat();
        self.ask(&arguments).unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }
}

/// A few files or folders that hold all of `paths`, as deep as their number allows.
fn covering<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let at_depth = |depth: usize| {
        let mut places = Vec::new();
        for path in paths {
            let place = path.match_indices('/').nth(depth).map_or(*path, |(slash, _)| &path[..slash]);
            if places.last() != Some(&place) {
                places.push(place);
            }
        }
        Some(places).filter(|places| places.len() <= MAX_PATHSPECS)
    };
    (0..MAX_PATHSPEC_DEPTH).map_while(at_depth).last().unwrap_or_else(|| vec!["."])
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

/// Windows ignores a name's trailing dots and spaces, and knows the folder by a short name too.
fn is_git_folder(name: &str) -> bool {
    name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;
    use super::*;

    #[test]
    fn edits_and_deletions_are_told_from_clean_files() {
        let repo = Scratch::new();
        repo.write("clean é.py", "a\n").write("edited.py", "b\n").write("gone.py", "c\n").commit("Start");
        repo.write("edited.py", "B\n").write("untracked.py", "d\n");
        fs::remove_file(repo.path().join("gone.py")).unwrap();

        let list = repo.open().files().unwrap();
        let paths: Vec<_> = list.paths().collect();
        assert_eq!(paths, ["clean é.py", "edited.py", "gone.py"]);
        assert_eq!(repo.open().touched_near(&paths).unwrap(), ["edited.py", "gone.py"].map(String::from).into());
        assert_eq!(list.get("clean é.py").unwrap().indexed, Some(GitBlobId::of(b"a\n")));
    }

    #[test]
    fn many_files_are_covered_by_a_few_folders() {
        let names = |prefix: &str| (0..=MAX_PATHSPECS).map(|number| format!("{prefix}{number}.py")).collect::<Vec<_>>();
        let (nested, flat) = (names("src/cart/"), names(""));
        let paths: Vec<_> = nested.iter().map(String::as_str).chain(["top.py"]).collect();
        assert_eq!(covering(&paths), ["src/cart", "top.py"]);
        assert_eq!(covering(&flat.iter().map(String::as_str).collect::<Vec<_>>()), ["."]);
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
