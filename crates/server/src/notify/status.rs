//! A commit's statuses: one for the verdict, and one for each flag, component or team that asks for it.

use coverline_core::explain::plural;
use coverline_core::figures::Verdict;
use coverline_core::gates::{Check, CheckState, Scope};
use coverline_core::life::BuildState;
use coverline_core::{Sha, percent};
use coverline_forge::{Status, StatusPlace, StatusState, TestRun};
use coverline_store::builds::{FullBuild, Trust};
use coverline_store::forges::pulls;
use serde::{Deserialize, Serialize};

use super::{DeliveryOutcome, DeliverySender, Subject};
use crate::forges::{Attempt, Remote, resume};

#[derive(Default, Serialize, Deserialize)]
struct Shown {
    /// One that may or may not have arrived is listed as pending, with no description.
    statuses: Vec<Status>,
}

impl Shown {
    fn put(&mut self, status: Status) {
        self.statuses.retain(|known| !replaces(&status, known));
        self.statuses.push(status);
    }
}

fn replaces(new: &Status, old: &Status) -> bool {
    (&new.name, &new.place.pipeline) == (&old.name, &old.place.pipeline)
}

impl DeliverySender {
    pub(super) async fn statuses(&self) -> Attempt<DeliveryOutcome> {
        let (Remote { app, forge, repo }, commit) = (&self.remote, self.about::<Sha>()?);
        let owner = pulls::owner(app.store.pool(), self.delivery.repo_id, &commit, None).await?;
        let Some(subject) = self.subject(owner.unwrap_or(self.delivery.build_id)).await? else {
            return Ok(DeliveryOutcome::Deferred);
        };
        let build = &subject.full.build;
        // The commit may yet turn out to be a test merge, where a status would hide those of the head from GitHub.
        if subject.is_partial && !subject.is_given_up && build.pull_request.is_some() && build.head_sha.is_none() {
            return Ok(DeliveryOutcome::Deferred);
        }
        let mut shown: Shown = self.shown();
        if self.delivery.resend {
            shown.statuses.iter_mut().for_each(|status| status.description.clear());
        }
        let place = forge.status_place(repo, test_run(&subject.full, &commit)).await?;
        let mut wanted = wanted(&subject, &place, &app.build_url(build.id));
        wanted.extend(left_pending(&shown, &wanted));
        wanted.retain(|status| !shown.statuses.contains(status));
        for status in &wanted {
            shown.put(Status { state: StatusState::Pending, description: String::new(), ..status.clone() });
            self.set_shown(&shown).await?;
            forge.set_status(repo, &commit, status).await?;
            shown.put(status.clone());
            self.set_shown(&shown).await?;
        }
        if wanted.is_empty() {
            return Ok(DeliveryOutcome::AlreadyShown);
        }
        if !subject.is_partial {
            resume::after_success(app, build).await?;
        }
        Ok(DeliveryOutcome::Sent)
    }
}

/// The verdict again for each status that is pending under a name, or in a pipeline, that is no longer used.
fn left_pending(shown: &Shown, wanted: &[Status]) -> Vec<Status> {
    let Some(verdict) = wanted.first().filter(|main| main.state != StatusState::Pending) else { return Vec::new() };
    let pending = shown.statuses.iter().filter(|old| old.state == StatusState::Pending);
    let left = pending.filter(|old| !wanted.iter().any(|new| replaces(new, old)));
    left.map(|old| Status { name: old.name.clone(), place: old.place.clone(), coverage: None, ..verdict.clone() })
        .collect()
}

/// The whole build's comes first.
fn wanted(subject: &Subject, place: &StatusPlace, url: &str) -> Vec<Status> {
    let full = &subject.full;
    let (settings, checks) = (&full.status.settings, full.checks());
    let status = |scope: Scope, is_informational: bool| {
        // A status that only informs passes whatever the forge has yet to tell.
        let verdict = if is_informational { full.build.verdict() } else { subject.verdict };
        let own: Vec<_> = checks.iter().filter(|check| scope == Scope::Build || check.scope == scope).collect();
        let is_complete = full.build.state == BuildState::Complete;
        let state = match (verdict, Verdict::of_checks(own.iter().copied())) {
            (Verdict::Pending, _) => StatusState::Pending,
            (Verdict::Error, _) if !is_complete => StatusState::Error,
            (Verdict::Failed | Verdict::Error, Verdict::Failed) => StatusState::Failure,
            (Verdict::Failed | Verdict::Error, Verdict::Error) => StatusState::Error,
            _ => StatusState::Success,
        };
        let doubt = doubt(subject, state).filter(|_| !is_informational);
        let state = doubt.map_or(state, |(state, _)| state);
        let is_judged = matches!(state, StatusState::Success | StatusState::Failure);
        let summary = full.build.summary.as_ref().filter(|_| scope == Scope::Build && is_judged);
        let name = settings.status_name();
        Status {
            name: scope.place().map_or_else(|| name.to_owned(), |(table, own)| format!("{name}/{table}/{own}")),
            state,
            description: doubt.map_or_else(|| description(full, verdict, &scope, &own), |(_, words)| words.to_owned()),
            url: url.to_owned(),
            coverage: summary.and_then(|summary| percent::format(summary.headline(), 2)?.parse().ok()),
            place: place.clone(),
        }
    };
    let scopes = Scope::all(settings).into_iter().filter(|(_, rules)| rules.status);
    scopes.map(|(scope, rules)| status(scope, rules.informational)).collect()
}

/// What is posted in place of a pass that may be due to what the forge has not told. A waiver rests on no such thing.
fn doubt(subject: &Subject, state: StatusState) -> Option<(StatusState, &'static str)> {
    let would_pass = match subject.verdict {
        Verdict::Pending => subject.full.build.verdict() == Verdict::Passed,
        Verdict::Failed | Verdict::Error => state == StatusState::Success,
        Verdict::Passed | Verdict::Waived => false,
    };
    (would_pass && subject.is_partial).then_some(match subject.is_given_up {
        true => {
            (StatusState::Error, "Not judged: this commit could not be read from the forge. See the build's deliveries")
        }
        false => (StatusState::Pending, "Waiting for the forge to answer about this commit"),
    })
}

fn test_run<'a>(full: &'a FullBuild, head: &'a Sha) -> TestRun<'a> {
    let build = &full.build;
    let jobs = full.status.pending_jobs.as_ref().or(full.figures.as_ref().map(|figures| &figures.jobs));
    let newest = jobs.into_iter().flatten().filter(|job| job.carried_from.is_none()).max_by_key(|job| job.id);
    // A stranger's word must not choose a pipeline.
    let is_verified = build.trust == Trust::Verified;
    let number = newest.map_or(&build.number, |job| &job.run).as_ref().filter(|_| is_verified);
    TestRun {
        head,
        tested: build.sha.as_ref().filter(|_| is_verified).unwrap_or(head),
        pull: build.pull_request,
        branch: build.branch.as_ref().filter(|_| build.is_push),
        number: number.and_then(|number| number.as_str().parse().ok()),
    }
}

/// What matters most comes first, because forges cut it.
fn description(full: &FullBuild, verdict: Verdict, scope: &Scope, checks: &[&Check]) -> String {
    let named = |lead: &str, state: CheckState| {
        let gates = checks.iter().filter(|check| check.state == state);
        let gates =
            gates.map(|check| format!("{}{}", check.name, if check.informational { " (informational)" } else { "" }));
        Some(gates.collect::<Vec<_>>().join(", "))
            .filter(|names| !names.is_empty())
            .map(|names| format!("{lead} {names}"))
    };
    let mut parts = Vec::from_iter((full.build.trust == Trust::Unverified).then(|| "Unverified".to_owned()));
    match verdict {
        Verdict::Pending => parts.push(match full.waiting() {
            Some(waiting) => format!("Waiting for {}", waiting.describe()),
            None => "Waiting for jobs".to_owned(),
        }),
        Verdict::Error if full.failure().is_some() => {
            parts.extend(full.failure().map(|why| why.trim_end_matches('.').to_owned()))
        }
        Verdict::Passed | Verdict::Failed | Verdict::Waived | Verdict::Error => {
            let faults = [named("Failed", CheckState::Failed), named("Cannot judge", CheckState::Error)];
            let waiver = full.build.waiver.as_ref().filter(|_| faults.iter().any(Option::is_some));
            parts.extend(waiver.map(|waiver| format!("Waived by {}", waiver.by)));
            parts.extend(faults.into_iter().flatten().chain(named("Skipped", CheckState::Skipped)));
            parts.extend(figures(full, scope));
            parts.extend(full.status.settings_problems.first().filter(|_| *scope == Scope::Build).cloned());
        }
    }
    parts.join(". ")
}

fn figures(full: &FullBuild, scope: &Scope) -> Vec<String> {
    let is_measured = *scope != Scope::Build || full.figures.as_ref().is_none_or(|figures| !figures.jobs.is_empty());
    let Some(summary) = full.build.summary.as_ref().filter(|_| is_measured) else {
        return vec!["Nothing to measure".to_owned()];
    };
    let Some(totals) = summary.totals_of(scope) else { return vec![scope.absence().to_owned()] };
    let whole = Some(summary).filter(|_| *scope == Scope::Build);
    let delta = whole.and_then(|summary| summary.delta()).filter(|delta| !delta.is_zero());
    let delta = delta.map(|delta| format!(" ({delta}%)")).unwrap_or_default();
    let patch = whole.and_then(|summary| summary.patch).filter(|patch| patch.total > 0);
    let patch = patch.map(|patch| format!("{} of {} covered", patch.covered, plural(patch.total, "new line")));
    let total = format!("Coverage {}{delta}", percent::text(totals.headline(summary.measure)));
    patch.into_iter().chain([total]).collect()
}
