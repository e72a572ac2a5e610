//! A result in Markdown. It has no table, where a `|` in a name would end its code span, and no image.

mod escape;

pub use self::escape::{code, cut};
use super::{BuildResult, ComparisonResult, Difference, Finding, FindingKind};
use crate::count::Measure;
use crate::explain::{self, plural};
use crate::figures::Verdict;
use crate::gates::CheckState;
use crate::life::BuildState;
use crate::{BuildId, Sha, percent};

const MAX_FILES: usize = 10;
const MAX_RUNS: usize = 6;
const MAX_RUNS_WITH_TESTS: usize = 3;
const MAX_FAILED_TESTS: usize = 10;
const MAX_REPLACEMENTS: usize = 3;
const MAX_ESCAPES: usize = 10;
const MAX_WARNINGS: usize = 5;

/// Where a server shows the build.
pub struct Site<'a> {
    pub build: BuildId,
    pub build_url: &'a dyn Fn(BuildId) -> String,
    pub source_url: &'a dyn Fn(&str) -> String,
}

pub struct Document<'a> {
    pub result: &'a BuildResult,
    pub findings: &'a [Finding],
    /// What was judged: "Build", "Working tree".
    pub subject: &'a str,
    pub commit: Option<&'a Sha>,
    /// With none, nothing is linked.
    pub site: Option<Site<'a>>,
}

pub fn headline(result: &BuildResult) -> String {
    match result.tests.map_or(0, |tests| tests.failed) {
        0 => coverage_headline(result),
        failed => format!("{} failed. {}", plural(failed, "test"), coverage_headline(result)),
    }
}

fn coverage_headline(result: &BuildResult) -> String {
    let outcome = match result.headline.verdict {
        Verdict::Passed => "Coverage passed",
        Verdict::Failed => "Coverage failed",
        Verdict::Waived => "Coverage failed, and was waived",
        Verdict::Pending => "Coverage is pending",
        Verdict::Error => return "Coverage could not be judged".to_owned(),
    };
    if result.headline.coverage.is_none() {
        return format!("{outcome}: nothing to measure");
    }
    let delta =
        result.delta().map(|delta| if delta.is_zero() { " (no change)".to_owned() } else { format!(" ({delta}%)") });
    format!("{outcome}: {}{}", percent::text(result.headline.count()), delta.unwrap_or_default())
}

impl Document<'_> {
    /// The blocks are in the order of their worth, since a long text is cut at its end.
    pub fn render(&self) -> String {
        let result = self.result;
        let difference = result.judged_comparison().map(|comparison| &comparison.difference);
        let mut blocks = vec![format!("### {}", headline(result)), self.provenance()];
        blocks.extend(result.failure.as_deref().map(code));
        if let Some(waiver) = result.waiver.as_ref().filter(|_| result.headline.verdict == Verdict::Waived) {
            blocks.push(format!("Waived by {}: {}", code(&waiver.by), code(&waiver.reason)));
        }
        let failed_tests = self.failed_tests();
        // Below a list of tests, the figures need a heading of their own.
        let figures_heading = if failed_tests.is_some() { "#### Coverage\n\n" } else { "" };
        blocks.extend(failed_tests);
        if result.headline.state == BuildState::Complete {
            blocks.extend(
                result.headline.coverage.map(|_| figures_heading.to_owned() + &bullets(self.key_figures(difference))),
            );
            blocks.extend(section("Checks", self.checks()));
        }
        if let Some(difference) = difference {
            blocks.extend(section("Lines that need tests", self.worst_files()));
            blocks.extend(section("Kept from the gates", self.escapes(difference)));
            let paths = &difference.unreported_paths;
            let unreported = (!paths.is_empty()).then(|| explain::list(paths.iter().map(|path| code(path))));
            blocks.extend(section("Changed files that no report mentions", Vec::from_iter(unreported)));
            blocks.extend(section("Why the total moved", self.reasons(difference)));
        }
        blocks.extend(section("Warnings", result.warnings.iter().take(MAX_WARNINGS).map(|text| code(text)).collect()));
        blocks.join("\n\n") + "\n"
    }

    fn link_to_build(&self, label: &str, build: Option<BuildId>) -> String {
        match self.site.as_ref().zip(build) {
            Some((site, build)) => format!("[{label}]({})", (site.build_url)(build)),
            None => label.to_owned(),
        }
    }

    fn link_to_own_build(&self, label: &str) -> String {
        self.link_to_build(label, self.site.as_ref().map(|site| site.build))
    }

    fn link_to_source(&self, label: &str, path: &str, line: Option<u32>) -> String {
        let Some(site) = &self.site else { return label.to_owned() };
        format!("[{label}]({}{})", (site.source_url)(path), line.map(|line| format!("#L{line}")).unwrap_or_default())
    }

    fn provenance(&self) -> String {
        let commit = self.commit.map(|head| format!(" of {}", code(head.short()))).unwrap_or_default();
        let base = self.result.judged_comparison().map(|ComparisonResult { base, .. }| {
            let name = base.sha.as_ref().map_or_else(|| "an earlier build".to_owned(), |sha| code(sha.short()));
            let why = explain::base(base.reason, base.commits_back);
            format!(", compared with {}, {why}", self.link_to_build(&name, base.id))
        });
        format!("{}{}.", self.link_to_own_build(&format!("{}{commit}", self.subject)), base.unwrap_or_default())
    }

    fn failed_tests(&self) -> Option<String> {
        let tests = self.result.tests?;
        let mut items: Vec<_> =
            self.result.failed_tests.iter().take(MAX_FAILED_TESTS).map(|it| code(&it.name)).collect();
        let more = tests.failed.saturating_sub(items.len() as u64);
        items.extend((more > 0).then(|| format!("and {}", self.link_to_own_build(&format!("{more} more")))));
        section(&tests.failure(self.result.lost_lines())?, items)
    }

    fn key_figures(&self, difference: Option<&Difference>) -> Vec<String> {
        let patch =
            difference.map_or_else(|| "There is no base to compare with".to_owned(), Difference::patch_sentence);
        let (lost, whole) = (difference.and_then(Difference::lost_sentence), self.result.headline.totals.lines);
        [format!("**{patch}**")].into_iter().chain(lost).chain([explain::relevant(whole)]).collect()
    }

    fn checks(&self) -> Vec<String> {
        use CheckState::{Error, Failed, Passed, Skipped};
        let groups = [(Failed, "**Failed**"), (Error, "**Error**"), (Skipped, "Skipped"), (Passed, "Passed")];
        let lines = groups.into_iter().flat_map(|(state, word)| {
            self.result.checks.iter().filter(move |check| check.state == state).map(move |check| {
                // These quote file names or the settings file, which are users' text.
                let quotes = state == Error || check.gate().is_none();
                let summary = if quotes { code(&check.summary) } else { check.summary.clone() };
                let note = if check.informational { " (informational)" } else { "" };
                format!("{word} {}{note}: {summary}", code(&check.name))
            })
        });
        lines.collect()
    }

    fn worst_files(&self) -> Vec<String> {
        let files = Finding::by_file_worst_first(self.findings);
        let mut items: Vec<_> =
            files.iter().take(MAX_FILES).map(|findings| self.file_item(findings) + &tests_items(findings)).collect();
        if files.len() > MAX_FILES {
            items.push(format!(
                "and {}",
                self.link_to_own_build(&plural((files.len() - MAX_FILES) as u64, "more file"))
            ));
        }
        items
    }

    /// "`cart.rs`: 3 new lines missed (12–13 in `total`, 20); 1 line no longer covered (41)", all of it linked.
    fn file_item(&self, findings: &[Finding]) -> String {
        let fault = |finding: &Finding| (finding.already_untested, finding.kind, finding.flag.clone());
        let mut by_fault: Vec<_> = findings.iter().collect();
        by_fault.sort_by_cached_key(|finding| fault(finding));
        let parts: Vec<_> =
            by_fault.chunk_by(|a, b| fault(a) == fault(b)).map(|alike| self.fault_item(alike)).collect();
        let Finding { path, teams, .. } = &findings[0];
        // In a code span a team's name notifies nobody.
        let names = explain::list(teams.iter().map(|team| code(team.as_str())));
        let owners = if teams.is_empty() { names } else { format!(" ({names})") };
        format!("{}{owners}: {}", self.link_to_source(&code(path), path, None), parts.join("; "))
    }

    fn fault_item(&self, alike: &[&Finding]) -> String {
        let (noun, fault) = match alike[0].kind {
            _ if alike[0].already_untested => ("line", "edited, already untested"),
            FindingKind::NewMissed => ("new line", "missed"),
            FindingKind::Unreported => ("new line", "in no report"),
            FindingKind::Lost => ("line", "no longer covered"),
            FindingKind::Survived => ("new line", "with a mutant that survived"),
            FindingKind::BranchMissed => ("new line", "with a branch not taken"),
            FindingKind::BranchLost => ("line", "with a branch no longer taken"),
        };
        let flag =
            alike[0].flag.as_ref().map(|flag| format!(" in the flag {}", code(flag.as_str()))).unwrap_or_default();
        let runs = alike.iter().take(MAX_RUNS).map(|Finding { path, first, last, function, replacements, .. }| {
            let label = if first == last { first.to_string() } else { format!("{first}–{last}") };
            let function = function.as_ref().map(|name| format!(" in {}", code(name))).unwrap_or_default();
            let mutants: Vec<_> = replacements.iter().take(MAX_REPLACEMENTS).map(|text| code(text)).collect();
            let mutants = if mutants.is_empty() { String::new() } else { format!(": {}", mutants.join(" and ")) };
            self.link_to_source(&label, path, Some(*first)) + &function + &mutants
        });
        let runs: Vec<_> = runs.chain((alike.len() > MAX_RUNS).then(|| "…".to_owned())).collect();
        let lines = plural(alike.iter().map(|finding| finding.lines()).sum(), noun);
        format!("{lines} {fault}{flag} ({})", runs.join(", "))
    }

    fn escapes(&self, Difference { escapes, .. }: &Difference) -> Vec<String> {
        let items = escapes
            .iter()
            .take(MAX_ESCAPES)
            .map(|escape| format!("{}: {}", code(&format!("{}:{}", escape.path, escape.line)), escape.kind.message()));
        items.chain((escapes.len() > MAX_ESCAPES).then(|| format!("and {}", self.link_to_own_build("more")))).collect()
    }

    fn reasons(&self, difference: &Difference) -> Vec<String> {
        let headline = &self.result.headline;
        let branches = explain::branches(difference.base_totals.branches, headline.totals.branches);
        let branches = branches.filter(|_| headline.measure == Measure::LinesAndBranches);
        let causes = explain::causes(&difference.changes).into_iter().map(|(_, sentence)| sentence);
        let excuses = explain::excuses(&difference.excused).into_iter().map(|(_, why)| format!("Excused: {why}"));
        causes.chain(branches).chain(excuses).collect()
    }
}

/// Bullets below a file's, with the tests of its first findings. Lost lines come first.
fn tests_items(findings: &[Finding]) -> String {
    let mut named: Vec<_> = findings.iter().filter(|finding| !finding.tests.tests.is_empty()).collect();
    named.sort_by_key(|finding| finding.kind != FindingKind::Lost);
    let item = |finding: &Finding| Some(format!("\n  - Line {}: {}", finding.first, finding.tests_phrase(code)?));
    named.into_iter().take(MAX_RUNS_WITH_TESTS).filter_map(item).collect()
}

fn bullets(items: Vec<String>) -> String {
    items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn section(title: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("#### {title}\n\n{}", bullets(items)))
}
