//! From a plan to figures: merging the jobs, and bringing the judge what it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coverline_core::base::Base;
use coverline_core::blob::Address;
use coverline_core::codeowners::CodeOwners;
use coverline_core::compare::{Details, Excuses, Flips, Pairing, TextChange};
use coverline_core::explain::{list, plural};
use coverline_core::figures::{Comparison, Figures, Part, Summary};
use coverline_core::gates::{Gate, Scope};
use coverline_core::judge::{BaseCoverage, Change, Decision, Fit, JudgedChange, Peaks, judge};
use coverline_core::listing::{FileTotals, Listing};
use coverline_core::mutants::Mutants;
use coverline_core::settings::{Rules, Settings};
use coverline_core::{Label, Report};
use coverline_store::branches;
use coverline_store::builds::{self, FullBuild};

use super::base::{self, Chosen};
use super::carry::carry;
use super::compare::{self, Comparer, ReportOf};
use super::merge::{Merged, Merger};
use super::plan::{Need, Planned};
use super::{finding_tests, merged_in};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::waivers;
use crate::content::{Outlines, Unsaved};
use crate::forges::learn::Reader;

/// A report of more is stored while the base is being read. A smaller one waits for the rest, to save a statement.
const FEW_FILES: u64 = 500;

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

    let codeowners_files = &planned.publication.status.codeowners;
    let codeowners = content.read_codeowners(&stored.repo, codeowners_files).await?;
    let totalling = async {
        let (merged, settings, codeowners) = (merged.clone(), settings.clone(), codeowners.clone());
        let mut results = app.cpu.run(move || total(&merged, &settings, codeowners)).await;
        if results.summary.files > FEW_FILES {
            content.save(std::mem::take(&mut results.unsaved)).await?;
        }
        Ok::<_, Error>(results)
    };
    let gathering = async {
        match planned.base.as_ref().zip(planned.base_figures()).filter(|_| planned.need == Need::Verdict) {
            Some((chosen, base)) => {
                let forge = forge.map(|forge| (forge, &chosen.build.build));
                let comparer = Comparer { app, build: &stored.build, evidence, settings, forge };
                Gathered::new(&comparer, planned, (chosen, base), &merged).await.map(Some)
            }
            None => Ok(None),
        }
    };
    let (results, gathered) = tokio::join!(totalling, gathering);
    let mut results = results?;
    results.figures.jobs = [planned.plan.own.clone(), carried].concat();
    if !planned.plan.uncounted.is_empty() {
        let mut aside = Merger::new(app, stored, settings);
        aside.add(&planned.plan.uncounted).await?;
        let Merged { parts, flags, .. } = aside.finish().await?;
        results.summary.flags.extend(flags);
        results.figures.uncounted_parts = parts;
        results.figures.uncounted_jobs.clone_from(&planned.plan.uncounted);
    }
    results.summary.lacks_flags = planned.plan.lacks_flags;
    results.figures.delays = planned.plan.delays.clone();
    results.figures.codeowners.clone_from(codeowners_files);
    results.warnings.extend(codeowners.warning().map(str::to_owned));
    results.warnings.extend(disputed_warning(&merged.disputed_paths));
    if let Some(summary) = content.test_results(&results.figures.jobs).await?.and_then(|tests| tests.summary()) {
        (results.summary.tests, results.figures.failed_tests) = (Some(summary.counts), summary.failures);
    }
    if planned.need == Need::Verdict {
        let (gathered, settings, max_diff_lines) = (gathered?, settings.clone(), app.config.limits.diff_lines);
        let outlines = Outlines::new(app, stored.repo.id);
        results = app.cpu.run(move || results.judged(&settings, gathered, max_diff_lines, &outlines)).await;
    }
    finding_tests::name(app, planned, &merged.report, &mut results.figures, &mut results.unsaved).await?;
    let Results { mut summary, figures, listing, unsaved, warnings, .. } = results;
    content.save(unsaved).await?;
    content.keep_listing(figures.listing, listing);
    summary.waived_as = waivers::carried(app, stored, &figures).await?;
    // Freeing millions of lines takes long enough to keep off the way to the verdict.
    tokio::task::spawn_blocking(move || drop(merged));
    Ok(((summary, figures), warnings))
}

/// A build's results, and the blobs that they name.
struct Results {
    summary: Summary,
    figures: Figures,
    listing: Listing,
    unsaved: Unsaved,
    warnings: Vec<String>,
    codeowners: Arc<CodeOwners>,
}

fn total(merged: &Merged, settings: &Settings, codeowners: Arc<CodeOwners>) -> Results {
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
        teams: codeowners.totals(settings, listing.files().iter().map(|file| (file.path.as_str(), file.totals))),
        ..Summary::default()
    };
    let mut unsaved = Unsaved::default();
    let figures = Figures::empty(merged.add_report_to(&mut unsaved), unsaved.add_listing(&listing));
    Results {
        summary,
        figures: Figures { parts: merged.parts.clone(), ..figures },
        listing,
        unsaved,
        warnings: Vec::new(),
        codeowners,
    }
}

impl Results {
    fn judged(
        mut self,
        settings: &Settings,
        gathered: Option<Gathered>,
        max_diff_lines: usize,
        outlines: &Outlines,
    ) -> Self {
        let Some(Gathered { base, whole, flags, present, flips, fit, peaks, mutants }) = gathered else {
            self.record(judge(settings, &self.summary, None));
            return self;
        };
        let excuses = Excuses { flips: &flips, without_absent_flags: present.as_ref() };
        let outliner = &|language, text: &[u8], focus: &_| outlines.of(language, text, focus);
        let codeowners = self.codeowners.clone();
        let change = Change {
            whole,
            flags,
            excuses,
            base_coverage: BaseCoverage::Measured,
            fit,
            peaks,
            max_diff_lines,
            outliner,
            mutants: mutants.as_ref(),
            codeowners: &codeowners,
        };
        let Some(change) = self.record(judge(settings, &self.summary, Some(change))) else { return self };

        let (details, unsaved) =
            (Details { files: change.files, unreported_paths: change.unreported_paths }, &mut self.unsaved);
        self.warnings.extend(unknown_text_warning(&details).into_iter().chain(change.warnings));
        self.figures.flips = unsaved.add_flips(&Flips::clone(&flips).after(&details.files));
        let of_flag = |(flag, files)| (flag, unsaved.add_details(&Details { files, unreported_paths: Vec::new() }));
        self.figures.comparison = Some(Comparison {
            flag_details: change.flags.into_iter().map(of_flag).collect(),
            base,
            tally: change.tally,
            unreported_files: details.unreported_paths.len() as u64,
            details: unsaved.add_details(&details),
            judged: Some(change.judged),
            judgement: Some(unsaved.add_judgement(&change.judgement)),
        });
        self
    }

    fn record(&mut self, decision: Decision) -> Option<JudgedChange> {
        decision.record_in(&mut self.summary);
        (self.figures.checks, self.figures.peaks) = (decision.checks, decision.peaks);
        decision.change
    }
}

/// What the judge needs to compare a build with its base.
struct Gathered {
    base: Base,
    whole: Pairing,
    flags: BTreeMap<Label, Pairing>,
    /// The base's differing files without its absent flags, if any are absent.
    present: Option<Report>,
    flips: Arc<Flips>,
    fit: Fit,
    peaks: Peaks,
    mutants: Option<Mutants>,
}

impl Gathered {
    async fn new(
        comparer: &Comparer<'_>,
        planned: &Planned,
        (chosen, base): (&Chosen, &Figures),
        merged: &Merged,
    ) -> Result<Self> {
        let content = comparer.app.content(comparer.build.repo_id);
        let present: Vec<_> = base.parts.iter().filter_map(|part| present_share(part, planned, merged)).collect();
        let is_whole = base.parts.iter().map(|part| &part.report).eq(&present);
        let present = (!is_whole).then_some(present.as_slice());
        let (mut whole, present) =
            comparer.pairing(base.report, merged.report.clone(), ReportOf::Build, present).await?;

        let mut flags = BTreeMap::new();
        for (flag, _) in planned.settings().flags.iter().filter(|(_, rules)| rules.gates.compare()) {
            let report =
                |parts: &[Part]| parts.iter().find(|part| part.flag.as_ref() == Some(flag)).map(|part| part.report);
            if let Some((before, now)) = report(&base.parts).zip(report(&merged.parts)) {
                let (pairing, _) =
                    comparer.pairing(before, Arc::new(content.report(now).await?), ReportOf::Flag, None).await?;
                flags.insert(flag.clone(), pairing);
            }
        }
        let is_exact = comparer.build.pull_request.is_none() || chosen.is_exact;
        let fit = match &chosen.merged_in {
            Some(other) => merged_in::fit(comparer, other, merged, &mut whole).await?,
            None if is_exact => Fit::Exact,
            None => comparer.inexact_fit(&planned.inputs, &mut whole).await?,
        };
        Ok(Self {
            base: chosen.base.clone(),
            whole,
            flags,
            present,
            flips: content.flips(base.flips).await?,
            fit,
            peaks: peaks(comparer.app, planned, &chosen.build).await?,
            mutants: content.mutants(&planned.plan.own).await?,
        })
    }
}

/// What this build answers for of a part of its base: all if the flag ran, and otherwise what was carried.
fn present_share(of_base: &Part, planned: &Planned, merged: &Merged) -> Option<Address> {
    if of_base.flag.is_none()
        || planned.plan.own.iter().any(|job| job.parts().any(|flag| flag == of_base.flag.as_ref()))
    {
        return Some(of_base.report);
    }
    merged.parts.iter().find(|part| part.flag == of_base.flag).map(|carried| carried.report)
}

/// Each build hands the peaks on to the next, so a push has its base's, and a pull request its target's newest.
async fn peaks(app: &App, planned: &Planned, base: &FullBuild) -> Result<Peaks> {
    let (db, build, settings) = (app.store.pool(), &planned.inputs.stored.build, planned.settings());
    let mut of_target = None;
    if let Some(target) = base::target(&planned.inputs).filter(|_| build.pull_request.is_some())
        && Scope::all(settings).iter().any(|(_, rules)| rules.gates.has(&Gate::MAX_BELOW_PEAK))
        && let Some(latest) = branches::latest(db, build.repo_id, target).await?
    {
        of_target = builds::by_id(db, latest).await?;
    }
    let holder = of_target.as_ref().unwrap_or(base);
    // A peak of other files is no peak of these.
    let figures = holder.figures.as_ref().filter(|_| holder.status.settings.ignore == settings.ignore);
    Ok(figures.map(|figures| figures.peaks.clone()).unwrap_or_default())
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
             compare ({}). Upload with `coverline upload`, which sends the text, or connect the repository's forge. \
             With Codecov's CLI on a test merge, bring the branch up to date with its target.",
            plural(paths.len() as u64, "file"),
            list(paths)
        )
    })
}
