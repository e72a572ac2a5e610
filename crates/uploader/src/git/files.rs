//! The files of a checkout.

use std::fs;
use std::path::{Component, Path};

use coverline_core::{GitBlobId, blob};

use super::{Git, GitError, output};

const SYMLINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

pub struct TrackedFile {
    pub path: String,
    /// The content in the index. A repository that names objects by SHA-256 has no such id.
    pub indexed: Option<GitBlobId>,
    /// The work tree's content differs from the index, or is gone.
    pub is_modified: bool,
}

#[derive(Default)]
pub struct FileList {
    /// The regular files, sorted by path.
    pub tracked: Vec<TrackedFile>,
    /// Paths that a report may name, but whose text is not this repository's: symlinks and the files of submodules.
    pub foreign: Vec<String>,
}

impl FileList {
    pub fn get(&self, path: &str) -> Option<&TrackedFile> {
        self.tracked.get(self.tracked.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.tracked.iter().map(|file| &file.path).chain(&self.foreign).map(String::as_str)
    }
}

impl Git {
    pub fn files(&self) -> Result<FileList, GitError> {
        let listing = self.run(&["ls-files", "-z", "-t", "--stage", "--modified"])?;
        let mut list = FileList::default();
        let mut submodules = Vec::new();
        let listing = String::from_utf8_lossy(&listing);
        for entry in output::index_entries(&listing) {
            match (entry.mode, list.tracked.last_mut()) {
                (SYMLINK_MODE, _) => list.foreign.push(entry.path.to_owned()),
                (SUBMODULE_MODE, _) => submodules.push(entry.path),
                // A file that is modified or in conflict is listed again.
                (_, Some(last)) if last.path == entry.path => last.is_modified = true,
                _ => list.tracked.push(TrackedFile {
                    path: entry.path.to_owned(),
                    indexed: GitBlobId::from_hex(entry.id),
                    is_modified: false,
                }),
            }
        }
        list.tracked.sort_by(|a, b| a.path.cmp(&b.path));
        list.foreign.extend(self.files_in(&submodules));
        list.foreign.sort();
        list.foreign.dedup();
        Ok(list)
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
        let states: Vec<_> = list.tracked.iter().map(|file| (file.path.as_str(), file.is_modified)).collect();
        assert_eq!(states, [("clean é.py", false), ("edited.py", true), ("gone.py", true)]);
        assert_eq!(list.get("clean é.py").unwrap().indexed, Some(GitBlobId::of(b"a\n")));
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
