//! One file through a branch's builds, following it back through renames.

use coverline_core::compare::TextChange;
use coverline_core::gates::Scope;
use coverline_core::{BuildId, Label, Totals};
use coverline_store::builds::Build;
use coverline_store::history::{self, Step};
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
    /// With a flag, the totals count only its jobs.
    pub async fn file_history(&self, path: &str, flag: Option<&Label>, before: Option<BuildId>) -> Result<FileHistory> {
        let page = |steps: &[Step]| -> Vec<_> {
            let ids = steps.iter().map(|step| step.id).skip_while(|&id| before.is_some_and(|before| before != id));
            ids.skip(before.is_some().into()).take(PAGE as usize + 1).collect()
        };
        let mut ids = page(&self.lineage(&Scope::Build, |steps| page(steps).len() > PAGE as usize).await?);
        let mut before = cut_page(&mut ids, PAGE).copied();
        let (content, mut path, mut versions) = (self.app.content(self.repo.id), path.to_owned(), Vec::new());
        for snapshot in history::snapshots(self.app.store.pool(), &ids, flag).await? {
            let Some(listing) = snapshot.listing else { continue };
            let Some(whole) = content.file_totals(listing, &path).await? else { continue };
            let totals = match snapshot.flag_report {
                Some(report) => content.file(report, &path).await?.map(|file| file.totals()),
                None => flag.is_none().then_some(whole),
            };
            let edits = content.edits(snapshot.details).await?;
            let edit = edits.iter().find(|edit| edit.path == path);
            let renamed_from = edit.and_then(|edit| edit.renamed_from.clone());
            let text = edit.map_or(TextChange::Unchanged, |edit| edit.text);
            let earlier_path = renamed_from.clone().unwrap_or_else(|| path.clone());
            versions.extend(totals.map(|totals| Version { build: snapshot.build, path, totals, text, renamed_from }));
            path = earlier_path;
        }
        // Nothing comes before a file's beginning.
        before = before.filter(|_| versions.last().is_none_or(|oldest| oldest.text != TextChange::Added));
        Ok(FileHistory { versions, next: before.map(|before| Earlier { before, path }) })
    }
}
