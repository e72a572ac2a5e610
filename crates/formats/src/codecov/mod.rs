//! The payload of Codecov's uploaders: untouched reports, and the list of the repository's files to match them to.

mod json;
mod legacy;

use std::collections::HashMap;
use std::io::Read;

use coverline_core::{FileCoverage, ReportLimits, path};

use crate::input::Input;
use crate::paths::{Resolved, Resolver};
use crate::{ErrorKind, Parsed, Problem, ReadError};

#[derive(Debug)]
pub struct PayloadError {
    /// The report at fault, unless the payload itself is.
    pub report: Option<String>,
    pub error: ReadError,
}

/// Reads either form, JSON or legacy text, and merges its reports. The limits hold for all of them together.
///
/// Uploaders search by file name, so a file that is no report is passed over with a warning. A damaged one is refused.
pub fn read_payload(mut input: impl Read, limits: &ReportLimits) -> Result<Resolved, PayloadError> {
    let mut payload = Payload::new(limits);
    let outcome = Input::open(&mut input, limits).map_err(ReadError::from).and_then(|input| {
        // The text form starts with a path, and a path can start with a brace.
        let after_brace = input.head().trim_ascii_start().strip_prefix(b"{");
        match after_brace.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"")) {
            true => json::read(input, &mut payload),
            false => Ok(legacy::read(input, &mut payload)?),
        }
    });
    match (payload.fault.take(), outcome) {
        (Some(fault), _) => Err(fault),
        (None, Err(error)) => Err(PayloadError { report: None, error }),
        (None, Ok(())) => payload.merge(),
    }
}

/// The lines of a file that the uploader has found not to be code.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Fixes {
    lines: Vec<u32>,
    /// The last line.
    eof: Option<u32>,
}

struct Payload {
    limits: ReportLimits,
    expanded_bytes: u64,
    measured_files: usize,
    records: usize,
    tracked: Vec<String>,
    fixes: HashMap<String, Fixes>,
    reports: Vec<(String, Parsed)>,
    passed_over: Vec<PayloadError>,
    /// Waits here while the reader of the payload unwinds.
    fault: Option<PayloadError>,
}

impl Payload {
    fn new(limits: &ReportLimits) -> Self {
        Self {
            limits: *limits,
            expanded_bytes: 0,
            measured_files: 0,
            records: 0,
            tracked: Vec::new(),
            fixes: HashMap::new(),
            reports: Vec::new(),
            passed_over: Vec::new(),
            fault: None,
        }
    }

    fn track(&mut self, file: &str) -> Result<(), Problem> {
        if !file.is_empty() && self.limits.check_path(file).is_ok() {
            self.tracked.push(path::clean(file));
        }
        Ok(self.limits.check_files(self.tracked.len())?)
    }

    fn add_report(&mut self, name: &str, content: impl Read) -> Result<(), Problem> {
        self.limits.check_path(name)?;
        self.limits.check_files(self.reports.len() + self.passed_over.len() + 1)?;
        let fault = |error| PayloadError { report: Some(path::clean(name)), error };
        match crate::read_after(content, &self.limits, &mut self.expanded_bytes) {
            Ok(parsed) => {
                let grouped = parsed.groups.iter().flat_map(|group| group.report.files.values());
                let files: Vec<_> =
                    if parsed.groups.is_empty() { parsed.report.files.values().collect() } else { grouped.collect() };
                self.measured_files += files.len();
                self.records += files.into_iter().map(FileCoverage::record_count).sum::<usize>();
                self.reports.push((path::clean(name), parsed));
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotAReport | ErrorKind::NoLineData) => {
                self.passed_over.push(fault(error));
            }
            Err(error) => {
                self.fault = Some(fault(error));
                return Err(Problem::damaged("one of its reports is"));
            }
        }
        self.limits.check_records(self.records)?;
        Ok(self.limits.check_files(self.measured_files)?)
    }

    fn merge(self) -> Result<Resolved, PayloadError> {
        if self.reports.is_empty() {
            let nothing = Problem::NotAReport("it holds no report; name one with the uploader's `--file`");
            return Err(self
                .passed_over
                .into_iter()
                .next()
                .unwrap_or(PayloadError { report: None, error: nothing.into() }));
        }
        let resolver = match self.tracked.is_empty() {
            true => Resolver::default(),
            false => Resolver::new(self.tracked.iter().map(String::as_str)),
        };
        let mut merged = Resolved { report: Default::default(), warnings: Vec::new() };
        for (name, parsed) in self.reports {
            let Resolved { report, warnings } = resolver.resolve(parsed, Some(&name));
            merged.report.merge(report);
            merged.warnings.extend(warnings.iter().map(|warning| format!("{name}: {warning}")));
        }
        for (path, Fixes { mut lines, eof }) in self.fixes {
            let Some(file) = merged.report.files.get_mut(&path) else { continue };
            lines.sort_unstable();
            file.retain_lines(|line| lines.binary_search(&line).is_err() && eof.is_none_or(|eof| line <= eof));
        }
        merged.report.files.retain(|_, file| file.has_lines());
        merged.warnings.extend(merged.report.branch_dispute());
        let note = |PayloadError { report, error }| format!("{} was left out: {error}.", report.unwrap_or_default());
        merged.warnings.extend(self.passed_over.into_iter().map(note));
        Ok(merged)
    }
}
