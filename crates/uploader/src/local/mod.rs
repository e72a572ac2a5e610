//! Judging the working tree on this machine, with the judge that the server uses.

mod baseline;
mod change;
mod finding_tests;
mod settings;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use coverline_core::base::BaseReason;
use coverline_core::codeowners::{CodeOwners, Dialect};
use coverline_core::compare::{Cause, Excuses, FileChange};
use coverline_core::figures::{Summary, Verdict};
use coverline_core::gates::{Check, CheckState, Scope};
use coverline_core::judge::{
    BaseCoverage, BuildResult, Change, ComparedWith, ComparisonResult, Difference, Fit, Headline, Judgement, judge,
};
use coverline_core::life::BuildState;
use coverline_core::settings::{Rules, Settings};
use coverline_core::{Label, Report, Sha};

pub use self::baseline::Baseline;
use self::change::Sides;
use self::finding_tests::BaseTests;
pub use self::settings::{Choices, LocalSettings, ServerSettings};
use crate::checkout::Checkout;
use crate::error::Error;
use crate::git::{Git, GitError};
use crate::reports::Merged;
use crate::threads::together;

/// The server's default for `limits.diff_lines`.
const MAX_DIFF_LINES: usize = 200_000;

/// A checkout with its uncommitted and untracked files, and the commit at which its change begins.
pub struct WorkingTree {
    pub checkout: Checkout,
    git: Git,
    /// The commit that `--base` names.
    base_tip: Sha,
    merge_base: Sha,
}

pub struct LocalResult {
    pub result: BuildResult,
    pub judgement: Judgement,
    /// The files that differ, in order of path.
    pub changes: Vec<FileChange>,
}

impl LocalResult {
    /// Adds a check that keeps the verdict from being a pass.
    pub fn cannot_judge(&mut self, name: &str, summary: String, informational: bool) {
        let checks = &mut self.result.checks;
        checks.push(Check {
            name: name.to_owned(),
            scope: Scope::Build,
            state: CheckState::Error,
            summary,
            informational,
        });
        self.result.headline.verdict = Verdict::of_checks(checks.iter());
    }
}

impl WorkingTree {
    pub fn open(folder: &Path, base: Option<&str>) -> Result<Self, Error> {
        let git = Git::open(folder).map_err(|error| match error {
            GitError::NoCheckout(cause) => Error::Usage(format!(
                "there is no commit to compare with; run this in a git checkout, after its first commit\n{cause}"
            )),
            other => other.into(),
        })?;
        let ((files, untracked), start) = together(|| (git.files(), git.untracked()), || find_start(&git, base));
        let (base_tip, merge_base) = start?;
        let mut files = files?;
        files.untracked = untracked;
        Ok(Self { checkout: Checkout::new(git.clone(), files), git, base_tip, merge_base })
    }

    fn no_change_warning(&self, base_coverage: BaseCoverage) -> String {
        let exception = if base_coverage == BaseCoverage::Measured { " but the coverage" } else { "" };
        format!(
            "No file differs from the base, {}, so nothing was compared{exception}. To judge commits that it already \
             has, name an earlier base, as in `--base HEAD~1`.",
            self.merge_base.short()
        )
    }

    /// `flag` is the one kind of job that `report` stands for, if it is not all of them.
    pub fn judge(
        &self,
        Merged { report, test_run, .. }: &Merged,
        flag: Option<&Label>,
        LocalSettings { settings, check, mut warnings }: LocalSettings,
        baseline: Option<Baseline>,
    ) -> Result<LocalResult, Error> {
        let base_coverage = if baseline.is_some() { BaseCoverage::Measured } else { BaseCoverage::Assumed };
        let Baseline {
            commit,
            commits_back,
            build,
            report: before,
            of_flag,
            flips,
            peaks,
            codeowners_dialect,
            tests_from,
        } = baseline.unwrap_or_else(|| Baseline::new(self.merge_base.clone(), Report::default()));
        let (sides, codeowners) =
            together(|| Sides::new(self, &commit, report, &settings), || self.codeowners(codeowners_dialect));
        let sides = sides?;
        warnings.extend(codeowners.warning().map(str::to_owned));
        let mut summary = summary(report, flag, &settings, &codeowners);
        let before = if base_coverage == BaseCoverage::Assumed { sides.all_missed()? } else { before };
        let own =
            (commit != self.merge_base).then(|| Sides::new(self, &self.merge_base, report, &settings)).transpose()?;
        let fit = match &own {
            None => Fit::Exact,
            Some(own) => Fit::OwnPaths(own.earlier_texts()?),
        };
        let no_change = own.as_ref().unwrap_or(&sides).are_equal().then(|| self.no_change_warning(base_coverage));
        let mut flags = BTreeMap::new();
        if let Some(flag) = flag.filter(|flag| settings.flags.contains_key(flag)) {
            flags.insert(flag.clone(), sides.pairing_of_flag(of_flag.as_ref().unwrap_or(&before), base_coverage)?);
        }
        let change = Change {
            whole: sides.pairing(&before, base_coverage)?,
            flags,
            excuses: Excuses { flips: &flips, without_absent_flags: of_flag.as_ref() },
            base_coverage,
            fit,
            peaks,
            max_diff_lines: MAX_DIFF_LINES,
            mutants: test_run.mutants.as_ref(),
            outliner: &|language, text, focus| coverline_syntax::outline(language, text, focus).map(Arc::new),
            codeowners: &codeowners,
        };
        let decision = judge(&settings, &summary, Some(change));
        decision.record_in(&mut summary);
        let mut change = decision.change.expect("the judge was given a change");
        let base_tests = match tests_from.as_ref().zip(build) {
            Some((client, build)) => BaseTests::OnServer(client, build),
            None => BaseTests::InReport(&before),
        };
        let results = Some(&test_run.tests).filter(|tests| !tests.is_empty());
        finding_tests::name(&mut change, &self.checkout.root, report, flag, results, &base_tests);
        if base_coverage == BaseCoverage::Assumed {
            // Of a base whose coverage is only assumed, nothing is known but which lines are new.
            let is_new = |cause| matches!(cause, Cause::NewCovered | Cause::NewMissed);
            summary.base_totals = None;
            change.tally.causes.iter_mut().filter(|(cause, _)| !is_new(**cause)).for_each(|(_, lines)| *lines = 0);
            for file in &mut change.files {
                file.lines.retain(|line| is_new(line.cause));
                file.deleted = Default::default();
            }
        }

        let checks: Vec<_> = decision.checks.into_iter().chain(check).collect();
        let reason = if commits_back == 0 { BaseReason::MergeBase } else { BaseReason::Ancestor };
        let comparison = ComparisonResult {
            base: ComparedWith { id: build, sha: Some(commit), reason, commits_back },
            difference: Difference::new(&summary, &change.tally, change.judged)
                .with_lists(&change.judgement.escapes, &change.unreported_paths),
        };
        let tests = test_run.tests.summary();
        let result = BuildResult {
            headline: Headline::new(BuildState::Complete, Verdict::of_checks(&checks), Some(&summary)),
            awaited_flags: Vec::new(),
            waiting: None,
            failure: None,
            warnings: [warnings, change.warnings, Vec::from_iter(no_change)].concat(),
            comparison: Some(comparison),
            checks,
            waiver: None,
            tests: tests.as_ref().map(|tests| tests.counts),
            failed_tests: tests.map(|tests| tests.failures).unwrap_or_default(),
        };
        Ok(LocalResult { result, judgement: change.judgement, changes: change.files })
    }

    /// As for a pull request they are the base's, so that a change cannot take its files from their teams.
    fn codeowners(&self, of_server: Option<Dialect>) -> CodeOwners {
        let files = self.git.codeowners_at(&self.base_tip);
        if files.is_empty() {
            return CodeOwners::default();
        }
        CodeOwners::read(&files, of_server.or_else(|| self.git.codeowners_dialect()))
    }
}

/// The base's tip, and its merge base with `HEAD`.
fn find_start(git: &Git, named: Option<&str>) -> Result<(Sha, Sha), Error> {
    let candidates = match named {
        Some(name) => vec![name.to_owned(), format!("origin/{name}")],
        None => ["origin/HEAD", "origin/main", "origin/master", "main", "master"].map(String::from).into(),
    };
    let found = candidates.iter().find_map(|name| Some((name, git.resolve(name)?)));
    if let Some((_, tip)) = &found
        && let Some(merge_base) = git.merge_base(tip, "HEAD")
    {
        return Ok((tip.clone(), merge_base));
    }
    let problem = match (found, named) {
        (Some((name, _)), _) => format!("git finds no commit that {name} and HEAD have in common"),
        (None, Some(name)) => format!("--base: git finds no commit or branch {name:?} in this clone"),
        (None, None) => "this clone has no remote default branch, and no main or master, to compare with".to_owned(),
    };
    let remedy = match git.shallow_depth() {
        Some(_) => {
            "The clone is shallow: run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, or in \
             GitHub Actions check out with `fetch-depth: 0`"
        }
        None => "Name the branch or commit that the change starts from with --base",
    };
    Err(Error::Usage(format!("{problem}. {remedy}")))
}

fn summary(report: &Report, flag: Option<&Label>, settings: &Settings, codeowners: &CodeOwners) -> Summary {
    let counted = report.files.iter().filter(|(path, _)| !settings.ignore.matches(path));
    let files: Vec<_> = counted.map(|(path, file)| (path, file.totals())).collect();
    let within = |rules: &Rules| files.iter().filter(|(path, _)| rules.covers(path)).map(|(_, totals)| *totals).sum();
    let of_flag = |flag: &Label| (flag.clone(), within(settings.flags.get(flag).unwrap_or(&Rules::default())));
    Summary {
        measure: settings.measure(),
        totals: within(&Rules::default()),
        files: files.len() as u64,
        flags: flag.map(of_flag).into_iter().collect(),
        components: settings.components.iter().map(|(name, rules)| (name.clone(), within(rules))).collect(),
        teams: codeowners.totals(settings, files.iter().map(|(path, totals)| (path.as_str(), *totals))),
        ..Summary::default()
    }
}
