//! The paths that differ between two commits.

use std::collections::BTreeMap;

use coverline_core::Sha;
use coverline_core::compare::PathChange;
use coverline_core::listing::Listing;
use coverline_forge::{ChangedPath, FileText};
use coverline_store::forges::lookups::Changes;

use crate::forges::{Attempt, Remote};

/// Whether each path is in the earlier commit, and in the later.
type Presence = BTreeMap<String, (bool, bool)>;

impl Remote {
    /// `None` if the forge cannot list them all.
    pub(super) async fn changes(&self, base: &Sha, tested: &Sha, base_is_ancestor: bool) -> Attempt<Option<Changes>> {
        let Some(ours) = self.forge.changed_paths(&self.repo, base, tested).await? else { return Ok(None) };
        // A forge lists changes since the merge base, so a base that is off to the side has its own.
        let theirs = if base_is_ancestor {
            Some(Vec::new())
        } else {
            self.forge.changed_paths(&self.repo, tested, base).await?
        };
        Ok(theirs.map(|theirs| combine(ours, theirs)))
    }

    /// Whether a report's paths are the repository's. If they start in a subfolder, the forge's list names none of
    /// them, and every file would pass for unchanged.
    pub(super) async fn has_paths_of(&self, listing: &Listing, commit: &Sha) -> Attempt<bool> {
        let files = listing.files();
        let mut samples = vec![0, files.len() / 2, files.len().saturating_sub(1)];
        samples.dedup();
        for at in samples {
            if let Some(file) = files.get(at)
                && self.forge.file(&self.repo, commit, &file.path, 0).await? != FileText::Absent
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn presence(changes: Vec<ChangedPath>) -> Presence {
    let old_names = changes.iter().filter_map(|change| Some((change.renamed_from.clone()?, (true, false))));
    let mut paths: Presence = old_names.collect();
    for ChangedPath { path, renamed_from, change } in changes {
        let was_there = paths.contains_key(&path) || (change != PathChange::Added && renamed_from.is_none());
        paths.insert(path, (was_there, change != PathChange::Removed));
    }
    paths
}

/// From the changes that the build and its base have each made since their merge base.
fn combine(ours: Vec<ChangedPath>, theirs: Vec<ChangedPath>) -> Changes {
    let mut paths = presence(ours);
    for (path, (in_merge_base, in_base)) in presence(theirs) {
        paths.entry(path).or_insert((false, in_merge_base)).0 = in_base;
    }
    paths.into_iter().filter_map(|(path, (before, now))| Some((path, PathChange::between(before, now)?))).collect()
}

#[cfg(test)]
mod tests {
    use PathChange::{Added, Modified, Removed};

    use super::*;

    fn changed(path: &str, change: PathChange) -> ChangedPath {
        ChangedPath { path: path.to_owned(), renamed_from: None, change }
    }

    #[test]
    fn what_a_base_off_to_the_side_did_counts_in_reverse() {
        let renamed = ChangedPath { renamed_from: Some("old".to_owned()), ..changed("new", Modified) };
        let ours = vec![renamed, changed("both add", Added), changed("both remove", Removed)];
        let theirs = vec![changed("both add", Added), changed("both remove", Removed), changed("theirs", Added)];
        let expected = [("both add", Modified), ("new", Added), ("old", Removed), ("theirs", Removed)];
        assert_eq!(combine(ours, theirs), expected.map(|(path, change)| (path.to_owned(), change)).into());
    }
}
