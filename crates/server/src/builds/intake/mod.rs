//! Taking a job or a finish call, whichever protocol brought it. When one of these returns, it is on disk.

pub mod attached;
mod finish;
pub mod history;
pub mod native;
pub mod parsing;
mod record;
pub mod sources;
pub mod texts;
mod tidy;
pub mod uncommitted;

use chrono::TimeDelta;
use coverline_core::attachments::{self, AttachmentKind, Manifests};
use coverline_core::blob::Address;
use coverline_core::explain::plural;
use coverline_core::life::{self, Admission, BuildState};
use coverline_core::upload::{CommitFacts, JobFacts};
use coverline_core::wire::Receipt;
use coverline_core::{BuildId, LimitExceeded, percent};
use coverline_store::builds::facts::{self, BuildFacts};
use coverline_store::jobs::{self, NewJob, Received, StoredReport};
use coverline_store::{Durability, Hold, default_branch, queue};

pub use self::finish::finish;
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};

/// A job that cannot complete its build only lengthens the list of jobs, which can wait. The finish call does not.
/// A backfilled build waits as long for its parent's, which would have it computed again.
const PAUSE_FOR_NEWS: TimeDelta = TimeDelta::milliseconds(500);

/// A job whose report and texts are already stored.
#[derive(Clone, Debug)]
pub struct Upload {
    pub commit: CommitFacts,
    pub job: JobFacts,
    pub report: StoredReport,
    /// The manifest of the commit's file list.
    pub tree: Option<Address>,
    pub attachments: Manifests,
}

pub async fn accept(app: &App, sender: &Sender, upload: Upload) -> Result<Receipt> {
    let Upload { commit, job, report, tree, attachments } = upload;
    let (mut commit, job) = (sender.vet(app, tidy::commit(commit)).await?, tidy::job(job));
    if report.files == 0 && !attachments.contains_key(&AttachmentKind::Mutants) {
        return Err(no_files());
    }
    let codeowners = record::codeowners(app.content(sender.repo.id), &commit).await?;
    let others = attachments.values().chain(codeowners.iter().flatten()).copied();
    let roots: Vec<_> = [report.manifest].into_iter().chain(tree).chain(others).collect();
    // A shard mostly changes a build that is there already, and may skip the recording that would find that out.
    let hold = if job.parallel { Hold::Whole } else { Hold::Additions };
    let mut tx = app.store.lock_to_name(hold, sender.repo.id, Durability::Flushed, &roots).await?;
    let (run, service) = (job.run.as_ref(), job.service.as_ref());
    record::adopt_equal_merge(&mut tx, &mut commit, run, sender.trust()).await?;
    let commit_key = commit_key(&commit, &job, report.manifest)?;
    let build = BuildFacts {
        commit_key: &commit_key,
        trust: sender.trust(),
        commit: &commit,
        tree,
        codeowners: codeowners.as_deref(),
        run,
        service,
    };
    let build = match job.parallel {
        true => record::build_of_shard(&mut tx, &build).await?,
        false => record::build(&mut tx, &build).await?,
    };
    if build.expired.is_some() {
        return Err(already_final(build.id));
    }
    // A pull request can be tested in a clone of its fork, whose default branch is not the repository's.
    if let Some(branch) = commit.default_branch.as_ref().filter(|_| commit.pull_request.is_none()) {
        default_branch::named_by_clone(&mut tx, branch).await?;
    }
    let received = match build.is_new {
        true => Received::default(),
        false => jobs::received(&mut tx, build.id, run, report.manifest).await?,
    };
    let mut earlier = Vec::new();
    if received.has_repeat_or_rerun {
        earlier = jobs::of_build(tx.db(), sender.repo.id, build.id).await?;
        earlier.retain(|known| known.run == job.run);
    }
    if report.files == 0 {
        // Mutation reports that come alone all have equal coverage, so only one with equal mutants is repeated.
        let mutants = attachments.get(&AttachmentKind::Mutants);
        earlier.retain(|known| known.files > 0 || known.attachments.iter().any(|it| Some(&it.manifest) == mutants));
    }
    let admission = life::admit(received.finished_attempt, &earlier, &job, report.manifest);
    let is_repeat = matches!(admission, Admission::Repeat(_));
    let check_room = || {
        let limit = app.config.limits.jobs_per_build;
        LimitExceeded::check("the number of jobs in this build", "jobs_per_build", received.uploads + 1, limit)
    };
    if !is_repeat {
        check_room()?;
    }
    let mut adds_attachments = false;
    if let Admission::Repeat(equal) | Admission::EqualLeg(equal, _) = &admission
        && let Some(equal) = earlier.iter().find(|known| known.id == *equal)
    {
        // Equal coverage can come with other attachments, as when a failed test passes on a retry.
        let is_new_leg = matches!(admission, Admission::EqualLeg(..));
        let leg = job.leg.as_ref().filter(|leg| is_new_leg || equal.legs.contains(leg)).or(equal.legs.first());
        let updated = attachments::updated(&equal.attachments, &attachments, leg, equal.attempt);
        if updated != equal.attachments {
            check_room()?;
            jobs::set_attachments(&mut tx, build.id, equal.id, &updated).await?;
            adds_attachments = true;
        }
    }
    if let Admission::EqualLeg(equal, leg) = &admission {
        jobs::add_leg(&mut tx, build.id, *equal, leg).await?;
    } else if let Admission::New { attempt } = admission {
        let attachments = &attachments::updated(&[], &attachments, job.leg.as_ref(), attempt);
        let late = build.state == BuildState::Complete && !job.parallel;
        let id =
            jobs::add(&mut tx, build.id, &NewJob { facts: &job, report: &report, attempt, late, attachments }).await?;
        app.store.keep_statistics_current(id);
    }
    if build.has_news || !is_repeat || adds_attachments {
        let can_wait = if job.parallel { build.state == BuildState::Open } else { build.is_backfilled };
        let run_at =
            tx.now + pause_for_more(received.uploads).max(if can_wait { PAUSE_FOR_NEWS } else { TimeDelta::zero() });
        match build.is_new && !job.parallel {
            true => facts::enqueue(&mut tx, &[build.id], run_at).await?,
            false => queue::reopen_build(&mut tx, build.id, run_at).await?,
        }
    }
    tx.commit().await?;
    let kind = if is_repeat { "repeat" } else { "new" };
    metrics::counter!("coverline_uploads_total", "kind" => kind).increment(1);

    let message = match admission {
        Admission::Repeat(_) if adds_attachments => {
            "This coverage was already received. Its tests and mutants were added.".to_owned()
        }
        Admission::Repeat(_) => "This job was already received.".to_owned(),
        Admission::EqualLeg(..) => "Another job of this run sent the same data, so its hits count once.".to_owned(),
        Admission::New { .. } if report.files == 0 => "Job accepted: a mutation report.".to_owned(),
        Admission::New { .. } => {
            format!(
                "Job accepted: {}, {} of lines covered.",
                plural(report.files, "file"),
                percent::text(report.totals.lines)
            )
        }
    };
    Ok(Receipt { build_id: build.id.0, url: app.build_url(build.id), message, warnings: Vec::new() })
}

/// One re-run job must not replace a whole build's results, and the others have expired.
fn already_final(build: BuildId) -> Error {
    Error::Invalid(format!(
        "Nothing was stored: this commit's build ({build}) is past the server's retention period, so its results are \
         final. Push a new commit to measure again."
    ))
}

pub fn no_files() -> Error {
    Error::Invalid(
        "The job has no file with a coverable line, so it was not stored. Check that the tests ran with coverage on, \
         and that the report's paths exist in the checkout."
            .to_owned(),
    )
}

fn commit_key(commit: &CommitFacts, job: &JobFacts, report: Address) -> Result<String> {
    match (&commit.sha, &job.run) {
        (Some(sha), _) => Ok(sha.to_string()),
        (None, Some(run)) => Ok(format!("run {run}")),
        (None, None) if !job.parallel => Ok(format!("report {report}")),
        (None, None) => Err(Error::Invalid(
            "A parallel job needs a commit or a run number to join the others. Upload from a git checkout, or set \
             COVERALLS_SERVICE_NUMBER."
                .to_owned(),
        )),
    }
}

/// Lets the shards of a large build gather, so that it is not computed once for each of them.
fn pause_for_more(jobs_so_far: u64) -> TimeDelta {
    TimeDelta::milliseconds(jobs_so_far.saturating_sub(8).min(100).cast_signed() * 20)
}
