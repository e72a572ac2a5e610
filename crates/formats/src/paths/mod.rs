//! Matching the paths in a report to the files of a repository.
//!
//! What the user and the checkout say for certain is applied first. Then the paths decide together which of the
//! report's folders are the repository's (`infer`), and each one that is left is weighed alone (`leftovers`).

mod copies;
mod groups;
mod infer;
mod joined;
mod leftovers;
mod listed;
mod listing;
mod locate;
mod place;
mod respell;
mod text;
mod texts;
mod unresolved;

use coverline_core::Report;
use coverline_core::settings::Globs;

use crate::{Format, Parsed};
use infer::Inference;
use joined::Joined;
use listing::Listing;
use place::Place;
pub(crate) use text::{clean_folder, is_absolute};
use texts::Texts;
pub use texts::WorkTree;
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
    texts: Texts,
    symlinks: Vec<String>,
    ignore: Globs,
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

    /// Lets the files' texts, and where symlinks lead, settle what names cannot. `symlinks` are among the files.
    pub fn work_tree(self, tree: impl WorkTree + 'static, symlinks: Vec<String>) -> Self {
        Self { texts: Texts::new(Box::new(tree)), symlinks, ..self }
    }

    /// Paths that get no warning if they match no file. They stay in the report.
    pub fn ignore(self, ignore: Globs) -> Self {
        Self { ignore, ..self }
    }

    /// `report_location` is the path of the report's own file, relative to the root.
    pub fn resolve(&self, parsed: Parsed, report_location: Option<&str>) -> Resolved {
        let Parsed { format, mut report, groups, sections, source_roots, has_backslashes, mut warnings, .. } = parsed;
        let location = clean_folder(report_location.unwrap_or_default());
        let place = self.files.as_ref().map(|files| Place::new(&location, files));
        let origin = Origin { format, source_roots: &source_roots, has_backslashes, place: place.as_ref() };
        let mut unresolved = Unresolved::new(&self.ignore);
        if groups.is_empty() {
            let inference = self.inference(origin).filter(|_| self.add_prefix.is_none());
            let (texts, root) = (&self.texts, self.root.as_deref());
            let joined = inference.map(|inference| Joined { inference, texts, source_roots: &source_roots, root });
            let apart = joined.map(|joined| joined.take_apart(&mut report, &sections, &mut unresolved));
            report = self.rename(report, origin, &mut unresolved);
            report.merge(apart.unwrap_or_default());
        } else {
            report = self.rename_groups(groups, origin, &mut unresolved);
        }
        self.follow_symlinks(&mut report);
        warnings.extend(unresolved.warnings());
        Resolved { report, warnings }
    }

    fn inference<'r>(&'r self, origin: Origin<'r>) -> Option<Inference<'r, 'a>> {
        let Origin { format, has_backslashes, .. } = origin;
        Some(Inference { files: self.files.as_ref()?, place: origin.place?, format, has_backslashes })
    }

    fn rename(&self, report: Report, origin: Origin, unresolved: &mut Unresolved) -> Report {
        let paths = report.files.keys();
        let as_reported = |path: &String| self.spell(path, origin.format).into_path();
        let names: Vec<String> = match self.inference(origin) {
            Some(inference) if self.is_resolved(&report, origin.source_roots, &inference) => return report,
            Some(inference) => {
                let outcomes = paths.zip(self.locate(&report, origin.source_roots, &inference));
                outcomes.map(|(path, outcome)| unresolved.name(outcome, || as_reported(path), |name| name)).collect()
            }
            None => paths.map(as_reported).collect(),
        };
        if names.iter().eq(report.files.keys()) {
            report
        } else {
            names.into_iter().zip(report.files.into_values()).collect()
        }
    }

    /// Whether every path names a file as it stands, and nothing suggests another reading.
    fn is_resolved(&self, report: &Report, source_roots: &[String], inference: &Inference) -> bool {
        let Inference { files, place, format, .. } = inference;
        self.strip_prefix.is_none()
            && self.add_prefix.is_none()
            && *format != Format::Go
            && source_roots.iter().all(|root| root.is_empty() || Some(root) == self.root.as_ref())
            && !place.homes().skip(1).any(|home| files.has_folder(home))
            && files.has_all(report.files.keys())
    }

    /// A symlink to a tracked file is another name for it.
    fn follow_symlinks(&self, report: &mut Report) {
        let measured = self.symlinks.iter().filter(|link| report.files.contains_key(*link));
        let target = |link: &str| self.files.as_ref()?.get(&self.texts.real_path(link)?);
        for (link, target) in measured.filter_map(|link| Some((link, target(link)?))).collect::<Vec<_>>() {
            let file = report.files.remove(link).unwrap_or_default();
            report.add(target.to_owned(), file);
        }
    }
}

/// What is known of a report besides its paths.
#[derive(Clone, Copy)]
struct Origin<'r> {
    format: Format,
    source_roots: &'r [String],
    has_backslashes: bool,
    /// `None` if there is no file list.
    place: Option<&'r Place<'r>>,
}

/// Keeps the candidates that have the best score.
fn narrow<T: Copy, Score: Ord>(candidates: &mut Vec<T>, score: impl Fn(T) -> Score) {
    if candidates.len() > 1 {
        let best = candidates.iter().map(|candidate| score(*candidate)).max();
        candidates.retain(|candidate| Some(score(*candidate)) == best);
    }
}
