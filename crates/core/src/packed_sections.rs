//! Sections of a report that wait to be added up. A report with a section for each test has tens of thousands, so they
//! lie end to end in large blocks, at a few bytes a record.

use std::iter::from_fn;

use crate::hit_list::Record;
use crate::section_sum::SectionSum;
use crate::varint::{self, Reader};
use crate::{Branch, Function, Line};

/// One buffer for all would be copied each time that it grew.
const BLOCK_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedSections {
    blocks: Vec<Block>,
    bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Block {
    numbers: Vec<u8>,
    symbols: String,
}

/// Where one section is. The limits of a report keep a block far below 4 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    block: u32,
    /// Where its lines, branches and functions start among the block's numbers, and where they end.
    numbers: [u32; 4],
    symbols: u32,
}

impl PackedSections {
    pub fn push<'a>(
        &mut self,
        lines: &[Line],
        branches: &[Branch],
        functions: impl Iterator<Item = Function<&'a str>>,
    ) -> Packed {
        if self.blocks.last().is_none_or(|block| block.bytes() > BLOCK_BYTES) {
            self.blocks.push(Block::default());
        }
        let at = self.blocks.len() - 1;
        let block = &mut self.blocks[at];
        let (bytes, symbols, start) = (block.bytes(), block.symbols.len(), block.numbers.len());
        let numbers = [start, block.push_records(lines), block.push_records(branches), block.push_functions(functions)];
        self.bytes += block.bytes() - bytes;
        Packed { block: at as u32, numbers: numbers.map(|place| place as u32), symbols: symbols as u32 }
    }

    /// `section` must be one of these.
    pub fn add_to<'a>(&'a self, sum: &mut SectionSum<'a>, section: &Packed) {
        let block = &self.blocks[section.block as usize];
        let [lines, branches, functions, end] = section.numbers.map(|place| place as usize);
        let (mut rest, mut symbols) =
            (Reader(&block.numbers[functions..end]), &block.symbols[section.symbols as usize..]);
        let listed = from_fn(|| {
            let symbol;
            (symbol, symbols) = symbols.split_at(rest.number()?);
            Some(Function { symbol, line: rest.number()?, hits: rest.number()?, has_namesake: false })
        });
        sum.add(records(&block.numbers[lines..branches]), records(&block.numbers[branches..functions]), listed);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

/// Each push gives where the numbers then end.
impl Block {
    fn push_records<R: Record>(&mut self, records: &[R]) -> usize {
        for record in records {
            let place = R::numbers(R::line(record.key()), record.key());
            place.into_iter().for_each(|number| varint::push(&mut self.numbers, number));
            varint::push(&mut self.numbers, record.hits());
        }
        self.numbers.len()
    }

    fn push_functions<'a>(&mut self, functions: impl Iterator<Item = Function<&'a str>>) -> usize {
        for Function { symbol, line, hits, .. } in functions {
            self.symbols.push_str(symbol);
            [symbol.len() as u64, line.into(), hits]
                .into_iter()
                .for_each(|number| varint::push(&mut self.numbers, number));
        }
        self.numbers.len()
    }

    fn bytes(&self) -> usize {
        self.numbers.len() + self.symbols.len()
    }
}

fn records<R: Record>(numbers: &[u8]) -> impl Iterator<Item = R> {
    let mut rest = Reader(numbers);
    from_fn(move || Some(R::new(R::read_id(rest.number()?, &mut rest)?, rest.number()?)))
}
