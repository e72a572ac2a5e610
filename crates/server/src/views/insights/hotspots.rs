//! Where tests would help most: the files that change often and have lines that no test runs.

use std::cmp::Reverse;
use std::collections::HashMap;

use coverline_core::Count;
use coverline_core::blob::Address;
use coverline_core::compare::TextChange;
use coverline_core::listing::Listing;
use coverline_store::builds::FullBuild;
use coverline_store::history;
use serde::Serialize;
use utoipa::ToSchema;

use super::OnBranch;
use crate::app::error::Result;

const BUILDS: usize = 50;

#[derive(Clone, Serialize, ToSchema)]
pub struct Hotspot {
    pub path: String,
    /// How many of the builds are known to have changed its text.
    pub changes: u64,
    pub lines: Count,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Hotspots {
    /// How many of the branch's newest builds were looked at.
    pub builds: u64,
    /// By changes times missed lines, and then by missed lines.
    pub files: Vec<Hotspot>,
}

impl OnBranch<'_> {
    pub async fn hotspots(&self, latest: &FullBuild, limit: usize) -> Result<Hotspots> {
        let Some(figures) = &latest.figures else { return Ok(Hotspots::default()) };
        let content = self.app.content(self.repo.id);
        let snapshots = history::snapshots(self.app.store.pool(), &self.newest(BUILDS).await?, None).await?;
        let comparisons: Vec<_> = snapshots.iter().rev().map(|snapshot| snapshot.details).collect();
        let make = async {
            let changes = self.count_changes(&comparisons).await?;
            let listing = content.listing(figures.listing).await?;
            let files = self.app.cpu.run_for_reader(move || rank(&listing, &changes, limit)).await;
            let bytes: usize = files.iter().map(|file| size_of::<Hotspot>() + file.path.len()).sum();
            Ok((files, bytes))
        };
        let files = content.derived(("hotspots", figures.listing, &comparisons, limit), make).await?;
        Ok(Hotspots { builds: snapshots.len() as u64, files: files.to_vec() })
    }

    /// By each file's newest name. `comparisons` are the builds' details, oldest first.
    async fn count_changes(&self, comparisons: &[Option<Address>]) -> Result<HashMap<String, u64>> {
        let mut changes = HashMap::<String, u64>::new();
        for &details in comparisons {
            for edit in self.app.content(self.repo.id).edits(details).await?.iter() {
                let earlier = changes.remove(edit.renamed_from.as_ref().unwrap_or(&edit.path)).unwrap_or(0);
                if edit.text != TextChange::Deleted {
                    let is_changed = matches!(edit.text, TextChange::Added | TextChange::Edited);
                    changes.insert(edit.path.clone(), earlier + u64::from(is_changed));
                }
            }
        }
        Ok(changes)
    }
}

fn rank(listing: &Listing, changes: &HashMap<String, u64>, limit: usize) -> Vec<Hotspot> {
    let wanting = listing.files().iter().filter(|file| file.totals.lines.missed() > 0);
    let mut files: Vec<_> = wanting.map(|file| (file, changes.get(&file.path).copied().unwrap_or(0))).collect();
    files.sort_by_key(|(file, changes)| Reverse((changes * file.totals.lines.missed(), file.totals.lines.missed())));
    let worst = files.into_iter().take(limit);
    worst.map(|(file, changes)| Hotspot { path: file.path.clone(), changes, lines: file.totals.lines }).collect()
}
