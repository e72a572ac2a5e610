//! The lines that were added within a window of builds, and which build brought each untested one.

use std::sync::Arc;

use coverline_core::judge::{Finding, FindingKind, JudgedChange};
use coverline_core::{BuildId, Count, Time};
use serde::Serialize;
use utoipa::ToSchema;

use super::window::{EditHistory, Window};
use crate::accounts::Viewer;
use crate::app::error::Result;
use crate::builds::compute;
use crate::views::changes::compare_in_turn;
use crate::views::insights::OnBranch;

pub struct Additions {
    /// Each file that has a judged new line.
    pub files: Vec<(String, Count)>,
    /// By path and line.
    pub untested: Vec<UntestedLines>,
    pub unknown_files: u64,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct UntestedLines {
    #[serde(flatten)]
    pub finding: Finding,
    /// The build that added or last edited them, if that can be told.
    pub added_in: Option<BuildId>,
    /// The date of that build's commit.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub added_at: Option<Time>,
}

impl OnBranch<'_> {
    pub(super) async fn additions(&self, window: &Window<'_>, viewer: &Viewer) -> Result<Arc<Additions>> {
        let make = async {
            let base = window.base.as_ref().and_then(|base| Some((&base.build, base.figures.as_ref()?)));
            let change = compute::between(self.app, base, (window.head, window.figures)).await?;
            let history = self.edit_history(window).await?;
            let additions = self.app.cpu.run_for_reader(move || Additions::new(change, &history)).await;
            let bytes = 2 * (size_of_val(&additions.files[..]) + size_of_val(&additions.untested[..]));
            Ok((additions, bytes))
        };
        let compared: Vec<_> = window.base.iter().chain([window.head]).collect();
        compare_in_turn(self.app, viewer, &compared, window.version(), make).await
    }
}

impl Additions {
    fn new(change: JudgedChange, history: &EditHistory) -> Self {
        let mut untested = Vec::<UntestedLines>::new();
        for findings in change.judgement.findings.chunk_by(|a, b| a.path == b.path) {
            let edits = history.of_file(&findings[0].path);
            let is_new = |finding: &&Finding| matches!(finding.kind, FindingKind::NewMissed | FindingKind::Unreported);
            for finding in findings.iter().filter(is_new) {
                let origin = |line| edits.origin(line).map(|build| (build.id, build.dated_at));
                let lines: Vec<_> = (finding.first..=finding.last).map(|line| (line, origin(line))).collect();
                untested.extend(lines.chunk_by(|a, b| a.1 == b.1).map(|run| {
                    let (added_in, added_at) = run[0].1.unzip();
                    let finding = Finding { first: run[0].0, last: run[run.len() - 1].0, ..finding.clone() };
                    UntestedLines { finding, added_in, added_at }
                }));
            }
        }
        Self { files: change.patches, untested, unknown_files: change.judged.unknown_files }
    }
}
