//! A branch's builds since a date, and following a file back through them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use coverline_core::compare::TextChange;
use coverline_core::figures::Figures;
use coverline_core::gates::Scope;
use coverline_core::{BuildId, Time};
use coverline_store::builds::{self, FullBuild};
use coverline_store::history::{self, Step};
use serde::Serialize;

use crate::app::error::Result;
use crate::views::file_edits::Edit;
use crate::views::insights::OnBranch;

/// A line that is older than this many builds still counts, with no known age.
const MAX_FOLLOWED_BUILDS: usize = 2000;

pub struct Window<'a> {
    pub head: &'a FullBuild,
    pub figures: &'a Figures,
    /// `None` if the history began after the date.
    pub base: Option<FullBuild>,
    /// Whether the base is from after the date.
    pub is_partial: bool,
    /// Those after the base, newest first.
    builds: Vec<BuildId>,
}

/// The head and its bases in turn, as far as they are in a window.
pub struct EditHistory(Vec<BuildEdits>);

pub struct BuildEdits {
    pub id: BuildId,
    pub dated_at: Time,
    /// `None` for a root commit, which added every file.
    edits: Option<Arc<Vec<Edit>>>,
}

impl Window<'_> {
    /// Changes whenever what is made from it could.
    pub fn version(&self) -> impl Serialize + Send + use<> {
        let version = |full: &FullBuild| (full.build.id, full.build.computed_at);
        (version(self.head), self.base.as_ref().map(version), self.builds.len())
    }
}

impl OnBranch<'_> {
    /// `None` if the head has no figures.
    pub(super) async fn window<'a>(&self, head: &'a FullBuild, since: Time) -> Result<Option<Window<'a>>> {
        let (Some(figures), db) = (&head.figures, self.app.store.pool()) else { return Ok(None) };
        let is_earlier = |step: &Step| step.dated_at < since;
        let lineage = self.lineage(&Scope::Build, |steps| steps.iter().any(is_earlier)).await?;
        let later = lineage.iter().take_while(|step| !is_earlier(step)).count();
        let mut builds: Vec<_> = lineage.iter().take(later + 1).map(|step| step.id).collect();
        let Some((oldest, is_root)) = history::last_with_figures(db, &builds).await? else { return Ok(None) };
        let place = builds.iter().position(|&id| id == oldest).unwrap_or_default();
        if is_root && place < later {
            builds.truncate(place + 1);
            return Ok(Some(Window { head, figures, base: None, is_partial: false, builds }));
        }
        builds.truncate(place);
        let base = builds::by_id(db, oldest).await?.filter(|base| base.figures.is_some());
        Ok(base.map(|base| Window { head, figures, base: Some(base), is_partial: place < later, builds }))
    }

    pub(super) async fn edit_history(&self, window: &Window<'_>) -> Result<EditHistory> {
        let followed = &window.builds[..window.builds.len().min(MAX_FOLLOWED_BUILDS)];
        let snapshots = history::snapshots(self.app.store.pool(), followed, None).await?;
        let mut snapshots: HashMap<_, _> = snapshots.into_iter().map(|found| (found.build.id, found)).collect();
        let root = window.builds.last().filter(|_| window.base.is_none());
        let (mut builds, mut next) = (Vec::new(), Some(window.head.build.id));
        while let Some(snapshot) = next.and_then(|id| snapshots.remove(&id)) {
            let edits = match root == Some(&snapshot.build.id) {
                true => None,
                false => Some(self.app.content(self.repo.id).edits(snapshot.details).await?),
            };
            builds.push(BuildEdits { id: snapshot.build.id, dated_at: snapshot.build.dated_at(), edits });
            next = snapshot.base_id;
        }
        Ok(EditHistory(builds))
    }
}

/// The builds that changed one file, newest first, each with its edit unless it added the file.
pub struct FileEdits<'a>(Vec<(&'a BuildEdits, Option<&'a Edit>)>);

impl EditHistory {
    /// It follows renames, and ends where the file's text is unknown.
    pub fn of_file<'a>(&'a self, mut path: &'a str) -> FileEdits<'a> {
        let mut found = Vec::new();
        for build in &self.0 {
            let Some(edits) = &build.edits else {
                found.push((build, None));
                break;
            };
            let Ok(at) = edits.binary_search_by(|edit| edit.path.as_str().cmp(path)) else { continue };
            match edits[at].text {
                TextChange::Edited => found.push((build, Some(&edits[at]))),
                TextChange::Unchanged => {}
                TextChange::Added => {
                    found.push((build, None));
                    break;
                }
                TextChange::Deleted | TextChange::Unknown => break,
            }
            path = edits[at].renamed_from.as_deref().unwrap_or(path);
        }
        FileEdits(found)
    }
}

impl FileEdits<'_> {
    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// The build that added or last edited the head's line.
    pub fn origin(&self, mut line: u32) -> Option<&BuildEdits> {
        for (build, edit) in &self.0 {
            match edit.and_then(|edit| edit.diff.before_of(line)) {
                Some(earlier) => line = earlier,
                None => return Some(build),
            }
        }
        None
    }

    /// How many builds added to, edited or cut from these lines of the head.
    pub fn changes_within(&self, mut lines: Range<u32>) -> u64 {
        let mut changes = 0;
        for (_, edit) in &self.0 {
            let Some(Edit { diff, .. }) = edit else { return changes + 1 };
            changes += u64::from(diff.touches(&lines));
            lines = diff.range_before(&lines);
            if lines.is_empty() {
                break;
            }
        }
        changes
    }
}
