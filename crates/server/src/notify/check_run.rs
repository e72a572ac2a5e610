//! A GitHub App's check run, which marks the missed lines in the pull request's diff.

use coverline_core::Sha;
use coverline_core::compare::LineMap;
use coverline_core::figures::Verdict;
use coverline_core::judge::{Finding, markdown};
use coverline_core::life::BuildState;
use coverline_forge::{Annotation, CheckRun, Conclusion, FileText};
use coverline_store::builds::FullBuild;
use coverline_store::forges::pulls;
use serde::{Deserialize, Serialize};

use super::{DeliveryOutcome, DeliverySender, summary};
use crate::forges::{Attempt, Remote};
use crate::views::result;

const MAX_FILES: usize = 50;
const MAX_ANNOTATIONS: usize = 250;
const MAX_FILE_BYTES: usize = 4 << 20;
/// Within what the forge's client would cut in the middle of a line.
const MAX_SUMMARY_BYTES: usize = 16_000;

#[derive(Default, Serialize, Deserialize)]
struct Shown {
    /// It names the build and its misses, so the annotations change only with it.
    summary: String,
}

impl DeliverySender {
    pub(super) async fn check_run(&self) -> Attempt<DeliveryOutcome> {
        let (Remote { app, forge, repo }, head) = (&self.remote, self.about::<Sha>()?);
        let owner = pulls::owner(app.store.pool(), self.delivery.repo_id, &head, None).await?;
        let subject = self.subject(owner.unwrap_or(self.delivery.build_id)).await?;
        let Some(subject) = subject.filter(|subject| subject.verdict != Verdict::Pending && !subject.is_partial) else {
            return Ok(DeliveryOutcome::Deferred);
        };
        let (full, shown) = (&subject.full, self.shown::<Shown>());
        let (title, text) = summary::written(app, &subject).await?;
        let text = markdown::cut(&text, MAX_SUMMARY_BYTES);
        if shown.summary == text && !self.delivery.resend {
            return Ok(DeliveryOutcome::AlreadyShown);
        }
        let annotations =
            if full.build.state == BuildState::Complete { self.annotations(full, &head).await? } else { Vec::new() };
        if annotations.is_empty() && shown.summary.is_empty() {
            return Ok(DeliveryOutcome::NothingToSay);
        }
        let run = CheckRun {
            // Under the status's own name it would be required along with it.
            name: format!("{} (missed lines)", full.status.settings.status_name()),
            conclusion: if annotations.is_empty() { Conclusion::Success } else { Conclusion::Neutral },
            title,
            summary: text,
            url: app.build_url(full.build.id),
            annotations,
        };
        forge.publish_check_run(repo, &head, &run).await?;
        self.set_shown(&Shown { summary: run.summary }).await?;
        Ok(DeliveryOutcome::Sent)
    }

    async fn annotations(&self, full: &FullBuild, head: &Sha) -> Attempt<Vec<Annotation>> {
        let judgement = result::judgement(&self.remote.app, full).await?;
        let mut annotations = Vec::new();
        for findings in Finding::by_file_worst_first(&judgement.findings).into_iter().take(MAX_FILES) {
            if annotations.len() >= MAX_ANNOTATIONS {
                break;
            }
            if let Some(from_head) = self.lines_from_head(full, head, &findings[0].path).await? {
                annotations.extend(findings.iter().flat_map(|finding| annotate(finding, &from_head)));
            }
        }
        annotations.truncate(MAX_ANNOTATIONS);
        Ok(annotations)
    }

    /// The diff from the head's text to the tested one, which in a test merge also has the target's changes.
    async fn lines_from_head(&self, full: &FullBuild, head: &Sha, path: &str) -> Attempt<Option<LineMap>> {
        let Remote { app, forge, repo } = &self.remote;
        if full.build.sha.as_ref() == Some(head) {
            return Ok(Some(LineMap::default()));
        }
        let Some(tested) = app.content(full.repo.id).measured_file(full, path).await?.text else { return Ok(None) };
        let FileText::Found(at_head) = forge.file(repo, head, path, MAX_FILE_BYTES).await? else { return Ok(None) };
        Ok(Some(app.cpu.run(move || LineMap::between(&at_head, &tested)).await))
    }
}

/// A finding's lines as the head numbers them. They need not be in a row there, and it may lack some.
fn annotate(finding: &Finding, from_head: &LineMap) -> Vec<Annotation> {
    let at_head: Vec<_> = (finding.first..=finding.last).filter_map(|line| from_head.before_of(line)).collect();
    let annotation = |run: &[u32]| {
        let moved = Finding { first: run[0], last: run[run.len() - 1], ..finding.clone() };
        Annotation { message: moved.message() + ".", path: moved.path, first_line: moved.first, last_line: moved.last }
    };
    at_head.chunk_by(|a, b| a + 1 == *b).map(annotation).collect()
}
