//! LCOV tracefiles, 1.x and 2.x. They are the largest reports, so the usual rows do not allocate.

use std::collections::{HashMap, VecDeque};
use std::iter::from_fn;

use coverline_core::{Branch, BranchId, Line};

use crate::builder::{Builder, Functions, Oddity, TestId, printable};
use crate::input::Input;
use crate::number::{Number, digits, text_id};
use crate::syntax::rows::{self, RowReader, plain_count, plain_number, plain_text, split_first, split_last, text};
use crate::{Problem, ReadError};

const END: &[u8] = b"end_of_record";
const UNFINISHED: Problem = Problem::Truncated("a file's section has no `end_of_record`");

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let mut reader = Lcov {
        builder,
        path: None,
        claims_lines: false,
        calls: Calls::default(),
        starts: HashMap::new(),
        test: Test::Only(None),
    };
    let last_row = rows::read(input, &mut reader)?;
    if reader.path.is_some() { Err(UNFINISHED.at(last_row, None)) } else { Ok(()) }
}

struct Lcov<'a> {
    builder: &'a mut Builder,
    /// Of the open section.
    path: Option<String>,
    /// Whether its summary says that it has lines.
    claims_lines: bool,
    calls: Calls,
    /// The first line of each `FNL` index.
    starts: HashMap<u16, Number>,
    test: Test,
}

/// The test that the last `TN` row named, if it was not blank.
#[derive(Clone, Copy)]
enum Test {
    /// It is that of every section so far. Most reports stay so, and nothing is noted for their lines.
    Only(Option<TestId>),
    OneOfSeveral(Option<TestId>),
}

impl RowReader for Lcov<'_> {
    #[inline]
    fn plain_rows(&mut self, text: &mut &[u8]) -> usize {
        let Some((section, lines)) = self.builder.section_with_room_for(text.len()).filter(|_| self.path.is_some())
        else {
            return 0;
        };
        let known = |line| lines.contains(&line).then_some(line as u32);
        match text {
            [b'D', ..] => take_rows(text, |row| {
                let (line, hits, rest) = plain_line(row)?;
                section.lines.push(Line { number: known(line)?, hits });
                Some(rest)
            }),
            [b'B', ..] => take_rows(text, |row| {
                let (line, id, hits, rest) = plain_branch(row)?;
                section.branches.push(Branch { line: known(line)?, id, hits });
                Some(rest)
            }),
            [b'F', b'N', b':', ..] => take_rows(text, |row| {
                let (line, symbol, rest) = plain_function(row)?;
                section.functions.push(symbol, known(line)?, 0);
                Some(rest)
            }),
            _ => take_rows(text, |row| self.calls.take_plain(&mut section.functions, row)),
        }
    }

    fn row(&mut self, row: &[u8]) -> Result<(), Problem> {
        if self.path.is_none() {
            return self.row_between_sections(row);
        }
        match row {
            [b'D', b'A', b':', fields @ ..] => self.line(fields),
            [b'B', b'R', b'D', b'A', b':', fields @ ..] => self.branch(fields),
            [b'F', b'N', b':', fields @ ..] => self.function(fields),
            [b'F', b'N', b'D', b'A', b':', fields @ ..] => self.function_hits(fields),
            [b'F', b'N', b'L', b':', fields @ ..] => self.function_location(fields),
            [b'F', b'N', b'A', b':', fields @ ..] => self.function_alias(fields),
            [b'S', b'F', b':', ..] => Err(UNFINISHED),
            [b'L', b'F', b':', lines @ ..] => {
                self.claims_lines = lines != b"0";
                Ok(())
            }
            // Summaries are recomputed, and newer tools add records that are safe to skip.
            _ => row.strip_prefix(END).map_or(Ok(()), |rest| self.end_section(rest)),
        }
    }
}

impl Lcov<'_> {
    fn row_between_sections(&mut self, row: &[u8]) -> Result<(), Problem> {
        // Reports joined with `cat` keep their byte order marks.
        match text(row)?.trim_start_matches('\u{FEFF}').split_once(':') {
            Some(("SF" | "KF", path)) => self.path = Some(path.trim().to_owned()),
            Some(("TN", name)) => self.start_test(name),
            Some((tag @ ("DA" | "BRDA" | "FN" | "FNDA" | "FNL" | "FNA"), _)) => {
                return Err(Problem::damaged(format_args!("`{tag}` has no `SF` before it to name its file")));
            }
            _ => {}
        }
        Ok(())
    }

    fn start_test(&mut self, name: &str) {
        let named = self.builder.tests().id(name);
        self.test = match self.test {
            Test::Only(first) if first == named || !self.builder.has_files() => Test::Only(named),
            Test::Only(Some(first)) => {
                self.builder.all_was_run_by(first);
                Test::OneOfSeveral(named)
            }
            Test::Only(None) | Test::OneOfSeveral(_) => Test::OneOfSeveral(named),
        };
    }

    /// `rest` is the first row of the next report, where two were joined without a line break.
    fn end_section(&mut self, rest: &[u8]) -> Result<(), Problem> {
        self.calls.settle(self.builder)?;
        self.starts.clear();
        let path = self.path.take().unwrap_or_default();
        if std::mem::take(&mut self.claims_lines) && !self.builder.has_lines() {
            self.builder.skip(Oddity::NoLines, &path);
        }
        if let Test::OneOfSeveral(Some(test)) = self.test {
            self.builder.section_was_run_by(test);
        }
        self.builder.end_section(&path)?;
        self.row_between_sections(rest)
    }

    fn line(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let (line, rest) = split_first(fields, b',').ok_or_else(|| expected("DA:line,hits"))?;
        let hits = split_first(rest, b',').map_or(rest, |(hits, _checksum)| hits);
        self.builder.line(Number::parse(line), Number::parse(hits))
    }

    fn branch(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let malformed = || expected("BRDA:line,block,branch,taken");
        let (line, rest) = split_first(fields, b',').ok_or_else(malformed)?;
        let (block, rest) = split_first(rest, b',').ok_or_else(malformed)?;
        let (arm, taken) = split_last(rest, b',').ok_or_else(malformed)?;
        // The marks for exception, fall-through and unreachable describe a branch; they do not identify it.
        let marks = block.iter().take_while(|byte| matches!(byte, b'e' | b'f' | b'U')).count();
        let id = BranchId { block: id(&block[marks..]), arm: id(arm) };
        let hits = if taken == b"-" { Number::Whole(0) } else { Number::parse(taken) };
        self.builder.branch(Number::parse(line), id, hits)
    }

    fn function(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let (line, rest) = split_first(fields, b',').ok_or_else(|| expected("FN:line,name"))?;
        let name = without_end_line(rest);
        self.builder.function(text(name)?, Number::parse(line), Number::Whole(0))
    }

    fn function_hits(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let (hits, name) = split_first(fields, b',').ok_or_else(|| expected("FNDA:hits,name"))?;
        self.calls.add(self.builder, printable(text(name)?).as_bytes(), Number::parse(hits));
        Ok(())
    }

    fn function_location(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let (index, lines) = split_first(fields, b',').ok_or_else(|| expected("FNL:index,line"))?;
        let start = split_first(lines, b',').map_or(lines, |(start, _end)| start);
        self.starts.insert(slot(index), Number::parse(start));
        Ok(())
    }

    fn function_alias(&mut self, fields: &[u8]) -> Result<(), Problem> {
        let malformed = || expected("FNA:index,hits,name");
        let (index, rest) = split_first(fields, b',').ok_or_else(malformed)?;
        let (hits, name) = split_first(rest, b',').ok_or_else(malformed)?;
        let line = self.starts.get(&slot(index)).copied().unwrap_or(Number::MISSING);
        self.builder.function(text(name)?, line, Number::parse(hits))
    }
}

/// `take` gives what follows a row that it has taken.
#[inline]
fn take_rows<'t>(text: &mut &'t [u8], mut take: impl FnMut(&'t [u8]) -> Option<&'t [u8]>) -> usize {
    let mut rest = *text;
    let rows = from_fn(|| take(rest).map(|after| rest = after)).count();
    *text = rest;
    rows
}

#[inline]
fn plain_function(text: &[u8]) -> Option<(u64, &[u8], &[u8])> {
    let (line, text) = plain_number(text.strip_prefix(b"FN:")?, b',')?;
    let (symbol, rest) = plain_text(text)?;
    Some((line, without_end_line(symbol), rest))
}

#[inline]
fn without_end_line(fields: &[u8]) -> &[u8] {
    let digits = fields.iter().take_while(|byte| byte.is_ascii_digit()).count();
    fields[digits..].strip_prefix(b",").unwrap_or(fields)
}

#[inline]
fn plain_line(text: &[u8]) -> Option<(u64, u64, &[u8])> {
    let (line, text) = plain_number(text.strip_prefix(b"DA:")?, b',')?;
    let (hits, rest) = plain_count(text, b'\n')?;
    Some((line, hits, rest))
}

#[inline]
fn plain_branch(text: &[u8]) -> Option<(u64, BranchId, u64, &[u8])> {
    let (line, text) = plain_number(text.strip_prefix(b"BRDA:")?, b',')?;
    let (block, text) = plain_number(text, b',')?;
    let (arm, text) = plain_number(text, b',')?;
    let (hits, rest) = text.strip_prefix(b"-\n").map(|rest| (0, rest)).or_else(|| plain_count(text, b'\n'))?;
    Some((line, BranchId { block: block.try_into().ok()?, arm: arm.try_into().ok()? }, hits, rest))
}

#[cold]
fn expected(form: &str) -> Problem {
    Problem::damaged(format_args!("expected `{form}`"))
}

fn id(field: &[u8]) -> u32 {
    digits(field).and_then(|id| id.try_into().ok()).unwrap_or_else(|| text_id(field))
}

/// Aliases follow their location closely, so indexes may wrap around, which bounds the table.
fn slot(index: &[u8]) -> u16 {
    id(index) as u16
}

/// Matches `FNDA` rows to `FN` rows: the first of a name to the first, the second to the second.
#[derive(Default)]
struct Calls {
    /// How many came in the order of the `FN` rows, as nearly all do.
    in_order: usize,
    /// The rest, by name.
    waiting: HashMap<Box<[u8]>, VecDeque<u64>>,
}

impl Calls {
    /// Takes an `FNDA` row that names the next function, and returns what follows it.
    fn take_plain<'t>(&mut self, functions: &mut Functions, text: &'t [u8]) -> Option<&'t [u8]> {
        let (hits, text) = plain_count(text.strip_prefix(b"FNDA:")?, b',')?;
        let (symbol, its_hits) = functions.hits_from(self.in_order).next().filter(|_| self.waiting.is_empty())?;
        let rest = text.strip_prefix(symbol)?.strip_prefix(b"\n")?;
        *its_hits = hits;
        self.in_order += 1;
        Some(rest)
    }

    fn add(&mut self, builder: &mut Builder, name: &[u8], hits: Number) {
        let hits = builder.count(hits);
        match builder.functions().hits_from(self.in_order).next() {
            Some((symbol, its_hits)) if self.waiting.is_empty() && symbol == name => {
                *its_hits = hits;
                self.in_order += 1;
            }
            _ => self.waiting.entry(name.into()).or_default().push_back(hits),
        }
    }

    fn settle(&mut self, builder: &mut Builder) -> Result<(), Problem> {
        let Self { in_order, mut waiting } = std::mem::take(self);
        if waiting.is_empty() {
            return Ok(());
        }
        for (symbol, its_hits) in builder.functions().hits_from(in_order) {
            if let Some(hits) = waiting.get_mut(symbol).and_then(VecDeque::pop_front) {
                *its_hits = hits;
            }
        }
        // What is left repeats a function's count, or belongs to a function that has no `FN` row.
        for (symbol, its_hits) in builder.functions().hits_from(0) {
            *its_hits = waiting.remove(symbol).into_iter().flatten().fold(*its_hits, u64::saturating_add);
        }
        waiting.into_iter().try_for_each(|(name, hits)| {
            builder.function(text(&name)?, Number::MISSING, hits.into_iter().fold(0, u64::saturating_add).into())
        })
    }
}
