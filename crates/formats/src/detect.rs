//! Recognising a format from the start of a report.

use std::fmt;

use quick_xml::events::Event;
use serde::Deserializer;

use crate::Problem;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::syntax::xml::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Clover,
    Cobertura,
    CoveragePy,
    Coveralls,
    Gcov,
    Gcovr,
    Go,
    Istanbul,
    Jacoco,
    Lcov,
    LlvmCov,
    OpenCover,
    Scoverage,
    SimpleCov,
    SonarQube,
}

impl Format {
    pub const ALL: [Self; 15] = [
        Self::Clover,
        Self::Cobertura,
        Self::CoveragePy,
        Self::Coveralls,
        Self::Gcov,
        Self::Gcovr,
        Self::Go,
        Self::Istanbul,
        Self::Jacoco,
        Self::Lcov,
        Self::LlvmCov,
        Self::OpenCover,
        Self::Scoverage,
        Self::SimpleCov,
        Self::SonarQube,
    ];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Clover => "Clover",
            Self::Cobertura => "Cobertura",
            Self::CoveragePy => "coverage.py JSON",
            Self::Coveralls => "Coveralls JSON",
            Self::Gcov => "gcov JSON",
            Self::Gcovr => "gcovr JSON",
            Self::Go => "Go",
            Self::Istanbul => "Istanbul JSON",
            Self::Jacoco => "JaCoCo",
            Self::Lcov => "LCOV",
            Self::LlvmCov => "llvm-cov JSON",
            Self::OpenCover => "OpenCover",
            Self::Scoverage => "scoverage",
            Self::SimpleCov => "SimpleCov",
            Self::SonarQube => "SonarQube generic",
        })
    }
}

const UNKNOWN: Problem =
    Problem::NotAReport("its content is in no known format; try the tool's LCOV or Cobertura output");
const ONLY_TOTALS: Problem =
    Problem::NotAReport("it has only totals, no lines; use the tool's LCOV or Cobertura output");

/// Raw output that a tool must first turn into a report.
const RAW_DATA: [(&str, &str); 3] = [
    ("SQLite format 3", "it is a database; for coverage.py's, run `coverage xml` or `coverage lcov`"),
    ("\u{1}\u{FFFD}\u{FFFD}", "it is JaCoCo's execution data; generate the XML report"),
    ("PK\u{3}\u{4}", "it is a zip archive; unpack it first"),
];

pub(crate) fn format(head: &[u8]) -> Result<Format, Problem> {
    let head = String::from_utf8_lossy(head);
    let head = head.trim_start();
    if let Some((_, advice)) = RAW_DATA.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(Problem::NotAReport(advice));
    }
    match head.chars().next() {
        None => Err(Problem::NotAReport("it is empty")),
        Some('<') => xml_format(head).ok_or(UNKNOWN),
        Some('{') => {
            let mut sniffer = JsonSniffer(None);
            json::explore(head.as_bytes(), &mut sniffer);
            sniffer.0.unwrap_or(Err(UNKNOWN))
        }
        Some(_) => text_format(head).ok_or(UNKNOWN),
    }
}

fn text_format(head: &str) -> Option<Format> {
    let mut rows = head.split(['\n', '\r']).map(str::trim).filter(|row| !row.is_empty() && !row.starts_with('#'));
    match rows.next()? {
        "mode: set" | "mode: count" | "mode: atomic" => Some(Format::Go),
        row if ["TN:", "SF:", "KF:"].iter().any(|tag| row.starts_with(tag)) => Some(Format::Lcov),
        _ => None,
    }
}

/// Goes by the root element and, where formats share its name, by its attributes or its first child.
fn xml_format(head: &str) -> Option<Format> {
    let mut xml = quick_xml::Reader::from_str(head);
    let events = std::iter::from_fn(|| xml.read_event().ok().filter(|event| *event != Event::Eof));
    let mut tags = events.filter_map(|event| match event {
        Event::Start(tag) | Event::Empty(tag) => Some(tag),
        _ => None,
    });
    let (root, child) = (tags.next()?, tags.next());
    let root = Element::new(&root).ok()?;
    match (root.name, child.as_ref().map(|child| child.name().0)) {
        ("CoverageSession", _) => Some(Format::OpenCover),
        ("scoverage", _) => Some(Format::Scoverage),
        ("report", Some("sessioninfo" | "group" | "package" | "counter")) => Some(Format::Jacoco),
        ("coverage", Some("sources" | "packages")) => Some(Format::Cobertura),
        ("coverage", Some("project")) => Some(Format::Clover),
        ("coverage", Some("file")) => Some(Format::SonarQube),
        ("coverage", _) if root.has("line-rate") => Some(Format::Cobertura),
        ("coverage", _) if root.has("generated") => Some(Format::Clover),
        _ => None,
    }
}

/// Stops at the first key that only one format has. The keys that name a format often come last, beyond the start.
struct JsonSniffer(Option<Result<Format, Problem>>);

impl JsonReader for JsonSniffer {
    fn step(&mut self, keys: &[&str]) -> Step {
        self.0 = json_format(keys);
        if self.0.is_some() { Step::Take } else { Step::Explore }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, _keys: &[&str], _value: D) -> Taken<D::Error> {
        Err(serde::de::Error::custom("recognised"))
    }
}

fn json_format(keys: &[&str]) -> Option<Result<Format, Problem>> {
    Some(Ok(match keys {
        ["source_files"] => Format::Coveralls,
        [_, "statementMap" | "fnMap" | "branchMap"] => Format::Istanbul,
        ["files", _, "executed_lines"] => Format::CoveragePy,
        ["data", ITEM, "files", ITEM, "branches" | "expansions" | "segments" | "summary"] => Format::LlvmCov,
        ["gcc_version"] | ["files", ITEM, _, ITEM, "unexecuted_block" | "blocks_executed"] => Format::Gcov,
        ["gcovr/format_version"] | ["files", ITEM, "functions", ITEM, "lineno"] => Format::Gcovr,
        ["files", ITEM, "lines", ITEM, key] if key.starts_with("gcovr/") => Format::Gcovr,
        [_, "coverage", _, "lines", ITEM] => Format::SimpleCov,
        [_, "coverage", path, ITEM] if path.ends_with(".rb") => Format::SimpleCov,
        ["total", "lines", "pct"] | ["targets", ITEM, "executableLines"] | ["gcovr/summary_format_version"] => {
            return Some(Err(ONLY_TOTALS));
        }
        _ => return None,
    }))
}
