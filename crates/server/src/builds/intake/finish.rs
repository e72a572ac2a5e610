//! Finish calls. One that finds no run changes nothing, and says which runs it could have meant.

use coverline_core::blob::Address;
use coverline_core::explain::list;
use coverline_core::life::{self, FinishTarget, Run};
use coverline_core::upload::{CommitFacts, FinishFacts};
use coverline_core::wire::Receipt;
use coverline_core::{BuildId, Label};
use coverline_store::builds::expiry;
use coverline_store::builds::facts::BuildFacts;
use coverline_store::runs::{self, Lookup};
use coverline_store::{Durability, Hold, Locked, jobs, queue};

use super::{already_final, record, tidy};
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};

pub async fn finish(
    app: &App,
    sender: &Sender,
    commit: CommitFacts,
    call: &FinishFacts,
    tree: Option<Address>,
) -> Result<Receipt> {
    let mut commit = sender.vet(app, tidy::commit(commit)).await?;
    let codeowners = match call.stands_in_for_jobs() {
        true => record::codeowners(app.content(sender.repo.id), &commit).await?,
        false => None,
    };
    let roots: Vec<_> = tree.into_iter().chain(codeowners.iter().flatten().copied()).collect();
    let mut tx = app.store.lock_to_name(Hold::Whole, sender.repo.id, Durability::Flushed, &roots).await?;
    record::adopt_equal_merge(&mut tx, &mut commit, call.run.as_ref(), sender.trust()).await?;
    let pull_request = commit.pull_request.as_ref().map(|pull| pull.number);
    if let Some(sha) = &commit.sha
        && let Some(build) = expiry::of_commit(&mut tx, sha, pull_request, sender.trust()).await?
    {
        return Err(already_final(build));
    }
    let (build, number) = match find_run(&mut tx, sender, &commit, call).await? {
        Some(run) => (run.build_id, run.number),
        None => {
            (build_without_jobs(&mut tx, sender, &commit, call, tree, codeowners.as_deref()).await?, call.run.clone())
        }
    };
    if runs::finish(&mut tx, build, number.as_ref(), call).await? {
        close_superseded(&mut tx, build, number.as_ref()).await?;
        let now = tx.now;
        queue::reopen_build(&mut tx, build, now).await?;
    }
    tx.commit().await?;
    let message =
        number.map_or_else(|| "The run is finished.".to_owned(), |number| format!("Run {number} is finished."));
    Ok(Receipt { build_id: build.0, url: app.build_url(build), message, warnings: Vec::new() })
}

async fn close_superseded(tx: &mut Locked, build: BuildId, finished: Option<&Label>) -> Result<()> {
    let (repo, runs) = (tx.repo, runs::of_build(tx, build).await?);
    if runs.iter().any(Run::is_open) {
        let jobs = jobs::of_build(tx.db(), repo, build).await?;
        for run in life::superseded_runs(finished, &runs, &jobs) {
            runs::finish(tx, build, run.number.as_ref(), &FinishFacts::default()).await?;
        }
    }
    Ok(())
}

async fn find_run(
    tx: &mut Locked,
    sender: &Sender,
    commit: &CommitFacts,
    call: &FinishFacts,
) -> Result<Option<FinishTarget>> {
    let lookup =
        commit.sha.as_ref().map(Lookup::Commit).or(call.run.as_ref().map(Lookup::Number)).unwrap_or(Lookup::Open);
    let pull_request = commit.pull_request.as_ref().map(|pull| pull.number);
    let mut runs = runs::finish_targets(tx, lookup, sender.trust(), pull_request).await?;
    if runs.is_empty() && pull_request.is_some() && sender.unverified_in.is_none() {
        // The jobs may have come from a client that knew of no pull request.
        runs = runs::finish_targets(tx, lookup, sender.trust(), None).await?;
        runs.retain(|run| call.run.is_some() && run.number == call.run);
    }
    // Outside CI, the uploader numbers a run by its commit.
    let of_commit = || {
        let sha = commit.sha.as_ref().filter(|_| call.run.is_none())?;
        runs.iter().find(|run| run.is_open && run.number.as_ref().is_some_and(|number| number.as_str() == sha.as_str()))
    };
    let found = of_commit().or_else(|| life::run_to_finish(&runs, call.run.as_ref(), commit.sha.is_some())).cloned();
    // The clients in one pipeline can disagree on its number.
    Ok(match (found, lookup) {
        (None, Lookup::Number(number)) => {
            runs::finish_targets(tx, Lookup::Alias(number), sender.trust(), pull_request).await?.into_iter().next()
        }
        (None, Lookup::Commit(_)) if !call.stands_in_for_jobs() => life::run_to_finish(&runs, None, false).cloned(),
        (found, _) => found,
    })
}

/// A run with no job is a mistake, unless the call says what stands in for its jobs.
async fn build_without_jobs(
    tx: &mut Locked,
    sender: &Sender,
    commit: &CommitFacts,
    call: &FinishFacts,
    tree: Option<Address>,
    codeowners: Option<&[Address]>,
) -> Result<BuildId> {
    let Some(sha) = commit.sha.as_ref().filter(|_| call.stands_in_for_jobs()) else {
        let open = runs::finish_targets(tx, Lookup::Open, sender.trust(), sender.unverified_in).await?;
        return Err(no_such_run(call.run.as_ref(), &open));
    };
    let facts = BuildFacts {
        commit_key: sha.as_str(),
        trust: sender.trust(),
        commit,
        tree,
        codeowners,
        run: call.run.as_ref(),
        service: None,
    };
    Ok(record::build(tx, &facts).await?.id)
}

fn no_such_run(number: Option<&Label>, open: &[FinishTarget]) -> Error {
    let problem = match number {
        Some(number) => format!("No job has been uploaded for run {number}"),
        None => "This call names no run, and there is not exactly one that it could mean".to_owned(),
    };
    let describe = |run: &FinishTarget| {
        format!("{} (build {})", run.number.as_ref().map_or("one with no number", Label::as_str), run.build_id)
    };
    let remedy = match open {
        [] => "No run is open. Finish after the last upload, with the same run number as the jobs.".to_owned(),
        _ => format!(
            "The open runs are: {}. Finish with one of these numbers, after the last upload.",
            list(open.iter().map(describe))
        ),
    };
    Error::Invalid(format!("{problem}, so nothing was changed. {remedy}"))
}
