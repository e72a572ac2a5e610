//! Lists the files below a folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The regular files, sorted. Symlinks are not followed, and inner folders that cannot be read are passed over.
pub fn files_below(top: &Path, enter: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut open = vec![fs::read_dir(top)?];
    while let Some(folder) = open.last_mut() {
        let Some(Ok(entry)) = folder.next() else {
            open.pop();
            continue;
        };
        match (entry.file_type(), entry.path()) {
            (Ok(kind), path) if kind.is_file() => files.push(path),
            (Ok(kind), path) if kind.is_dir() && enter(&path) => open.extend(fs::read_dir(path)),
            _ => {}
        }
    }
    files.sort();
    Ok(files)
}

/// `path` from `root` on, with forward slashes. `None` if it is not below `root`.
pub fn relative(path: &Path, root: &Path) -> Option<String> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}
