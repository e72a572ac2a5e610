//! Reads report files and matches their paths to a tree.

use std::fs::File;
use std::path::{Path, PathBuf};

use coverline_core::{Report, ReportLimits, path};
use coverline_formats::paths::Resolver;
use coverline_formats::{Format, Parsed};

use crate::error::Error;
use crate::git::read_inside;
use crate::walk;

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
    /// The report's own file.
    pub path: PathBuf,
    pub format: Format,
    pub report: Report,
    pub warnings: Vec<String>,
}

pub fn read(path: &Path) -> Result<Unmatched, Error> {
    let file = File::open(path).map_err(Error::file(path))?;
    match coverline_formats::read(file, &ReportLimits::default()) {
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

    /// `root` is absolute, and `files` are relative to it.
    pub fn new(root: &Path, files: &[&'a str], args: &PathArgs) -> Self {
        let mut resolver = Resolver::new(files.iter().copied()).root(&root.to_string_lossy());
        for manifest in files.iter().filter(|file| path::file_name(file) == "go.mod") {
            let text = read_inside(root, manifest).unwrap_or_default();
            if let Some(module) = go_module(&String::from_utf8_lossy(&text)) {
                resolver = resolver.go_module(module, manifest.trim_end_matches("go.mod"));
            }
        }
        Self { resolver: with_prefixes(resolver, args), root: root.canonicalize().ok() }
    }

    /// Where a file is in the tree.
    pub fn location(&self, file: &Path) -> Option<String> {
        walk::relative(&file.canonicalize().ok()?, self.root.as_ref()?)
    }

    pub fn apply(&self, Unmatched { path, parsed }: Unmatched) -> Matched {
        let format = parsed.format;
        let resolved = self.resolver.resolve(parsed, self.location(&path).as_deref());
        Matched { path, format, report: resolved.report, warnings: resolved.warnings }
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
}

impl Merged {
    pub fn add(&mut self, matched: Matched) {
        let name = matched.path.display();
        self.warnings.extend(matched.warnings.iter().map(|warning| format!("{name}: {warning}")));
        self.report.merge(matched.report);
        self.inputs.push(matched.path);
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
