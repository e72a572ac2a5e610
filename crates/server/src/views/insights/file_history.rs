//! One file through a branch's builds, following it back through renames.

use coverline_core::compare::TextChange;
use coverline_core::{BuildId, Totals};
use coverline_store::builds::Build;
use coverline_store::history;
use serde::Serialize;
use utoipa::ToSchema;

use super::{OnBranch, cut_page};
use crate::app::error::Result;

const PAGE: u32 = 50;

pub struct Version {
    pub build: Build,
    /// Its name in that build.
    pub path: String,
    pub totals: Totals,
    /// Against that build's base.
    pub text: TextChange,
    pub renamed_from: Option<String>,
}

/// Where the history goes on.
#[derive(Serialize, ToSchema)]
pub struct Earlier {
    pub before: BuildId,
    pub path: String,
}

#[derive(Default)]
pub struct FileHistory {
    /// Newest first. A build that did not measure the file is left out.
    pub versions: Vec<Version>,
    pub next: Option<Earlier>,
}

impl OnBranch<'_> {
    pub async fn file_history(&self, path: &str, before: Option<BuildId>) -> Result<FileHistory> {
        let Some(branch) = &self.branch else { return Ok(FileHistory::default()) };
        let content = self.app.content(self.repo.id);
        let mut snapshots = history::snapshots(self.app.store.pool(), self.repo.id, branch, before, PAGE + 1).await?;
        let mut before = cut_page(&mut snapshots, PAGE).map(|last| last.build.id);
        let (mut path, mut versions) = (path.to_owned(), Vec::new());
        for snapshot in snapshots {
            let Some(listing) = snapshot.listing else { continue };
            let Some(totals) = content.file_totals(listing, &path).await? else { continue };
            let edits = content.edits(snapshot.details).await?;
            let edit = edits.iter().find(|edit| edit.path == path);
            let renamed_from = edit.and_then(|edit| edit.renamed_from.clone());
            let text = edit.map_or(TextChange::Unchanged, |edit| edit.text);
            let earlier_path = renamed_from.clone().unwrap_or_else(|| path.clone());
            versions.push(Version { build: snapshot.build, path, totals, text, renamed_from });
            path = earlier_path;
        }
        // Nothing comes before a file's beginning.
        before = before.filter(|_| versions.last().is_none_or(|oldest| oldest.text != TextChange::Added));
        Ok(FileHistory { versions, next: before.map(|before| Earlier { before, path }) })
    }
}
