//! A result for a person at a terminal: each finding with its source, and then the summary.

use std::fmt::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use coverline_core::figures::Verdict;
use coverline_core::gates::{CheckState, Needs};
use coverline_core::judge::{BuildResult, Finding, text};

use crate::console::harmless;
use crate::git::read_inside;

const MAX_SOURCE_LINES: usize = 6;
const MAX_LINE_CHARS: usize = 160;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const BAD: Style = AnsiColor::Red.on_default();
const GOOD: Style = AnsiColor::Green.on_default();

pub fn render(result: &BuildResult, findings: &[Finding], root: &Path) -> String {
    let mut out = String::new();
    if let Some(failed) = text::failed_tests_of(result) {
        let _infallible = writeln!(out, "{BAD}{}{BAD:#}\n", harmless(&failed));
    }
    for (finding, source) in with_source(findings, root) {
        let (place, message) =
            (harmless(&format!("{}:{}:", finding.path, finding.first)), harmless(&finding.message()));
        let tone = if finding.already_untested { DIM } else { BAD };
        let _infallible = writeln!(out, "{BOLD}{place}{BOLD:#} {tone}{message}{tone:#}");
        for (number, line) in (finding.first..).zip(source.iter().take(MAX_SOURCE_LINES)) {
            let line: String = line.replace('\t', "    ").chars().take(MAX_LINE_CHARS).collect();
            let _infallible = writeln!(out, "{DIM}{number:>6} |{DIM:#} {}", harmless(&line));
        }
        if source.len() > MAX_SOURCE_LINES {
            let _infallible = writeln!(out, "{DIM}{:>6} | and {} more{DIM:#}", "", source.len() - MAX_SOURCE_LINES);
        }
    }
    if !findings.is_empty() {
        out.push('\n');
    }
    let mut lines = text::summary(result);
    let verdict = lines.pop().unwrap_or_default();
    lines.extend(advice(result));
    let tone = if result.headline.verdict == Verdict::Passed { GOOD.bold() } else { BAD.bold() };
    format!("{out}{}\n{tone}{}{tone:#}\n", harmless(&lines.join("\n")), harmless(&verdict))
}

fn advice(result: &BuildResult) -> Option<String> {
    let mut skipped =
        result.checks.iter().filter(|check| check.state == CheckState::Skipped).filter_map(|check| check.gate());
    if result.delta().is_none() && skipped.any(|gate| gate.needs == Needs::BaseCoverage) {
        return Some("For the base's coverage, pass --base-report or set COVERLINE_SERVER.".to_owned());
    }
    result
        .checks
        .is_empty()
        .then(|| "No gate is set. To set one, put `max_untested = 0` in the base's .coverline.toml.".to_owned())
}

/// Each finding with its lines' text. A file is read once, since findings come in order of path.
pub fn with_source<'a>(findings: &'a [Finding], root: &'a Path) -> impl Iterator<Item = (&'a Finding, Vec<String>)> {
    findings.chunk_by(|a, b| a.path == b.path).flat_map(move |of_file| {
        let source = read_inside(root, &of_file[0].path).unwrap_or_default();
        let source = coverline_core::text::decode(&source);
        let lines: Vec<_> = coverline_core::text::lines(&source).collect();
        let with_lines = |finding: &'a Finding| {
            let own = lines.iter().take(finding.last as usize).skip(finding.first.saturating_sub(1) as usize);
            (finding, own.map(|line| String::from_utf8_lossy(line).into_owned()).collect())
        };
        of_file.iter().map(with_lines).collect::<Vec<_>>()
    })
}
