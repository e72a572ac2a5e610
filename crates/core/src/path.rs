//! The one spelling of a path in a report.

use crate::names::has_control;

/// A checkout is never in these folders, so a file there is not the repository's, whatever its name.
const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/rustc/", "/Applications/Xcode", "/Library/Developer/"];
const DEPENDENCY_FOLDERS: [&str; 5] = ["/node_modules/", "/.cargo/", "/pkg/mod/", "/_deps/", "/Program Files"];

/// Forward slashes, no `.` or empty parts, `..` resolved where it can be, and no control characters.
/// A leading slash and leading `..` parts stay. The result is empty if the path names nothing.
pub fn clean(path: &str) -> String {
    if is_clean(path) {
        return path.to_owned();
    }
    let path = path.trim_matches(['\r', '\n']).replace('\\', "/").replace(char::is_control, "\u{FFFD}");
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') && !parts.is_empty() { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// Whether [`clean`] would leave the path as it is, and it names something.
pub fn is_clean(path: &str) -> bool {
    let parts = path.strip_prefix('/').unwrap_or(path).as_bytes();
    // Looking at all pairs of bytes at once spares nearly every path the search for its parts.
    let is_odd = |(before, byte): (&u8, &u8)| (*before == b'/') & matches!(byte, b'/' | b'.');
    let has_plain_parts = !matches!(parts, [] | [b'/' | b'.', ..] | [.., b'/'])
        && !parts.iter().zip(&parts[1..]).fold(false, |found, pair| found | is_odd(pair));
    let has_clean_parts = || {
        let mut parts = parts.split(|&byte| byte == b'/').skip_while(|part| *part == b"..").peekable();
        parts.peek().is_some() && parts.all(|part| !matches!(part, b"" | b"." | b".."))
    };
    (has_plain_parts || has_clean_parts()) && !has_control(path) && memchr::memchr(b'\\', parts).is_none()
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_of_dependency(folder: &str) -> bool {
    let rooted = format!("/{}/", folder.trim_start_matches('/'));
    (folder.starts_with('/') && SYSTEM_FOLDERS.iter().any(|system| rooted.starts_with(system)))
        || DEPENDENCY_FOLDERS.iter().any(|dependencies| rooted.contains(dependencies))
}

/// Names a section of a joined report whose file is not known.
pub fn of_section(number: usize, path: &str) -> String {
    format!("section-{number}/{path}")
}

/// The inverse of [`of_section`]. Any other path stays as it is.
pub fn without_section(path: &str) -> &str {
    let numbered = path.strip_prefix("section-").and_then(|rest| rest.split_once('/'));
    numbered.filter(|(number, _)| number.parse::<usize>().is_ok()).map_or(path, |(_, path)| path)
}

/// The last two parts of a path, or its only one.
pub fn folder_and_name(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..])
}

pub fn extension(path: &str) -> Option<&str> {
    file_name(path).rsplit_once('.').map(|(_, extension)| extension)
}

/// Looks each of `paths` up among `files`. Both are in order of path, and free of repeats.
pub fn find_each<'f, 'p, File>(
    mut files: &'f [File],
    path_of: impl Fn(&File) -> &str,
    paths: impl Iterator<Item = &'p String>,
) -> impl Iterator<Item = Option<&'f File>> {
    paths.map(String::as_str).map(move |path| {
        // Measured files are mostly neighbours, so the next file is tried before a search.
        if path_of(files.first()?) != path {
            files = &files[files.partition_point(|file| path_of(file) < path)..];
        }
        files.first().filter(|file| path_of(file) == path).and_then(|_| files.split_off_first())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_path_agree() {
        for spelling in ["src/a.c", "./src/a.c", "src\\a.c", "src//a.c", "build/../src/./a.c", "src/a.c\r"] {
            assert_eq!(clean(spelling), "src/a.c");
        }
        assert_eq!(clean("../../x/../a.c"), "../../a.c");
        assert_eq!(clean("/usr//include/a.h"), "/usr/include/a.h");
        assert_eq!(clean("a\0b"), "a\u{FFFD}b");
        assert_eq!(clean("größe\u{85}"), "größe\u{FFFD}");
        assert!(is_clean("src/größe.c") && !is_clean("src/a\u{7F}.c"));
        assert_eq!(clean("./"), "");
    }

    #[test]
    fn paths_are_found_next_to_each_other_far_apart_and_not_at_all() {
        let sought = ["a", "b", "bb", "e", "f", "z"].map(String::from);
        let found = find_each(&["b", "c", "d", "e", "f"], |file| file, sought.iter());
        assert!(found.eq([None, Some(&"b"), None, Some(&"e"), Some(&"f"), None]));
    }
}
