//! Folders in which a build offers the repository's files under the names by which they are imported or included.

use coverline_core::path::{extension, file_name, is_of_dependency};

use super::infer::MAX_TIED;
use super::listing::Listing;
use super::text::{cuts, join, parent, within, without_tail};

const INSTALL_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
const INCLUDE_FOLDER: &str = "_virtual_includes";
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const SOURCE_FOLDERS: [&str; 3] = ["src", "lib", "python"];
/// What these hold is not installed with the project.
const SIDE_FOLDERS: [&str; 12] = [
    "example",
    "examples",
    "samples",
    "demo",
    "demos",
    "doc",
    "docs",
    "test",
    "tests",
    "fixtures",
    "vendor",
    "third_party",
];

pub fn holds_copies(folder: &str) -> bool {
    folder.split('/').any(|part| INSTALL_FOLDERS.contains(&part) || part == INCLUDE_FOLDER)
}

/// Files that a copy may have been made from, and the last parts that they share with it.
pub struct Originals<'p, 'a> {
    pub ending: &'p str,
    pub files: Vec<&'a str>,
    /// The copy is among Python's installed packages, as those of every library are.
    pub is_installed: bool,
}

impl<'p> Originals<'p, '_> {
    /// The name of the package at the top.
    pub fn package(&self) -> &'p str {
        self.ending.split('/').next().unwrap_or_default()
    }
}

/// `None` if the path is in no such folder.
pub fn originals<'p, 'a>(path: &'p str, listing: &Listing<'a>) -> Option<Originals<'p, 'a>> {
    let ending_with = |ending, keep: &dyn Fn(&str) -> bool| {
        let mut files: Vec<&str> = listing.ending_with(ending).take(MAX_TIED + 1).collect();
        if files.len() <= MAX_TIED {
            files.retain(|file| keep(file));
        }
        Originals { ending, files, is_installed: false }
    };
    cuts(path).rev().find_map(|(folder, rest)| match folder.rsplit('/').next()? {
        // The whole import name must agree, or a library's `utils.py` would be taken for the repository's.
        name if INSTALL_FOLDERS.contains(&name) || extension(name) == Some("egg") => {
            let originals = ending_with(rest, &|file| !is_python_package(without_tail(file, rest), listing));
            Some(Originals { is_installed: true, ..originals })
        }
        // `bazel-out/CONFIGURATION/bin/PACKAGE/_virtual_includes/TARGET/NAME`, where a rule may add folders to the name.
        INCLUDE_FOLDER => {
            let package = folder.split_once("/bin/").map_or(folder, |(_, package)| package);
            let in_package = |file: &str| within(file, parent(package)).is_some();
            let names = cuts(rest).skip(1).map(|(_, name)| ending_with(name, &in_package));
            names.into_iter().find(|originals| !originals.files.is_empty())
        }
        // An address such as `webpack://shop/src/cart.js` has the name of the project or the host before the path.
        scheme if scheme.len() > "c:".len() && scheme.ends_with(':') && !is_of_dependency(rest) => {
            let (before, ending) = listing.longest_ending(rest).filter(|(before, _)| !before.contains('/'))?;
            (before.is_empty() || ending.contains('/')).then(|| ending_with(ending, &|_| true))
        }
        _ => None,
    })
}

/// Whether `package` may have been installed from `folder`, given how many of its files agree with the repository's.
pub fn may_install(folder: &str, package: &str, agreeing_files: usize, listing: &Listing) -> bool {
    let has_manifest = |folder| MANIFESTS.iter().any(|manifest| listing.get(&join(folder, manifest)).is_some());
    let is_source_folder = SOURCE_FOLDERS.contains(&file_name(folder));
    let is_aside = folder.split('/').any(|part| SIDE_FOLDERS.contains(&part));
    let is_usual = folder.is_empty() || is_source_folder || file_name(folder).replace('-', "_") == package;
    has_manifest(folder)
        || (is_source_folder && has_manifest(parent(folder)))
        || (!is_aside && (is_usual || agreeing_files > 1))
}

/// What is inside a package is imported under a longer name.
fn is_python_package(folder: &str, listing: &Listing) -> bool {
    !matches!(folder, "" | "src") && listing.get(&join(folder, "__init__.py")).is_some()
}
