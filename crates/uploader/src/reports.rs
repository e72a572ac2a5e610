//! Reads report files and matches their paths to a tree.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use coverline_core::mutants::Mutants;
use coverline_core::settings::Globs;
use coverline_core::{Report, ReportLimits, path};
use coverline_formats::outcomes::MutationReport;
use coverline_formats::paths::{Resolved, Resolver};
use coverline_formats::{Format, Parsed};

use crate::error::Error;
use crate::git::read_inside;
use crate::test_run::RunOutcomes;
use crate::walk;
use crate::work_tree::{self, Disk};

const MAX_NAMES: usize = 10;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Paths")]
pub struct PathArgs {
    /// Remove this folder from the start of the paths in the reports
    #[arg(long, value_name = "FOLDER")]
    strip_prefix: Option<String>,
    /// Put this folder before the relative paths in the reports
    #[arg(long, value_name = "FOLDER")]
    add_prefix: Option<String>,
}

/// A report whose paths are still its tool's.
pub struct Unmatched {
    path: PathBuf,
    parsed: Parsed,
}

pub struct Matched {
    /// The report's own file, or those of several that count as one.
    pub paths: Vec<PathBuf>,
    pub format: Format,
    pub report: Report,
    /// Each starts with the name of its file.
    pub warnings: Vec<String>,
}

impl Matched {
    pub fn name(&self) -> String {
        names(&self.paths)
    }

    pub fn modified(&self) -> Option<SystemTime> {
        written_at(self.paths.first()?)
    }
}

pub fn written_at(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// `a.info, b.info`, or the first few and the number of the rest.
pub fn names(paths: &[PathBuf]) -> String {
    let first: Vec<_> = paths.iter().take(MAX_NAMES).map(|path| path.to_string_lossy()).collect();
    match paths.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Whether `path` is an existing file that one of `others` also names.
pub fn is_one_of<'a>(path: &Path, others: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    let is_same = |path: &Path, other: &Path| other.canonicalize().is_ok_and(|other| other == path);
    path.canonicalize().is_ok_and(|path| others.into_iter().any(|other| is_same(&path, other)))
}

pub fn read(path: &Path) -> Result<Unmatched, Error> {
    parse(path, File::open(path).map_err(Error::file(path))?)
}

/// `path` is what messages call the report.
pub fn parse(path: &Path, content: impl Read) -> Result<Unmatched, Error> {
    match coverline_formats::read(content, &ReportLimits::default()) {
        Ok(parsed) => Ok(Unmatched { path: path.to_owned(), parsed }),
        Err(source) => Err(Error::Report { path: path.to_owned(), source }),
    }
}

pub struct Matcher<'a> {
    resolver: Resolver<'a>,
    /// Canonical.
    root: Option<PathBuf>,
}

impl<'a> Matcher<'a> {
    /// Applies the prefixes alone.
    pub fn without_tree(args: &PathArgs) -> Self {
        Self { resolver: with_prefixes(Resolver::default(), args), root: None }
    }

    /// `root` is absolute, and `files` are relative to it. `symlinks` are among them.
    pub fn new(root: &Path, files: &[&'a str], symlinks: &[String], args: &PathArgs) -> Self {
        let mut resolver = Resolver::new(files.iter().copied()).root(&root.to_string_lossy());
        for manifest in files
            .iter()
            .filter(|file| file.strip_suffix("go.mod").is_some_and(|folder| path::file_name(folder).is_empty()))
        {
            let text = read_inside(root, manifest).unwrap_or_default();
            if let Some(module) = go_module(&String::from_utf8_lossy(&text)) {
                resolver = resolver.go_module(module, manifest.trim_end_matches("go.mod"));
            }
        }
        let root = root.canonicalize().ok();
        if let Some(root) = &root {
            resolver = resolver.work_tree(Disk(root.clone()), symlinks.to_vec());
        }
        Self { resolver: with_prefixes(resolver, args), root }
    }

    /// Files that get no warning if they are not in the tree.
    pub fn ignoring(self, ignore: &Globs) -> Self {
        Self { resolver: self.resolver.ignore(ignore.clone()), ..self }
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// Also gives the warnings about its paths.
    pub fn apply_to_mutants(&self, path: &Path, report: MutationReport) -> (Mutants, Vec<String>) {
        report.resolve(&self.resolver, self.location(path).as_deref())
    }

    /// Where a file is in the tree.
    pub fn location(&self, file: &Path) -> Option<String> {
        walk::relative(&file.canonicalize().ok()?, self.root.as_ref()?)
    }

    pub fn read_all(&self, files: &[PathBuf]) -> Result<Merged, Error> {
        let mut merged = Merged::default();
        for file in files {
            merged.add(self.apply(read(file)?));
        }
        Ok(merged)
    }

    /// Like [`Self::apply`], for a report of the tree as it is now, whose files can show that it was cut short.
    pub fn apply_current(&self, unmatched: Unmatched) -> Result<Matched, Error> {
        match self.resolver.check_listing(&unmatched.parsed, self.location(&unmatched.path).as_deref()) {
            Ok(()) => Ok(self.apply(unmatched)),
            Err(source) => Err(Error::Report { path: unmatched.path, source }),
        }
    }

    pub fn apply(&self, Unmatched { path, parsed }: Unmatched) -> Matched {
        let format = parsed.format;
        let Resolved { mut report, warnings } = self.resolver.resolve(parsed, self.location(&path).as_deref());
        if let (Format::SimpleCov, Some(root)) = (format, &self.root) {
            work_tree::drop_nocov_lines(&mut report, root);
        }
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
        Matched { paths: vec![path], format, report, warnings }
    }
}

fn with_prefixes<'a>(resolver: Resolver<'a>, args: &PathArgs) -> Resolver<'a> {
    let [strip, add] = [&args.strip_prefix, &args.add_prefix].map(|prefix| prefix.as_deref().unwrap_or_default());
    resolver.strip_prefix(strip).add_prefix(add)
}

fn go_module(manifest: &str) -> Option<&str> {
    manifest.trim_start_matches('\u{feff}').lines().find_map(|line| {
        let mut words = line.split("//").next()?.split_whitespace();
        (words.next()? == "module").then(|| Some(words.next()?.trim_matches(['"', '`'])))?
    })
}

/// The sum of some reports.
#[derive(Default)]
pub struct Merged {
    pub report: Report,
    pub warnings: Vec<String>,
    /// The reports' own files.
    pub inputs: Vec<PathBuf>,
    pub test_run: RunOutcomes,
}

impl Merged {
    pub fn add(&mut self, matched: Matched) {
        self.warnings.extend(matched.warnings);
        self.report.merge(matched.report);
        self.inputs.extend(matched.paths);
    }

    /// Adds the warnings that only the sum shows.
    pub fn finish(mut self) -> Self {
        self.warnings.extend(self.report.branch_dispute());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_go_manifest_names_its_module() {
        assert_eq!(go_module("// module old\r\nmodule example.com/shop // new\r\n"), Some("example.com/shop"));
        assert_eq!(go_module("\u{feff}module \"example.com/shop/v2\"\n"), Some("example.com/shop/v2"));
        assert_eq!(go_module("go 1.22\n"), None);
    }
}
