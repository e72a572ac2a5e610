//! Finding the file of each path of one report.

use std::borrow::Cow;

use coverline_core::Report;
use coverline_core::path::file_name;

use super::infer::{Inference, Outcome};
use super::leftovers::{Leftover, Leftovers};
use super::listing::Listing;
use super::text::{has_drive, is_absolute, join, within};
use super::{Resolver, copies, respell};
use crate::Format;

/// Each costs a search for every path that is still missing.
const MAX_COPY_ROOTS: usize = 16;

/// One way to read a path of the report.
pub enum Spelling<'p> {
    /// Known to be relative to the repository's root.
    FromRoot(String),
    Unplaced(Cow<'p, str>),
}

impl<'a> Resolver<'a> {
    /// In the order of the report's paths.
    pub(super) fn locate(&self, report: &Report, roots: &[String], inference: &Inference<'_, 'a>) -> Vec<Outcome<'a>> {
        let copy_roots: Vec<_> = roots.iter().filter(|root| copies::holds_copies(root)).collect();
        let under_roots =
            (!roots.is_empty() && self.add_prefix.is_none()).then(|| self.place(report, roots, inference));
        // The source roots are trusted unless they lead to no file at all.
        let leads_somewhere = |outcomes: &Vec<Outcome>| !copy_roots.is_empty() || !outcomes.iter().all(is_missing);
        let mut outcomes =
            under_roots.filter(leads_somewhere).unwrap_or_else(|| self.place(report, &[String::new()], inference));

        let mut open = Vec::new();
        for (at, ((path, coverage), outcome)) in report.files.iter().zip(&outcomes).enumerate() {
            let name = match outcome {
                Outcome::Found(_) => continue,
                // The folders of a package are not below the root that its neighbours revealed.
                Outcome::Missing(Some(from_root)) if inference.format != Format::Jacoco => from_root.clone(),
                _ => self.spell(path, inference.format).into_path(),
            };
            let copies = copy_roots.iter().filter(|_| !is_absolute(path)).take(MAX_COPY_ROOTS);
            let names = [name].into_iter().chain(copies.map(|root| join(root, path)));
            open.extend(names.map(|name| Leftover { at, path: respell::without_address_syntax(&name), coverage }));
        }
        if !open.is_empty() {
            Leftovers { inference, texts: &self.texts }.settle(open, &mut outcomes);
        }
        outcomes
    }

    /// Tries the paths as they are, and again if some of those in doubt can be spelled otherwise.
    fn place(&self, report: &Report, roots: &[String], inference: &Inference<'_, 'a>) -> Vec<Outcome<'a>> {
        let spellings = report.files.keys().enumerate().flat_map(|(at, path)| {
            self.spellings(path, roots, inference.files, inference.format)
                .into_iter()
                .map(move |spelling| (at, spelling))
        });
        let mut spellings: Vec<_> = spellings.collect();
        let mut outcomes = self.place_spellings(&spellings, report.files.len(), inference);
        let mut as_reported: Vec<Option<String>> = vec![None; outcomes.len()];
        for (at, spelling) in &mut spellings {
            // A Windows path in the wrong case may have been taken for a namesake in an outer folder.
            if (!matches!(outcomes[*at], Outcome::Found(_)) || has_drive(spelling.path()))
                && let Some(path) = respell::respelled(spelling.path(), inference.files)
            {
                as_reported[*at] = Some(respell::without_address_syntax(spelling.path()));
                spelling.set_path(path);
            }
        }
        if as_reported.iter().all(Option::is_none) {
            return outcomes;
        }
        let respelled = self.place_spellings(&spellings, outcomes.len(), inference);
        let twins = respelled.iter().zip(&as_reported).map(|(outcome, path)| {
            let file = *outcome.files().first()?;
            Some((file, respell::in_reported_case(file, path.as_ref()?)?))
        });
        let twins: Vec<_> = twins.collect();
        // `cart.c` is `Cart.c` only on a system that is blind to case. Most paths in the wrong case show one too.
        let recased = twins.iter().flatten().count();
        let is_case_blind = inference.has_backslashes
            || (recased > 1 && 2 * recased > outcomes.len())
            || report.files.keys().chain(roots).any(|path| respell::is_case_blind(path));
        for (at, (outcome, twin)) in respelled.into_iter().zip(twins).enumerate() {
            let is_same_file =
                twin.is_none_or(|(file, twin)| self.texts.are_equal(&twin, file).unwrap_or(is_case_blind));
            if is_same_file && !(as_reported[at].is_some() && is_missing(&outcome)) {
                outcomes[at] = outcome;
            }
        }
        outcomes
    }

    fn place_spellings(
        &self,
        spellings: &[(usize, Spelling)],
        paths: usize,
        inference: &Inference<'_, 'a>,
    ) -> Vec<Outcome<'a>> {
        let mut outcomes: Vec<Outcome> = (0..paths).map(|_| Outcome::Missing(None)).collect();
        let (mut unplaced, mut known_root) = (Vec::new(), None);
        for (at, spelling) in spellings {
            match spelling {
                Spelling::Unplaced(path) => unplaced.push((*at, path.as_ref())),
                Spelling::FromRoot(path) => {
                    let file = inference.files.get(path);
                    known_root = known_root.or(file.map(|_| self.root.as_deref().unwrap_or_default()));
                    outcomes[*at].combine(file.map_or_else(|| Outcome::Missing(Some(path.clone())), Outcome::Found));
                }
            }
        }
        let paths: Vec<&str> = unplaced.iter().map(|(_, path)| *path).collect();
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
                let is_known = roots.len() == 1 || files.ending_like(file_name(&path)).next().is_some();
                if is_known { roots.iter().map(under).collect() } else { Vec::new() }
            }
            spelling => vec![spelling],
        }
    }

    /// Applies what the user and the checkout say for certain.
    pub(super) fn spell<'p>(&self, path: &'p str, format: Format) -> Spelling<'p> {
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

fn is_missing(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Missing(_))
}

impl Spelling<'_> {
    fn path(&self) -> &str {
        match self {
            Self::FromRoot(path) => path,
            Self::Unplaced(path) => path,
        }
    }

    fn set_path(&mut self, new: String) {
        match self {
            Self::FromRoot(path) => *path = new,
            Self::Unplaced(path) => *path = new.into(),
        }
    }

    pub fn into_path(self) -> String {
        match self {
            Self::FromRoot(path) => path,
            Self::Unplaced(path) => path.into_owned(),
        }
    }
}
