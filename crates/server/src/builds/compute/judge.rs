//! From a plan to figures and checks.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::compare::{Details, Evidence, FileChange, Flips, Tally, TextChange};
use coverline_core::explain::{list, plural};
use coverline_core::figures::{Comparison, Figures, Part, Summary};
use coverline_core::gates::{Check, CheckState, Fit, Measured, Scope};
use coverline_core::listing::{FileTotals, Listing};
use coverline_core::settings::{Rules, Settings};
use coverline_core::{Label, Totals};

use super::carry::carry;
use super::compare::{self, Comparer};
use super::merge::{Merged, Merger};
use super::plan::{Need, Planned};
use crate::app::App;
use crate::app::error::Result;
use crate::content::Unsaved;
use crate::forges::learn::Reader;

/// Also returns what there is to warn of.
pub async fn results(
    app: &App,
    planned: &Planned,
    forge: Option<&Reader>,
) -> Result<((Summary, Figures), Vec<String>)> {
    let (stored, settings) = (&planned.inputs.stored, planned.settings());
    let content = app.content(stored.repo.id);
    let evidence = match &planned.base {
        Some(base) => {
            let mut evidence = compare::evidence(content, &base.build.build, &stored.build).await?;
            if let Some(forge) = forge.filter(|_| evidence.tree_before.is_none() || evidence.tree_now.is_none()) {
                evidence.changed = forge.changes(&base.build, base.base.reason, &stored.build).await?;
            }
            Arc::new(evidence)
        }
        None => Arc::default(),
    };

    let mut merger = Merger::new(app, stored, settings);
    merger.add(&planned.plan.own).await?;
    let mut carried = Vec::new();
    for job in &planned.plan.carried {
        carried.push(carry(content, job, merger.so_far(), &evidence).await?);
    }
    merger.add(&carried).await?;
    let merged = Arc::new(merger.finish().await?);
    let mut warnings: Vec<_> = disputed_warning(&merged.disputed_paths).into_iter().collect();

    let totalling = app.cpu.run({
        let (merged, settings) = (merged.clone(), settings.clone());
        move || total(&merged, &settings)
    });
    let comparing = async {
        if planned.need != Need::Verdict {
            return Ok(None);
        }
        let judge = Judge::new(app, planned, evidence, forge).await?;
        judge.details(&merged).await.map(|details| Some((details, judge)))
    };
    let ((mut summary, mut figures, mut unsaved), compared) = tokio::join!(totalling, comparing);
    figures.jobs = [planned.plan.own.clone(), carried].concat();
    figures.delays = planned.plan.delays.clone();
    if let Some((details, judge)) = compared? {
        figures.checks = judge.checks(&summary, &figures, details.as_ref()).await?;
        summary.any_check_failed = figures.checks.iter().any(|check| check.state == CheckState::Failed);
        if let Some((chosen, details)) = planned.base.as_ref().zip(details) {
            let tally = Tally::of(&details.files);
            (summary.base_totals, summary.patch) = (Some(tally.base_totals(summary.totals)), tally.patch());
            warnings.extend(unknown_text_warning(&details));
            figures.flips = unsaved.add_flips(&Flips::clone(&judge.comparer.flips).after(&details.files));
            figures.comparison = Some(Comparison {
                base: chosen.base.clone(),
                tally,
                unreported_files: details.unreported_paths.len() as u64,
                details: unsaved.add_details(&details),
            });
        }
    }
    content.save(unsaved).await?;
    // Freeing millions of lines takes long enough to keep off the way to the verdict.
    tokio::task::spawn_blocking(move || drop(merged));
    Ok(((summary, figures), warnings))
}

fn total(merged: &Merged, settings: &Settings) -> (Summary, Figures, Unsaved) {
    let counted = || merged.report.files.iter().filter(|(path, _)| !settings.ignore.matches(path));
    let listing =
        Listing::new(counted().map(|(path, file)| FileTotals { path: path.clone(), totals: file.totals() }).collect());
    let within =
        |rules: &Rules| listing.files().iter().filter(|file| rules.covers(&file.path)).map(|file| file.totals).sum();
    let summary = Summary {
        measure: settings.measure(),
        totals: listing.folder("").totals,
        files: listing.files().len() as u64,
        line_hits: counted().fold(0, |sum, (_, file)| sum.saturating_add(file.line_hits())),
        flags: merged.flags.clone(),
        components: settings.components.iter().map(|(name, rules)| (name.clone(), within(rules))).collect(),
        base_totals: None,
        patch: None,
        any_check_failed: false,
    };
    let mut unsaved = Unsaved::default();
    let figures = Figures::empty(merged.add_report_to(&mut unsaved), unsaved.add_listing(&listing));
    (summary, Figures { parts: merged.parts.clone(), ..figures }, unsaved)
}

struct Judge<'a> {
    planned: &'a Planned,
    comparer: Comparer<'a>,
}

impl<'a> Judge<'a> {
    async fn new(
        app: &'a App,
        planned: &'a Planned,
        evidence: Arc<Evidence>,
        forge: Option<&'a Reader>,
    ) -> Result<Self> {
        let forge = forge.zip(planned.base.as_ref().map(|base| &base.build.build));
        let build = &planned.inputs.stored.build;
        let flips = app.content(build.repo_id).flips(planned.base_figures().and_then(|base| base.flips)).await?;
        Ok(Self {
            planned,
            comparer: Comparer { app, build, evidence, ignore: planned.settings().ignore.clone(), flips, forge },
        })
    }

    async fn details(&self, merged: &Merged) -> Result<Option<Details>> {
        let Some(base) = self.planned.base_figures() else { return Ok(None) };
        let present: Vec<_> = base.parts.iter().filter_map(|part| self.present_share(part, merged)).collect();
        let is_whole = base.parts.iter().map(|part| &part.report).eq(&present);
        let present = (!is_whole).then_some(present.as_slice());
        self.comparer.details(base.report, merged.report.clone(), present).await.map(Some)
    }

    /// What this build answers for of a part of its base: all if the flag ran, and otherwise what was carried.
    fn present_share(&self, of_base: &Part, merged: &Merged) -> Option<Address> {
        if of_base.flag.is_none() || self.planned.plan.own.iter().any(|job| job.flag == of_base.flag) {
            return Some(of_base.report);
        }
        merged.parts.iter().find(|part| part.flag == of_base.flag).map(|carried| carried.report)
    }

    async fn checks(&self, summary: &Summary, figures: &Figures, details: Option<&Details>) -> Result<Vec<Check>> {
        let all_changes = details.map(|details| details.files.as_slice());
        let mut checks = Vec::new();
        for (scope, rules) in Scope::all(self.planned.settings()) {
            let measured = match &scope {
                Scope::Build => Some(self.measure(summary.totals, &rules, all_changes)),
                Scope::Component(name) => {
                    summary.components.get(name).map(|&totals| self.measure(totals, &rules, all_changes))
                }
                Scope::Flag(flag) => match summary.flags.get(flag) {
                    Some(&totals) => {
                        Some(self.measure(totals, &rules, self.flag_changes(flag, &rules, figures).await?.as_deref()))
                    }
                    None => None,
                },
            };
            checks.extend(match measured {
                Some(measured) => scope.judge(&rules, &measured),
                None => scope.unjudged(&rules, CheckState::Skipped, "The build has no job with this flag"),
            });
        }
        Ok(checks)
    }

    /// A flag is compared with the same flag of the base, if a gate needs that.
    async fn flag_changes(&self, flag: &Label, rules: &Rules, figures: &Figures) -> Result<Option<Vec<FileChange>>> {
        let report = |figures: &Figures| {
            figures.parts.iter().find(|part| part.flag.as_ref() == Some(flag)).map(|part| part.report)
        };
        let reports = self.planned.base_figures().and_then(report).zip(report(figures));
        let Some((before, now)) = reports.filter(|_| rules.compares()) else { return Ok(None) };
        let now = self.comparer.app.content(self.comparer.build.repo_id).report(now).await?;
        self.comparer.changes(before, Arc::new(now), None).await.map(Some)
    }

    fn measure(&self, totals: Totals, rules: &Rules, changes: Option<&[FileChange]>) -> Measured {
        let in_scope = || changes.into_iter().flatten().filter(|file| rules.covers(&file.path));
        let is_exact =
            self.comparer.build.pull_request.is_none() || self.planned.base.as_ref().is_some_and(|base| base.is_exact);
        let change = match &self.planned.inputs.changed_paths {
            _ if is_exact => (Tally::of(in_scope()), Fit::Exact),
            Some(paths) => {
                let paths: HashSet<_> = paths.iter().map(String::as_str).collect();
                let own = in_scope().filter(|file| paths.contains(&*file.path) || paths.contains(file.base_path()));
                (Tally::of(own), Fit::ChangedFilesOnly)
            }
            None => (Tally::of(in_scope()), Fit::Approximate),
        };
        let excused = in_scope().map(|file| file.excused).sum();
        Measured { measure: self.planned.settings().measure(), totals, excused, change: changes.map(|_| change) }
    }
}

fn disputed_warning(paths: &BTreeSet<String>) -> Option<String> {
    (!paths.is_empty()).then(|| {
        format!("The jobs measured different texts of {}, so hits may be on the wrong lines. Test one commit in all of them.", list(paths))
    })
}

fn unknown_text_warning(details: &Details) -> Option<String> {
    let paths: Vec<_> =
        details.files.iter().filter(|file| file.text == TextChange::Unknown).map(|file| &file.path).collect();
    (!paths.is_empty()).then(|| {
        format!(
            "Patch coverage is unknown, because the source text of {} that may have changed is missing or too long to \
             compare ({}). Upload with `coverline upload`, which sends the text, or connect the repository's forge.",
            plural(paths.len() as u64, "file"),
            list(paths)
        )
    })
}
