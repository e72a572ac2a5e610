//! The site's pages, and where each is kept.

use coverline_core::blob::Address;
use coverline_core::path;

pub const INDEX: &str = "index.html";
pub const PAGES_FOLDER: &str = "pages";
pub const ASSETS_FOLDER: &str = "assets";

const MAX_NAME_CHARACTERS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page<'a> {
    /// Its path ends with a slash, or is empty for the front page.
    Folder(&'a str),
    AllFiles,
    Source(&'a str),
    Functions(&'a str),
}

impl Page<'_> {
    /// From the site's folder. Only letters and digits of a report's path reach it, so no path can lead outside, be too
    /// long, or mean another page on a disk that ignores case.
    pub fn location(self) -> String {
        let (path, suffix) = match self {
            Self::Folder("") => return INDEX.to_owned(),
            Self::AllFiles => return format!("{PAGES_FOLDER}/all.html"),
            Self::Folder(path) | Self::Source(path) => (path, ""),
            Self::Functions(path) => (path, ".functions"),
        };
        let words = path::file_name(path.trim_end_matches('/')).split(|c: char| !c.is_ascii_alphanumeric());
        let name: String = words.filter(|word| !word.is_empty()).flat_map(|word| [word, "-"]).collect();
        let digest = Address::of(path.as_bytes()).to_string();
        format!("{PAGES_FOLDER}/{name:.MAX_NAME_CHARACTERS$}{digest:.20}{suffix}.html")
    }

    /// The way from this page to the site's folder.
    pub(super) fn top(self) -> &'static str {
        if self == Page::Folder("") { "" } else { "../" }
    }

    pub(super) fn link_to(self, other: Page) -> String {
        format!("{}{}", self.top(), other.location())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_path_gets_a_plain_name_of_its_own() {
        let long = "x".repeat(4000);
        let paths =
            ["../../a.c", "/etc/a.c", "C:/a.c", "a.c", "A.c", "a?c", "con.c", ".hidden", "index.html", "é", &long];
        let names = paths.map(|path| Page::Source(path).location().replacen("pages/", "", 1).to_lowercase());
        for name in &names {
            let stem = name.trim_end_matches(".html");
            assert!(stem.len() <= 60 && stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{name}");
        }
        assert_eq!(BTreeSet::from(names).len(), paths.len());
    }
}
