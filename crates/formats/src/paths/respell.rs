//! Other spellings of a path that names no file as it stands.

use coverline_core::path;
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::infer::MAX_TIED;
use super::listing::Listing;
use super::text::{cuts, has_drive, join};

const MAX_DOUBLED_DEPTH: usize = 32;
/// Folders of macOS, and Windows' disk as WSL and MSYS name it.
const CASE_BLIND_FOLDERS: [&str; 5] = ["/Users/", "/Volumes/", "/private/", "/mnt/c/", "/c/"];

/// The path as the repository would spell it, if that differs.
pub fn respelled(path: &str, files: &Listing) -> Option<String> {
    let plain = without_address_syntax(path);
    Some(in_tracked_case(&plain, files).unwrap_or(plain)).filter(|new| new != path && path::is_clean(new))
}

/// Bundlers and browsers name a module by an address: `loader!src/my%20cart.vue?type=script`.
pub fn without_address_syntax(path: &str) -> String {
    let module = path.rsplit('!').next().unwrap_or(path);
    let file = module.split('?').next().unwrap_or(module);
    let file = file.strip_prefix("file:").unwrap_or(file);
    path::clean(&percent_decode_str(file).decode_utf8().unwrap_or(file.into()))
}

/// Windows tools change the case of names, and those of macOS take accents apart.
fn in_tracked_case(path: &str, files: &Listing) -> Option<String> {
    let (folder, rest) = cuts(path).rev().take_while(|(_, rest)| files.ending_like(rest).next().is_some()).last()?;
    let slashes = rest.matches('/').count();
    let tails = files.ending_like(rest).take(MAX_TIED).map(|file| cuts(file).rev().nth(slashes).map(|(_, tail)| tail));
    let mut tails = tails.flatten();
    tails.next().filter(|first| tails.all(|other| other == *first)).map(|tail| join(folder, tail))
}

/// Whether the path is on a disk where the case of a name does not matter.
pub fn is_case_blind(path: &str) -> bool {
    has_drive(path) || CASE_BLIND_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// `file` with its last parts in the case that `reported` has, if that is another.
pub fn in_reported_case(file: &str, reported: &str) -> Option<String> {
    let composed = |part: &str| part.nfc().collect::<String>();
    let mut parts: Vec<&str> = file.split('/').collect();
    for (part, other) in parts.iter_mut().rev().zip(reported.rsplit('/')) {
        let (own, spelled) = (composed(part), composed(other));
        if own.to_lowercase() != spelled.to_lowercase() {
            break;
        } else if own != spelled {
            *part = other;
        }
    }
    Some(parts.join("/")).filter(|twin| twin != file)
}

/// Each way to drop a run of folders that comes twice in a row. A source map's path that is taken as relative to the
/// file itself gives `src/parts/src/parts/Menu.vue`.
pub fn undoubled(path: &str) -> Vec<String> {
    let parts: Vec<&str> = path.splitn(MAX_DOUBLED_DEPTH, '/').collect();
    let folders = parts.len() - 1;
    let runs =
        (1..=folders / 2).flat_map(|length| (0..=folders - 2 * length).map(move |start| (start, start + length)));
    let doubled = runs.filter(|&(start, end)| parts[end..].starts_with(&parts[start..end]));
    doubled.map(|(start, end)| [&parts[..start], &parts[end..]].concat().join("/")).collect()
}
