//! Operations on clean paths. The empty path is the folder that relative paths start from.

use coverline_core::path;

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic())
}

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.to_owned() } else { path::clean(&format!("{folder}/{path}")) }
}

/// The rest of `path` if it is in `folder`. Windows tools disagree on case.
pub fn within<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match folder {
        "" => (!is_absolute(path)).then_some(path),
        "/" => path.strip_prefix('/'),
        _ => {
            let (start, rest) = path.split_at_checked(folder.len())?;
            let same = start == folder || (has_drive(folder) && start.eq_ignore_ascii_case(folder));
            rest.strip_prefix('/').filter(|_| same)
        }
    }
}

/// Each way to cut a path into a folder and the rest, from the longest rest to the file name.
pub fn cuts(path: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let inner = path.match_indices('/').map(|(at, _)| (&path[..at.max(1)], &path[at + 1..]));
    (!is_absolute(path)).then_some(("", path)).into_iter().chain(inner)
}

/// Whether the last parts of `path` are `tail`.
pub fn ends_in(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folder that is left of `path` without `tail`, its last parts.
pub fn without_tail<'p>(path: &'p str, tail: &str) -> &'p str {
    path.strip_suffix(tail).unwrap_or_default().trim_end_matches('/')
}

/// Like [`path::clean`], but keeps the root folder and drops the marker of a long Windows path.
pub fn clean_folder(folder: &str) -> String {
    if folder == "/" { folder.to_owned() } else { path::clean(folder.trim_start_matches(r"\\?\")) }
}
