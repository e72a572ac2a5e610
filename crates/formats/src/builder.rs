//! What every reader writes to. It owns path clean-up, limits, odd numbers and warnings.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::take;
use std::ops::RangeInclusive;
use std::rc::Rc;

use coverline_core::{Branch, BranchId, FileCoverage, Function, Line, Report, ReportLimits, path};

use crate::input::Meter;
use crate::number::Number;
use crate::paths::clean_folder;
use crate::{Format, Parsed, Problem};

/// A range of lines or a count of branches stands for many records. A report may imply this many, and one more for
/// every `BYTES_PER_IMPLIED_RECORD` of its size.
const FREE_IMPLIED_RECORDS: u64 = 1_000_000;
const BYTES_PER_IMPLIED_RECORD: u64 = 4;
const MAX_BRANCHES_ON_A_LINE: u64 = 65_536;
/// Of each kind, in one section of a report.
const MAX_SECTION_RECORDS: usize = 10_000_000;
const MAX_SOURCE_ROOTS: usize = 1000;

/// Takes the records of one file, then its path, and so on. A file may come any number of times.
pub(crate) struct Builder {
    limits: ReportLimits,
    meter: Rc<Meter>,
    section: Records,
    files: BTreeMap<String, Records>,
    source_roots: Vec<String>,
    implied_records: u64,
    oddities: BTreeMap<Oddity, Sightings>,
}

impl Builder {
    pub fn new(limits: &ReportLimits, meter: Rc<Meter>) -> Self {
        Self {
            limits: *limits,
            meter,
            section: Records::default(),
            files: BTreeMap::new(),
            source_roots: Vec::new(),
            implied_records: 0,
            oddities: BTreeMap::new(),
        }
    }

    #[inline]
    pub fn line(&mut self, line: Number, hits: Number) -> Result<(), Problem> {
        let Some(number) = self.line_number(line)? else { return Ok(()) };
        let hits = self.count(hits);
        push(&mut self.section.lines, Line { number, hits })
    }

    pub fn line_range(&mut self, lines: RangeInclusive<u64>, hits: Number) -> Result<(), Problem> {
        self.limits.check_line(*lines.end())?;
        self.imply((lines.end() + 1).saturating_sub(*lines.start()))?;
        let hits = self.count(hits).into();
        lines.into_iter().try_for_each(|line| self.line(line.into(), hits))
    }

    #[inline]
    pub fn branch(&mut self, line: Number, id: BranchId, hits: Number) -> Result<(), Problem> {
        let Some(line) = self.line_number(line)? else { return Ok(()) };
        let hits = self.count(hits);
        push(&mut self.section.branches, Branch { line, id, hits })
    }

    /// Branches of which only "`covered` of `total`" is known.
    pub fn counted_branches(&mut self, line: Number, covered: u64, total: u64) -> Result<(), Problem> {
        if total > MAX_BRANCHES_ON_A_LINE {
            return Err(Problem::TooLarge { what: "the number of branches on a line", limit: MAX_BRANCHES_ON_A_LINE });
        }
        let Some(line) = self.line_number(line)? else { return Ok(()) };
        self.imply(total)?;
        let mut branches = Branch::counted(line, covered.min(total) as u32, total as u32);
        branches.try_for_each(|branch| push(&mut self.section.branches, branch))
    }

    /// The branches of the current section.
    pub fn branches(&mut self) -> &mut [Branch] {
        &mut self.section.branches
    }

    /// A function without a usable line still counts.
    pub fn function(&mut self, symbol: &str, line: Number, hits: Number) -> Result<(), Problem> {
        let line = self.limits.check_line(line.clamped())?;
        let hits = self.count(hits);
        let function = if symbol.bytes().fold(false, |found, byte| found | byte.is_ascii_control()) {
            Function::new(symbol.replace(char::is_control, " ").trim(), line, hits)
        } else {
            Function::new(symbol, line, hits)
        };
        push(&mut self.section.functions, function)
    }

    /// The functions of the current section, for formats that give their hits later.
    pub fn functions(&mut self) -> &mut [Function] {
        &mut self.section.functions
    }

    #[inline]
    pub fn count(&mut self, count: Number) -> u64 {
        if let Number::Odd(_) = count {
            self.note(Oddity::Count);
        }
        count.clamped()
    }

    /// Files the records given since the last call under `path`.
    pub fn end_file(&mut self, path: &str) -> Result<(), Problem> {
        let Some((path, records)) = self.take_section(path)? else { return Ok(()) };
        match self.files.entry(path) {
            Entry::Vacant(slot) => drop(slot.insert(records)),
            Entry::Occupied(mut known) => known.get_mut().append(records),
        }
        Ok(self.limits.check_files(self.files.len())?)
    }

    /// Like [`Self::end_file`], but hands the file over. `None` if it has no coverable line.
    pub fn take_file(&mut self, path: &str) -> Result<Option<(String, FileCoverage)>, Problem> {
        let measured = self.take_section(path)?.filter(|(_, records)| !records.lines.is_empty());
        Ok(measured.map(|(path, records)| (path, records.into_file())))
    }

    pub fn source_root(&mut self, root: &str) -> Result<(), Problem> {
        let root = clean_folder(root.trim());
        self.limits.check_path(&root)?;
        if !self.source_roots.contains(&root) {
            self.source_roots.push(root);
        }
        if self.source_roots.len() > MAX_SOURCE_ROOTS {
            return Err(Problem::TooLarge { what: "the number of source roots", limit: MAX_SOURCE_ROOTS as u64 });
        }
        Ok(())
    }

    pub fn finish(mut self, format: Format) -> Result<Parsed, Problem> {
        let measured = take(&mut self.files).into_iter().filter(|(_, records)| !records.lines.is_empty());
        let report = Report { files: measured.map(|(path, records)| (path, records.into_file())).collect() };
        if report.files.is_empty() {
            return Err(Problem::NoLineData);
        }
        Ok(Parsed { format, report, warnings: self.warnings(), source_roots: self.source_roots })
    }

    pub fn warnings(&self) -> Vec<String> {
        let describe = |(oddity, seen): (&Oddity, &Sightings)| {
            let place = seen.first_file.as_ref().map(|path| format!(", first in {path}")).unwrap_or_default();
            format!("{} ({} in all{place}).", oddity.description(), seen.count)
        };
        self.oddities.iter().map(describe).collect()
    }

    #[cold]
    fn note(&mut self, oddity: Oddity) {
        self.oddities.entry(oddity).or_default().count += 1;
    }

    #[inline]
    fn line_number(&mut self, line: Number) -> Result<Option<u32>, Problem> {
        let number = self.limits.check_line(line.clamped())?;
        if number == 0 || matches!(line, Number::Odd(_)) {
            self.note(Oddity::LineNumber);
            return Ok(None);
        }
        Ok(Some(number))
    }

    fn imply(&mut self, records: u64) -> Result<(), Problem> {
        self.implied_records = self.implied_records.saturating_add(records);
        let limit = FREE_IMPLIED_RECORDS + self.meter.bytes_read() / BYTES_PER_IMPLIED_RECORD;
        if self.implied_records > limit {
            let what = "for a report of this size, the number of lines and branches that its ranges stand for";
            return Err(Problem::TooLarge { what, limit });
        }
        Ok(())
    }

    /// Copies the records to vectors of their exact size, and keeps the section's own for the next file.
    fn take_section(&mut self, path: &str) -> Result<Option<(String, Records)>, Problem> {
        let path = path::clean(path);
        self.limits.check_path(&path)?;
        let mut records = Records::default();
        move_exactly(&mut self.section.lines, &mut records.lines);
        move_exactly(&mut self.section.branches, &mut records.branches);
        move_exactly(&mut self.section.functions, &mut records.functions);
        if path.is_empty() {
            if records.len() > 0 {
                self.note(Oddity::NoPath);
            }
            return Ok(None);
        }
        for (_, seen) in self.oddities.iter_mut().filter(|(oddity, _)| **oddity != Oddity::NoPath) {
            seen.first_file.get_or_insert_with(|| path.clone());
        }
        Ok((records.len() > 0).then_some((path, records)))
    }
}

#[inline]
fn push<T>(records: &mut Vec<T>, record: T) -> Result<(), Problem> {
    if records.len() == MAX_SECTION_RECORDS {
        return Err(Problem::TooLarge { what: "the number of records for a file", limit: MAX_SECTION_RECORDS as u64 });
    }
    records.push(record);
    Ok(())
}

fn move_exactly<T>(from: &mut Vec<T>, to: &mut Vec<T>) {
    to.reserve_exact(from.len());
    to.append(from);
}

#[derive(Default)]
struct Records {
    lines: Vec<Line>,
    branches: Vec<Branch>,
    functions: Vec<Function>,
    /// The length after repeats were last added up.
    distinct: usize,
}

impl Records {
    fn len(&self) -> usize {
        self.lines.len() + self.branches.len() + self.functions.len()
    }

    /// Adds up repeats whenever the records have doubled, so a header that comes a thousand times stays small.
    fn append(&mut self, more: Self) {
        self.lines.extend(more.lines);
        self.branches.extend(more.branches);
        self.functions.extend(more.functions);
        if self.len() > 2 * self.distinct {
            (self.lines, self.branches, self.functions) = take(self).into_file().into_records();
            self.distinct = self.len();
        }
    }

    fn into_file(self) -> FileCoverage {
        FileCoverage::from_records(self.lines, self.branches, self.functions)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Oddity {
    Count,
    LineNumber,
    NoPath,
}

impl Oddity {
    fn description(self) -> &'static str {
        match self {
            Self::Count => {
                "Counts that are negative, fractional, too large or no number were set to the nearest valid one"
            }
            Self::LineNumber => "Records without a valid line number were skipped",
            Self::NoPath => "Files without a path were skipped",
        }
    }
}

#[derive(Default)]
struct Sightings {
    count: u64,
    first_file: Option<String>,
}
