//! What the readers of .NET's reports share: methods made of statements, in files that are numbered and may be named
//! only afterwards.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use coverline_core::ReportLimits;

use crate::Problem;
use crate::builder::Builder;
use crate::number::Number;

/// The lines that compilers give to code which they generated and hide from debuggers.
pub const HIDDEN_LINES: [u64; 2] = [0x00fe_efee, 0x00f0_0f00];

pub struct Statements {
    limits: ReportLimits,
    paths: HashMap<u64, String>,
    records: Vec<(u64, Record)>,
    /// The symbol of the open method, until its first statement shows where it is.
    symbol: Option<String>,
    /// The index of the open method's record.
    method: Option<usize>,
}

enum Record {
    Lines(RangeInclusive<u64>, Number),
    Method { symbol: Box<str>, line: u64, hits: u64 },
}

impl Statements {
    pub fn new(limits: ReportLimits) -> Self {
        Self { limits, paths: HashMap::new(), records: Vec::new(), symbol: None, method: None }
    }

    pub fn name_file(&mut self, file: u64, path: &str) -> Result<(), Problem> {
        self.paths.insert(file, path.to_owned());
        Ok(self.limits.check_files(self.paths.len())?)
    }

    pub fn start_method(&mut self, symbol: String) {
        (self.symbol, self.method) = (Some(symbol), None);
    }

    pub fn add(&mut self, file: u64, lines: RangeInclusive<u64>, hits: Number) -> Result<(), Problem> {
        let (first, last) = lines.into_inner();
        if first == 0 || HIDDEN_LINES.contains(&first) {
            return Ok(());
        }
        if let Some(symbol) = self.symbol.take() {
            self.method = Some(self.records.len());
            self.records.push((file, Record::Method { symbol: symbol.into(), line: first, hits: hits.clamped() }));
        } else if let Some((_, Record::Method { hits: calls, .. })) = self.method.map(|at| &mut self.records[at]) {
            *calls = hits.clamped().min(1).max(*calls);
        }
        self.records.push((file, Record::Lines(first..=last.max(first), hits)));
        Ok(self.limits.check_records(self.records.len())?)
    }

    /// Hands everything over, and forgets the files' numbers.
    pub fn finish(&mut self, builder: &mut Builder) -> Result<(), Problem> {
        let Self { paths, mut records, .. } = std::mem::replace(self, Self::new(self.limits));
        records.sort_by_key(|(file, _)| *file);
        for in_file in records.chunk_by(|a, b| a.0 == b.0) {
            for (_, record) in in_file {
                match record {
                    Record::Lines(lines, hits) => builder.line_range(lines.clone(), *hits)?,
                    Record::Method { symbol, line, hits } => {
                        builder.function(symbol, (*line).into(), (*hits).into())?
                    }
                }
            }
            builder.end_file(paths.get(&in_file[0].0).map_or("", String::as_str))?;
        }
        Ok(())
    }
}
