//! What a report's own path, and the name of a group in it, say about where its files are.

use coverline_core::path::file_name;

use super::listing::Listing;
use super::narrow;
use super::text::{cuts, join, parent, within};

/// Tools name their output folders with these words, whatever folders the repository has.
const OUTPUT_WORDS: [&str; 9] = ["coverage", "build", "target", "out", "report", "reports", "site", "test", "tests"];
const MAX_MIRROR_DEPTH: usize = 16;

#[derive(Clone)]
pub struct Place<'p> {
    location: &'p str,
    /// The folders that hold the report, from the root to its own, and then the one that its path mirrors.
    homes: Vec<String>,
    /// In lower case. It is empty outside a group.
    group: String,
}

impl<'p> Place<'p> {
    /// `location` is the report's path from the root. A report outside the checkout counts as at the root.
    pub fn new(location: &'p str, files: &Listing) -> Self {
        let location = within(location, "").filter(|location| !location.starts_with("../")).unwrap_or_default();
        let mut homes: Vec<String> = cuts(location).map(|(folder, _)| folder.to_owned()).collect();
        let nearest = homes.iter().rfind(|home| files.has_folder(home)).map_or("", String::as_str);
        let mirrored = mirrored_folder(nearest, location, files).or_else(|| mirrored_folder("", location, files));
        homes.extend(mirrored.filter(|folder| !homes.contains(folder)));
        Self { location, homes, group: String::new() }
    }

    pub fn in_group(&self, name: &str) -> Self {
        Self { group: name.to_lowercase(), ..self.clone() }
    }

    /// The likeliest comes last.
    pub fn homes(&self) -> impl Iterator<Item = &str> {
        self.homes.iter().map(String::as_str)
    }

    /// Keeps the files whose folders the group names best, and of those the nearest to the report.
    pub fn prefer_near(&self, files: &mut Vec<&str>) {
        narrow(files, |file| self.likeness_to_group(file));
        // An aggregate report's own module says nothing about a group that is named after no folder.
        if self.group.is_empty() || files.iter().any(|file| self.likeness_to_group(file) > 0) {
            self.homes().for_each(|home| narrow(files, |file| within(file, home).is_some()));
        }
    }

    /// Whether the report's path has the name of this project's folder, as `coverage/shop.info` has of `apps/shop`.
    pub fn names(&self, project: &str) -> bool {
        let name = file_name(project);
        !OUTPUT_WORDS.contains(&name) && has_word(self.location, name)
    }

    /// A group is named after its module, and a module more or less after its folders.
    pub fn likeness_to_group(&self, file: &str) -> usize {
        if self.group.is_empty() {
            return 0;
        }
        let folders = parent(file).to_lowercase();
        let module = file_name(&self.group);
        let likeness = |folder: &str| match has_word(&self.group, folder) {
            true => 1 + folder.len() + usize::from(folder == module),
            false => has_word(folder, module).into(),
        };
        folders.split('/').map(likeness).sum()
    }
}

/// The deepest folder below `base` whose path the report's path repeats, as `coverage/apps/shop` does `apps/shop`.
fn mirrored_folder(base: &str, location: &str, files: &Listing) -> Option<String> {
    let parts: Vec<&str> = within(parent(location), base)?.split('/').take(MAX_MIRROR_DEPTH).collect();
    let runs = (1..parts.len()).flat_map(|start| (start..parts.len()).map(move |end| start..=end));
    let runs = runs.map(|run| parts[run].join("/")).filter(|run| !OUTPUT_WORDS.contains(&run.as_str()));
    runs.map(|run| join(base, &run)).filter(|folder| files.has_folder(folder)).max_by_key(String::len)
}

fn has_word(text: &str, word: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    };
    !word.is_empty() && text.match_indices(word).any(stands_alone)
}
