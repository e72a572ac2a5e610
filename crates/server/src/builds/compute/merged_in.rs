//! A push that merges the default branch in differs from its first parent by that branch's work, which was judged there.

use std::collections::HashMap;

use coverline_core::compare::{Pairing, Side};
use coverline_core::judge::Fit;
use coverline_core::{FileCoverage, Report, TextDigest};
use coverline_store::builds::FullBuild;

use super::compare::{self, Comparer};
use super::merge::Merged;
use crate::app::error::Result;

/// The push's own lines are those that differ from the commit that it merged in too, in text or by being covered less.
pub async fn fit(comparer: &Comparer<'_>, merged_in: &FullBuild, ours: &Merged, pairing: &mut Pairing) -> Result<Fit> {
    let now = &ours.report;
    let content = comparer.app.content(comparer.build.repo_id);
    let evidence = compare::evidence(content, &merged_in.build, comparer.build).await?;
    let theirs: HashMap<&str, Option<TextDigest>> =
        match (&evidence.tree_before, &evidence.tree_now, &merged_in.figures) {
            (Some(before), Some(tree), _) => {
                tree.changed_since(before).map(|path| (path, before.get(path).map(TextDigest::Git))).collect()
            }
            (_, _, Some(figures)) => {
                let report = content.report(figures.report).await?;
                let files = now
                    .files
                    .iter()
                    .map(|(path, file)| (path, file.text, report.files.get(path).and_then(|old| old.text)));
                let changed =
                    files.filter(|&(path, ours, theirs)| evidence.same_text(path, theirs, ours) != Some(true));
                changed.map(|(path, _, theirs)| (path.as_str(), theirs)).collect()
            }
            _ => return Ok(Fit::Exact),
        };
    let compared =
        pairing.wanted_texts().into_iter().filter(|version| version.side == Side::Now && version.text.is_some());
    let wanted: Vec<_> = compared.filter_map(|version| *theirs.get(version.path.as_str())?).collect();
    let texts = content.texts(comparer.build.text_scope(), &wanted).await?;
    let with_text =
        |(path, digest): (&str, Option<TextDigest>)| (path.to_owned(), digest.and_then(|id| texts.get(&id).cloned()));
    let own: HashMap<_, _> = theirs.into_iter().map(with_text).collect();
    let mut merged = coverage_by_same_flags(comparer, merged_in, ours).await?;
    merged.files.retain(|path, there| {
        let fell = |here: &FileCoverage| {
            let mut numbers = here.lines().map(|line| line.number).chain(here.branching_lines());
            numbers.any(|number| here.covers_less(number, (&*there, number)))
        };
        own.contains_key(path) || now.files.get(path).is_some_and(fell)
    });
    Ok(Fit::Merge { own, merged })
}

/// Of the files that have a miss now. What only a flag that the push lacks has covered is no loss of the push's.
async fn coverage_by_same_flags(comparer: &Comparer<'_>, merged_in: &FullBuild, ours: &Merged) -> Result<Report> {
    let parts = merged_in.figures.iter().flat_map(|figures| &figures.parts);
    let shared = parts.filter(|part| ours.parts.iter().any(|own| own.flag == part.flag));
    let reports: Vec<_> = shared.map(|part| part.report).collect();
    let with_misses = ours.report.files.iter().filter(|(_, file)| {
        let totals = file.totals();
        totals.lines.missed() + totals.branches.missed() > 0
    });
    let paths = with_misses.map(|(path, _)| path.clone()).collect();
    comparer.merge_paths(&reports, paths).await
}
