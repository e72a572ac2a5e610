//! A GitHub App's check run, which marks the missed lines in the pull request's diff.

use coverline_core::Sha;
use coverline_core::compare::{Cause, FileChange, LineMap};
use coverline_core::figures::Verdict;
use coverline_forge::{Annotation, CheckRun, Conclusion, FileText};
use coverline_store::builds::FullBuild;
use coverline_store::forges::pulls;
use serde::{Deserialize, Serialize};

use super::misses::{self, Stretch};
use super::{DeliveryOutcome, DeliverySender, markdown, summary};
use crate::forges::{Attempt, Remote};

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
        let text = markdown::cut(&summary::markdown(app, &subject).await?, MAX_SUMMARY_BYTES);
        if shown.summary == text && !self.delivery.resend {
            return Ok(DeliveryOutcome::AlreadyShown);
        }
        let annotations =
            if subject.verdict == Verdict::Error { Vec::new() } else { self.annotations(full, &head).await? };
        if annotations.is_empty() && shown.summary.is_empty() {
            return Ok(DeliveryOutcome::NothingToSay);
        }
        let run = CheckRun {
            // Under the status's own name it would be required along with it.
            name: format!("{} (missed lines)", full.status.settings.status_name()),
            conclusion: if annotations.is_empty() { Conclusion::Success } else { Conclusion::Neutral },
            title: summary::headline(&subject),
            summary: text,
            url: app.build_url(full.build.id),
            annotations,
        };
        forge.publish_check_run(repo, &head, &run).await?;
        self.set_shown(&Shown { summary: run.summary }).await?;
        Ok(DeliveryOutcome::Sent)
    }

    async fn annotations(&self, full: &FullBuild, head: &Sha) -> Attempt<Vec<Annotation>> {
        let Some(comparison) = full.figures.as_ref().and_then(|figures| figures.comparison.as_ref()) else {
            return Ok(Vec::new());
        };
        let details = self.remote.app.content(full.repo.id).details(comparison.details).await?;
        let mut annotations = Vec::new();
        for file in misses::worst_first(&details).into_iter().take(MAX_FILES) {
            if annotations.len() >= MAX_ANNOTATIONS {
                break;
            }
            if let Some(from_head) = self.lines_from_head(full, head, &file.path).await? {
                annotations.extend(annotate(file, &from_head));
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

fn annotate(file: &FileChange, from_head: &LineMap) -> Vec<Annotation> {
    let at_head = misses::lines(file).filter_map(|line| Some((from_head.before_of(line.number)?, line.cause)));
    let annotation = |Stretch { cause, first, last }| {
        let lines = if first == last { format!("Line {first} is") } else { format!("Lines {first} to {last} are") };
        let what = if cause == Cause::Lost { "no longer covered" } else { "new and not covered" };
        Annotation {
            path: file.path.clone(),
            first_line: first,
            last_line: last,
            message: format!("{lines} {what} by tests."),
        }
    };
    misses::stretches(at_head).into_iter().map(annotation).collect()
}
