//! A commit's statuses: one for the verdict, and one for each flag or component that asks for it.

use coverline_core::explain::plural;
use coverline_core::figures::Verdict;
use coverline_core::gates::{Check, CheckState, Scope};
use coverline_core::life::BuildState;
use coverline_core::{Sha, percent};
use coverline_forge::{ForgeKind, Pipeline, Status, StatusState};
use coverline_store::builds::{FullBuild, Trust};
use coverline_store::forges::pulls;
use serde::{Deserialize, Serialize};

use super::{DeliveryOutcome, DeliverySender, Subject};
use crate::forges::{Attempt, Remote};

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
    (&new.name, &new.pipeline) == (&old.name, &old.pipeline)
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
        if subject.is_partial && build.pull_request.is_some() && build.head_sha.is_none() {
            return Ok(DeliveryOutcome::Deferred);
        }
        let mut shown: Shown = self.shown();
        if self.delivery.resend {
            shown.statuses.iter_mut().for_each(|status| status.description.clear());
        }
        let mut wanted = wanted(&subject, forge.kind(), &app.build_url(build.id));
        wanted.extend(left_pending(&shown, &wanted));
        wanted.retain(|status| !shown.statuses.contains(status));
        for status in &wanted {
            shown.put(Status { state: StatusState::Pending, description: String::new(), ..status.clone() });
            self.set_shown(&shown).await?;
            forge.set_status(repo, &commit, status).await?;
            shown.put(status.clone());
            self.set_shown(&shown).await?;
        }
        Ok(if wanted.is_empty() { DeliveryOutcome::AlreadyShown } else { DeliveryOutcome::Sent })
    }
}

/// The verdict again for each status that is pending under a name, or in a pipeline, that is no longer used.
fn left_pending(shown: &Shown, wanted: &[Status]) -> Vec<Status> {
    let Some(verdict) = wanted.first().filter(|main| main.state != StatusState::Pending) else { return Vec::new() };
    let pending = shown.statuses.iter().filter(|old| old.state == StatusState::Pending);
    let left = pending.filter(|old| !wanted.iter().any(|new| replaces(new, old)));
    left.map(|old| Status { name: old.name.clone(), pipeline: old.pipeline.clone(), coverage: None, ..verdict.clone() })
        .collect()
}

/// The whole build's comes first.
fn wanted(subject: &Subject, forge: ForgeKind, url: &str) -> Vec<Status> {
    let full = &subject.full;
    let (settings, checks) = (&full.status.settings, full.checks());
    let status = |scope: Scope| {
        let own: Vec<_> = checks.iter().filter(|check| scope == Scope::Build || check.scope == scope).collect();
        let is_complete = full.build.state == BuildState::Complete;
        let state = match (subject.verdict, Verdict::of_checks(own.iter().copied())) {
            (Verdict::Pending, _) => StatusState::Pending,
            (Verdict::Error, _) if !is_complete => StatusState::Error,
            (Verdict::Failed | Verdict::Error, Verdict::Failed) => StatusState::Failure,
            (Verdict::Failed | Verdict::Error, Verdict::Error) => StatusState::Error,
            _ => StatusState::Success,
        };
        let is_judged = matches!(state, StatusState::Success | StatusState::Failure);
        let summary = full.build.summary.as_ref().filter(|_| scope == Scope::Build && is_judged);
        let name = settings.status_name();
        Status {
            name: match &scope {
                Scope::Build => name.to_owned(),
                Scope::Flag(flag) => format!("{name}/flags/{flag}"),
                Scope::Component(component) => format!("{name}/components/{component}"),
            },
            state,
            description: description(subject, &scope, &own),
            url: url.to_owned(),
            coverage: summary.and_then(|summary| percent::format(summary.headline(), 2)?.parse().ok()),
            pipeline: pipeline(full).filter(|_| forge == ForgeKind::GitLab),
            branch: full.build.branch.clone(),
        }
    };
    Scope::all(settings).into_iter().filter(|(_, rules)| rules.status).map(|(scope, _)| status(scope)).collect()
}

/// That of the newest job that GitLab CI ran. A stranger's run number must not choose one.
fn pipeline(full: &FullBuild) -> Option<Pipeline> {
    let jobs = full.status.pending_jobs.as_ref().or(full.figures.as_ref().map(|figures| &figures.jobs));
    let newest = jobs.into_iter().flatten().filter(|job| job.carried_from.is_none()).max_by_key(|job| job.id);
    let (run, service) = newest.map_or((&full.build.number, &None), |job| (&job.run, &job.service));
    let is_elsewhere = service.as_ref().is_some_and(|name| !name.as_str().to_lowercase().contains("gitlab"));
    let run = run.as_ref().filter(|_| !is_elsewhere && full.build.trust == Trust::Verified)?;
    Some(Pipeline { id: run.as_str().parse().ok()?, sha: full.build.sha.clone()? })
}

/// What matters most comes first, because forges cut it.
fn description(subject: &Subject, scope: &Scope, checks: &[&Check]) -> String {
    let full = &subject.full;
    let named = |lead: &str, state: CheckState| {
        let gates = checks.iter().filter(|check| check.state == state);
        let gates =
            gates.map(|check| format!("{}{}", check.name, if check.informational { " (informational)" } else { "" }));
        Some(gates.collect::<Vec<_>>().join(", "))
            .filter(|names| !names.is_empty())
            .map(|names| format!("{lead} {names}"))
    };
    let mut parts = Vec::from_iter((full.build.trust == Trust::Unverified).then(|| "Unverified".to_owned()));
    match subject.verdict {
        Verdict::Pending => parts.push(match full.waiting() {
            Some(waiting) => format!("Waiting for {}", waiting.describe()),
            None if subject.is_partial => "Waiting for the forge to answer about this commit".to_owned(),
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
    let Some(summary) = &full.build.summary else { return vec!["Nothing to measure".to_owned()] };
    let totals = match scope {
        Scope::Build => Some(&summary.totals),
        Scope::Flag(flag) => summary.flags.get(flag),
        Scope::Component(component) => summary.components.get(component),
    };
    let Some(totals) = totals else { return vec!["No job has this flag".to_owned()] };
    let whole = Some(summary).filter(|_| *scope == Scope::Build);
    let delta = whole.and_then(|summary| summary.delta()).filter(|delta| !delta.is_zero());
    let delta = delta.map(|delta| format!(" ({delta}%)")).unwrap_or_default();
    let patch = whole.and_then(|summary| summary.patch).filter(|patch| patch.total > 0);
    let patch = patch.map(|patch| format!("{} of {} covered", patch.covered, plural(patch.total, "new line")));
    let total = format!("Coverage {}{delta}", percent::text(totals.headline(summary.measure)));
    patch.into_iter().chain([total]).collect()
}
