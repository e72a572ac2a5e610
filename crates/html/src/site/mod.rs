//! The static site: pages that open from disk, and link only to each other.

mod address;
mod findings;
mod pages;

use std::collections::{BTreeMap, BTreeSet};

use coverline_core::compare::FileChange;
use coverline_core::judge::{BaseCoverage, BuildResult, Judgement};
use coverline_core::listing::{BaseTotals, FileTotals, Listing};
use coverline_core::{Report, Time, Totals};

pub use self::address::{ASSETS_FOLDER, INDEX, PAGES_FOLDER, Page};
use crate::assets;

/// The files of [`ASSETS_FOLDER`], by name.
pub fn assets() -> [(&'static str, String); 5] {
    // Chrome refuses modules from disk. A block keeps a classic script's names to itself.
    let classic = |script: &str| format!("\"use strict\";\n{{\n{script}}}\n");
    [
        ("site.css", [assets::STYLE, include_str!("../../static/site.css")].concat()),
        ("icon.svg", assets::ICON.to_owned()),
        ("source.js", classic(assets::SOURCE_SCRIPT)),
        ("highlight.js", classic(include_str!("../../static/highlight.js"))),
        ("tables.js", classic(include_str!("../../static/tables.js"))),
    ]
}

/// What the site says of its reports on every page.
pub struct Origin {
    /// The project's name.
    pub title: String,
    /// The reports' file names.
    pub reports: Vec<String>,
    /// When the newest was written.
    pub measured_at: Option<Time>,
}

/// What the judge made of the report against a base.
#[derive(Clone, Copy)]
pub struct JudgedChange<'a> {
    pub result: &'a BuildResult,
    pub judgement: &'a Judgement,
    /// In order of path.
    pub files: &'a [FileChange],
    pub base_coverage: BaseCoverage,
}

pub struct Site<'a> {
    origin: Origin,
    report: &'a Report,
    /// The report's files, and those with a finding that no report mentions.
    listing: Listing,
    change: Option<JudgedChange<'a>>,
    /// `None` unless the base's coverage was measured.
    base: Option<BaseTotals<'a>>,
}

impl<'a> Site<'a> {
    pub fn new(origin: Origin, report: &'a Report, change: Option<JudgedChange<'a>>) -> Self {
        let with_findings = change.iter().flat_map(|change| &change.judgement.findings);
        let mut files: BTreeMap<_, _> = with_findings.map(|finding| (&finding.path, Totals::default())).collect();
        files.extend(report.files.iter().map(|(path, file)| (path, file.totals())));
        let files = files.into_iter().map(|(path, totals)| FileTotals { path: path.clone(), totals });
        let measured = change.filter(|change| change.base_coverage == BaseCoverage::Measured);
        let base = measured.map(|change| BaseTotals::new(change.files, |_| true));
        Self { origin, report, listing: Listing::new(files.collect()), change, base }
    }

    pub fn pages(&self) -> Vec<Page<'_>> {
        let paths = || self.listing.files().iter().map(|file| file.path.as_str());
        let folders = paths().flat_map(|path| path.match_indices('/').map(move |(slash, _)| &path[..=slash]));
        let with_functions = self.listing.files().iter().filter(|file| file.totals.functions.total > 0);
        let mut pages = vec![Page::Folder(""), Page::AllFiles];
        pages.extend(folders.collect::<BTreeSet<_>>().into_iter().map(Page::Folder));
        pages.extend(paths().map(Page::Source));
        pages.extend(with_functions.map(|file| Page::Functions(&file.path)));
        pages
    }

    fn file_change(&self, path: &str) -> Option<&'a FileChange> {
        let files = self.change?.files;
        files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &files[at])
    }
}
