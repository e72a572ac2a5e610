//! A push that merges the default branch in differs from its first parent by that branch's work, which was judged there.

use std::collections::HashMap;

use coverline_core::compare::{Pairing, Side};
use coverline_core::judge::Fit;
use coverline_core::{Report, TextDigest};
use coverline_store::builds::FullBuild;

use super::compare::{self, Comparer};
use crate::app::error::Result;

/// The push's own lines are those that differ from the commit that it merged in too.
pub async fn fit(comparer: &Comparer<'_>, merged_in: &FullBuild, now: &Report, pairing: &mut Pairing) -> Result<Fit> {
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
    Ok(Fit::OwnPaths(theirs.into_iter().map(with_text).collect()))
}
