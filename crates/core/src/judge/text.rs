//! A result as plain text. A line that begins `PATH:LINE:` is one that an editor's problem list can follow.

use std::fmt;

use super::{BuildResult, ComparisonResult, Escape, EscapeKind, Finding, FindingKind};
use crate::figures::Verdict;
use crate::test_results::{FailedTest, TestCounts};
use crate::{Sha, explain, percent};

const MAX_FAILED_TESTS: usize = 10;
const MAX_NOTE_CHARS: usize = 100;

impl Finding {
    /// "survived: age <= 16", short enough to stand beside the line.
    pub fn survivors_note(&self) -> String {
        let all = self.replacements.join("; ");
        match all.char_indices().nth(MAX_NOTE_CHARS) {
            Some((end, _)) => format!("survived: {}…", &all[..end]),
            None => format!("survived: {all}"),
        }
    }

    /// "Lines 4 to 5 are new and not covered by tests, in refund (@acme/payments)"
    pub fn message(&self) -> String {
        let (first, last) = (self.first, self.last);
        let (lines, is, has) = match first == last {
            true => (format!("Line {first}"), "is", "has"),
            false => (format!("Lines {first} to {last}"), "are", "have"),
        };
        let tests = self.flag.as_ref().map_or_else(|| "tests".to_owned(), |flag| format!("the flag {flag}"));
        let fault = match self.kind {
            _ if self.already_untested => format!("{is} edited, already untested"),
            FindingKind::NewMissed => format!("{is} new and not covered by {tests}"),
            FindingKind::Unreported => format!("{is} new and in no coverage report"),
            FindingKind::Lost => format!("{is} no longer covered by {tests}"),
            FindingKind::Survived => {
                let mutants = if self.replacements.len() == 1 { "a mutant" } else { "mutants" };
                format!("{has} {mutants} that survived ({})", self.replacements.join("; "))
            }
            FindingKind::BranchMissed => format!("{has} a new branch not taken by {tests}"),
            FindingKind::BranchLost => format!("{has} a branch no longer taken by {tests}"),
        };
        let function = self.function.as_ref().map(|name| format!(", in {name}")).unwrap_or_default();
        let teams = if self.teams.is_empty() { String::new() } else { format!(" ({})", explain::list(&self.teams)) };
        let tests = self.tests_phrase(str::to_owned).map(|phrase| format!("; {phrase}")).unwrap_or_default();
        format!("{lines} {fault}{function}{teams}{tests}")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.path, self.first, self.message())
    }
}

impl EscapeKind {
    pub fn message(self) -> &'static str {
        match self {
            Self::Exempt => "A new comment exempts code from the gates",
            Self::Excluded => "A new comment excludes code from the report",
            Self::Unmeasured => "The file has left the report, and is still in the repository",
        }
    }
}

impl fmt::Display for Escape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.path, self.line, self.kind.message())
    }
}

/// How many tests failed, and then the first of them on a line each. `None` if none did.
pub fn failed_tests(counts: TestCounts, failed: &[FailedTest], lost_lines: u64) -> Option<String> {
    let mut lines = vec![counts.failure(lost_lines)? + ":"];
    let named = &failed[..failed.len().min(MAX_FAILED_TESTS)];
    lines.extend(named.iter().map(|test| format!("  {}", test.name)));
    let more = counts.failed.saturating_sub(named.len() as u64);
    lines.extend((more > 0).then(|| format!("  and {more} more")));
    Some(lines.join("\n"))
}

/// What comes before the findings.
pub fn failed_tests_of(result: &BuildResult) -> Option<String> {
    failed_tests(result.tests?, &result.failed_tests, result.lost_lines())
}

/// What follows the findings, line by line. The verdict is last, where a log is read first.
pub fn summary(result: &BuildResult) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(ComparisonResult { difference, .. }) = result.judged_comparison() {
        lines.extend(difference.escapes.iter().map(Escape::to_string));
        lines.extend(difference.unreported_paths.iter().map(|path| format!("Changed, and in no report: {path}")));
    }
    lines.extend(result.tests.map(|tests| format!("Tests: {}", tests.sentence())));
    let totals = result.headline.totals;
    lines.push(format!("Build: {}", explain::relevant(totals.lines)));
    if result.headline.count() != totals.lines {
        lines.push(format!("With branches: {}", percent::text(result.headline.count())));
    }
    if let Some(ComparisonResult { base, difference }) = result.judged_comparison() {
        let commit = base.sha.as_ref().map_or("the base", Sha::short);
        let since = format!("since {commit}, {}", explain::base(base.reason, base.commits_back));
        lines.extend(result.delta().map(|delta| match delta.is_zero() {
            true => format!("Change: none {since}"),
            false => format!("Change: {delta} points {since}"),
        }));
        let has_patch = difference.judged.patch.total + difference.judged.unknown_files > 0;
        lines.extend(has_patch.then(|| format!("Patch: {}", difference.patch_sentence())));
        lines.extend(difference.lost_sentence().map(|lost| format!("Lost: {lost}")));
        lines.extend(explain::excuses(&difference.excused).into_iter().map(|(_, why)| format!("Excused: {why}")));
    }
    lines.extend(result.checks.iter().map(|check| {
        let note = if check.informational { " (informational)" } else { "" };
        format!("{} {}{note}: {}", check.name, check.state.as_str(), check.summary)
    }));
    let verdict = result.headline.verdict;
    let failure = result.failure.as_ref().filter(|_| verdict == Verdict::Error).map(|why| format!(": {why}"));
    lines.push(format!("Verdict: {}{}", verdict.as_str(), failure.unwrap_or_default()));
    lines
}
