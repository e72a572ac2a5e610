//! Matching the paths in a report to the files of a repository.

mod infer;
mod listing;
mod text;
mod unresolved;

use std::borrow::Cow;

use coverline_core::Report;
use coverline_core::path::file_name;

use crate::{Format, Parsed};
use infer::{Inference, Outcome};
use listing::Listing;
pub(crate) use text::{clean_folder, is_absolute};
use text::{cuts, join, within};
use unresolved::Unresolved;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// Has every file of the report. Those that could not be matched may name anything, inside the checkout or not.
    pub report: Report,
    /// The reader's warnings, then those about paths.
    pub warnings: Vec<String>,
}

/// The default has no file list: it applies the prefixes, the root and the modules, and matches nothing.
#[derive(Default)]
pub struct Resolver<'a> {
    files: Option<Listing<'a>>,
    root: Option<String>,
    /// Module path and folder, the longest path first.
    go_modules: Vec<(String, String)>,
    strip_prefix: Option<String>,
    add_prefix: Option<String>,
}

/// One way to read a path of the report.
enum Spelling<'p> {
    /// Known to be relative to the repository's root.
    FromRoot(String),
    Unplaced(Cow<'p, str>),
}

impl<'a> Resolver<'a> {
    /// Takes the repository's files, relative to its root and with forward slashes.
    pub fn new(files: impl IntoIterator<Item = &'a str>) -> Self {
        Self { files: Some(Listing::new(files.into_iter().collect())), ..Self::default() }
    }

    /// The absolute path of the checkout.
    pub fn root(self, root: &str) -> Self {
        Self { root: Some(clean_folder(root)).filter(|root| is_absolute(root)), ..self }
    }

    /// A Go module's path, and the folder of its `go.mod` relative to the root.
    pub fn go_module(mut self, module: &str, folder: &str) -> Self {
        self.go_modules.push((clean_folder(module), clean_folder(folder)));
        self.go_modules.sort_by_key(|(module, _)| std::cmp::Reverse(module.len()));
        self
    }

    /// A folder to remove from the start of the paths that have it.
    pub fn strip_prefix(self, prefix: &str) -> Self {
        Self { strip_prefix: Some(clean_folder(prefix)).filter(|prefix| !prefix.is_empty()), ..self }
    }

    /// A folder to put before the paths that are relative once the other prefix is stripped.
    pub fn add_prefix(self, prefix: &str) -> Self {
        Self { add_prefix: Some(clean_folder(prefix)).filter(|prefix| !prefix.is_empty()), ..self }
    }

    /// `report_location` is the path of the report's own file, relative to the root.
    pub fn resolve(&self, parsed: Parsed, report_location: Option<&str>) -> Resolved {
        let location = clean_folder(report_location.unwrap_or_default());
        let mut unresolved = Unresolved::default();
        let paths = parsed.report.files.keys();
        let names: Vec<String> = match &self.files {
            None => {
                let names = paths.clone().map(|path| self.spell(path, parsed.format).into_path());
                if names.clone().zip(paths).all(|(name, path)| name == *path) {
                    return Resolved { report: parsed.report, warnings: parsed.warnings };
                }
                names.collect()
            }
            Some(files) => {
                let inference = Inference { files, homes: homes(&location), format: parsed.format };
                if self.is_resolved(&parsed, &inference) {
                    return Resolved { report: parsed.report, warnings: parsed.warnings };
                }
                let outcomes = self.locate(&inference, &parsed);
                let plain = |path| self.spell(path, parsed.format).into_path();
                paths.zip(outcomes).map(|(path, outcome)| unresolved.name(outcome, || plain(path))).collect()
            }
        };
        let Parsed { mut report, mut warnings, .. } = parsed;
        if !names.iter().eq(report.files.keys()) {
            report = names.into_iter().zip(report.files.into_values()).collect();
        }
        warnings.extend(unresolved.warnings());
        Resolved { report, warnings }
    }

    /// Whether every path names a file as it stands, and nothing suggests another reading.
    fn is_resolved(&self, parsed: &Parsed, Inference { files, homes, .. }: &Inference) -> bool {
        self.strip_prefix.is_none()
            && self.add_prefix.is_none()
            && parsed.format != Format::Go
            && parsed.source_roots.iter().all(|root| root.is_empty() || Some(root) == self.root.as_ref())
            && !homes.iter().skip(1).any(|home| files.has_folder(home))
            && files.has_all(parsed.report.files.keys())
    }

    /// The source roots are trusted unless they lead to no file at all.
    fn locate(&self, inference: &Inference<'_, 'a>, parsed: &Parsed) -> Vec<Outcome<'a>> {
        if !parsed.source_roots.is_empty() && self.add_prefix.is_none() {
            let outcomes = self.locate_under(&parsed.source_roots, inference, parsed);
            if outcomes.iter().any(|outcome| !matches!(outcome, Outcome::Missing(_))) {
                return outcomes;
            }
        }
        self.locate_under(&[String::new()], inference, parsed)
    }

    fn locate_under(&self, roots: &[String], inference: &Inference<'_, 'a>, parsed: &Parsed) -> Vec<Outcome<'a>> {
        let mut outcomes: Vec<Outcome> = parsed.report.files.keys().map(|_| Outcome::Missing(None)).collect();
        let mut unplaced = Vec::new();
        let mut known_root = None;
        for (at, path) in parsed.report.files.keys().enumerate() {
            for spelling in self.spellings(path, roots, inference.files, parsed.format) {
                match spelling {
                    Spelling::Unplaced(path) => unplaced.push((at, path)),
                    Spelling::FromRoot(path) => {
                        let file = inference.files.get(&path);
                        known_root = known_root.or(file.map(|_| self.root.as_deref().unwrap_or_default()));
                        outcomes[at].combine(file.map_or(Outcome::Missing(Some(path)), Outcome::Found));
                    }
                }
            }
        }
        let paths: Vec<&str> = unplaced.iter().map(|(_, path)| path.as_ref()).collect();
        for ((at, _), outcome) in unplaced.iter().zip(inference.locate(&paths, known_root)) {
            outcomes[*at].combine(outcome);
        }
        outcomes
    }

    fn spellings<'p>(&self, path: &'p str, roots: &[String], files: &Listing, format: Format) -> Vec<Spelling<'p>> {
        let under = |root: &String| match self.spell(&join(root, path), format) {
            Spelling::FromRoot(path) => Spelling::FromRoot(path),
            Spelling::Unplaced(path) => Spelling::Unplaced(path.into_owned().into()),
        };
        match self.spell(path, format) {
            Spelling::Unplaced(path) if !is_absolute(&path) && roots.iter().any(|root| !root.is_empty()) => {
                // Among many roots, a file name that the repository lacks is not worth a spelling for each.
                let is_known = roots.len() == 1 || files.ending_with(file_name(&path)).next().is_some();
                if is_known { roots.iter().map(under).collect() } else { Vec::new() }
            }
            spelling => vec![spelling],
        }
    }

    /// Applies what the user and the checkout say for certain.
    fn spell<'p>(&self, path: &'p str, format: Format) -> Spelling<'p> {
        let stripped = self.strip_prefix.as_ref().and_then(|prefix| within(path, prefix));
        let path = stripped.unwrap_or(path);
        let mut modules = self.go_modules.iter().filter(|_| format == Format::Go && stripped.is_none());
        if let Some(placed) = modules.find_map(|(module, folder)| Some(join(folder, within(path, module)?))) {
            return Spelling::FromRoot(placed);
        }
        match (self.root.as_ref().and_then(|root| within(path, root)), &self.add_prefix) {
            (Some(rest), _) => Spelling::FromRoot(rest.to_owned()),
            (None, Some(prefix)) if !is_absolute(path) => Spelling::FromRoot(join(prefix, path)),
            (None, _) => Spelling::Unplaced(path.into()),
        }
    }
}

/// The folders that hold a report, from the root to its own. One outside the checkout counts as at the root.
fn homes(location: &str) -> Vec<&str> {
    let inside = within(location, "").filter(|location| !location.starts_with("../"));
    cuts(inside.unwrap_or_default()).map(|(folder, _)| folder).collect()
}

impl Spelling<'_> {
    fn into_path(self) -> String {
        match self {
            Self::FromRoot(path) => path,
            Self::Unplaced(path) => path.into_owned(),
        }
    }
}

impl Outcome<'_> {
    /// Takes in what another spelling of the same path led to.
    fn combine(&mut self, other: Self) {
        match (&*self, other) {
            (Self::Found(first), Self::Found(second)) if *first != second => *self = Self::Ambiguous(first, second),
            (Self::Missing(None), other) | (Self::Missing(_), other @ (Self::Found(_) | Self::Ambiguous(..))) => {
                *self = other;
            }
            _ => {}
        }
    }
}
