//! Recognising the XML formats.

use quick_xml::events::Event;

use super::NoReport;
use crate::Format;
use crate::outcomes::OutcomeFormat;
use crate::syntax::xml::Element;

/// Goes by the root element and, where formats share its name, by its attributes or its first child.
pub fn format(head: &str) -> Result<Format, NoReport> {
    let mut xml = quick_xml::Reader::from_str(head);
    let events = std::iter::from_fn(|| xml.read_event().ok().filter(|event| *event != Event::Eof));
    let mut tags = events.filter_map(|event| match event {
        Event::Start(tag) | Event::Empty(tag) => Some(tag),
        _ => None,
    });
    let (root, child) = (tags.next().ok_or(NoReport::Unknown)?, tags.next());
    let root = Element::new(&root).map_err(|_| NoReport::Unknown)?;
    Ok(match (root.name, child.as_ref().map(|child| child.name().0)) {
        ("CoverageSession", _) => Format::OpenCover,
        ("CoverageDSPriv", _) => Format::VisualStudio,
        ("scoverage", _) => Format::Scoverage,
        ("results", Some("modules")) => Format::Microsoft,
        ("Root", Some("FileIndices")) => Format::DotCover,
        ("Root", _) if root.text("ReportType").is_some_and(|kind| kind == "DetailedXml") => Format::DotCover,
        ("report", Some("sessioninfo" | "group" | "package" | "counter")) => Format::Jacoco,
        ("coverage", Some("sources" | "packages")) => Format::Cobertura,
        ("coverage", Some("project")) => Format::Clover,
        ("coverage", Some("file")) => Format::SonarQube,
        ("coverage", Some("module")) => Format::NCover,
        ("coverage", _) if root.has("line-rate") => Format::Cobertura,
        ("coverage", _) if root.has("generated") => Format::Clover,
        ("coverage", _) if root.has("profilerVersion") => Format::NCover,
        ("Root", _) if root.has("CoveredStatements") => return Err(NoReport::Totals),
        ("testsuites" | "testsuite", _) => return Err(NoReport::Outcomes(OutcomeFormat::Junit)),
        ("mutations", None | Some("mutation")) => return Err(NoReport::Outcomes(OutcomeFormat::Pit)),
        ("testExecutions" | "TestRun" | "test-run", _) => return Err(NoReport::OtherTestResults),
        _ => return Err(NoReport::Unknown),
    })
}
