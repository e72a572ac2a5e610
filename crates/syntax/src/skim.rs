//! Leaving out the statements that nobody asks about, in the languages whose brackets show where each one ends.
//!
//! A grammar reads about 2 MB a second, and a change touches little of most files. Whatever this scan is unsure of
//! makes it give up, and the caller checks each gap against the parsed tree.

use std::ops::Range;

use coverline_core::outline::{LineSet, Span};

use crate::lines::is_bracket;

/// Each goes on with the statement before it.
const CONTINUATIONS: [&str; 12] = ["else", "catch", "finally", "while", ".", ",", ";", "?", ":", "|", "&", "="];

/// The braces that follow one of these hold no function's body.
const CONTROL_WORDS: [&str; 8] = ["if ", "if(", "for ", "for(", "switch ", "switch(", "try ", "do "];

/// A lambda's body can follow one of these with no braces. The space tells Java's from C's access to a member.
const LAMBDA_ARROWS: [&str; 2] = ["=>", "-> "];

/// By byte, whether it can mean anything to the scan once a statement has begun and its line has code.
const MATTERS: [bool; 256] = {
    let (mut matters, mut rest) = ([false; 256], b"\n/()[]{}\"`';=-".as_slice());
    while let [byte, others @ ..] = rest {
        (matters[*byte as usize], rest) = (true, others);
    }
    matters
};

pub struct Skimmed {
    /// Every line keeps its number, and those that were left out are empty.
    pub text: String,
    /// Where in `text` each run of statements was left out.
    pub gaps: Vec<usize>,
    /// All of `text`, with only the first line of each gap. A grammar is slow even to pass empty lines.
    pub to_parse: Vec<tree_sitter::Range>,
    /// For each line of the whole text, whether it holds more than comments and brackets.
    pub code: Vec<bool>,
}

/// `None` if nothing can be left out. `text` ends with a line break.
pub fn skim(text: &str, statements: &LineSet, functions: &LineSet) -> Option<Skimmed> {
    let mut scan = Scan {
        text,
        statements,
        functions,
        line_starts: vec![0],
        code: Vec::new(),
        line: Line::default(),
        blocks: vec![Block::default()],
        last_directive: 0,
        last_definition: 0,
        ended: None,
        left_out: Vec::new(),
    };
    scan.run()?;
    let (mut kept, mut gaps, mut from) = (String::new(), Vec::new(), 0);
    let (mut to_parse, mut start) = (Vec::new(), (0, 0));
    for run in &scan.left_out {
        kept += text.get(from..scan.line_starts[run.first as usize - 1])?;
        gaps.push(kept.len());
        to_parse.push(whole_lines(start, (kept.len() + 1, run.first as usize)));
        kept.extend(run.lines().map(|_| '\n'));
        (from, start) = (scan.line_starts[run.last as usize], (kept.len(), run.last as usize));
    }
    kept += text.get(from..)?;
    to_parse.push(whole_lines(start, (kept.len(), scan.code.len())));
    (!gaps.is_empty()).then_some(Skimmed { text: kept, gaps, to_parse, code: scan.code })
}

/// Each end is an offset, and the number of lines before it.
fn whole_lines((start_byte, first_row): (usize, usize), (end_byte, end_row): (usize, usize)) -> tree_sitter::Range {
    let [start_point, end_point] = [first_row, end_row].map(|row| tree_sitter::Point { row, column: 0 });
    tree_sitter::Range { start_byte, end_byte, start_point, end_point }
}

/// The file, or a pair of braces.
#[derive(Default)]
struct Block {
    /// How many round and square brackets are open in it.
    depth: u32,
    statement: Option<Start>,
    /// The first line of the run of left-out statements that the next one would join.
    run_from: Option<u32>,
}

#[derive(Clone, Copy)]
struct Start {
    line: u32,
    has_line_to_itself: bool,
    is_control: bool,
}

#[derive(Default)]
struct Line {
    last_token: Option<u8>,
    has_code: bool,
    begins_in_comment: bool,
}

struct Scan<'a> {
    text: &'a str,
    statements: &'a LineSet,
    functions: &'a LineSet,
    line_starts: Vec<usize>,
    code: Vec<bool>,
    line: Line,
    blocks: Vec<Block>,
    /// The last line that began with `#`. Directives and attributes bear on other lines, so they always stay.
    last_directive: u32,
    /// The last line on which the body of a function may have begun.
    last_definition: u32,
    /// The line at whose end the open statement may have ended. The next token decides.
    ended: Option<u32>,
    /// In order, and apart.
    left_out: Vec<Span>,
}

impl Scan<'_> {
    fn run(&mut self) -> Option<()> {
        let (bytes, mut at) = (self.text.as_bytes(), 0);
        while let Some(&byte) = bytes.get(at) {
            at = match (byte, bytes.get(at + 1)) {
                (b'\n', _) => self.end_line(at)?,
                (b' ' | b'\t' | b'\r', _) => at + 1,
                (b'/', Some(b'/')) => at + memchr::memchr(b'\n', &bytes[at..])?,
                (b'/', Some(b'*')) => self.pass_comment(at + 2..at + 2 + self.text.get(at + 2..)?.find("*/")?)?,
                _ => self.pass_token(at, byte)?,
            };
        }
        self.end_statement()?;
        matches!(self.blocks[..], [Block { depth: 0, .. }]).then_some(())
    }

    fn number(&self) -> u32 {
        self.line_starts.len() as u32
    }

    fn end_line(&mut self, at: usize) -> Option<usize> {
        if matches!(self.line.last_token, Some(b';' | b'}')) && self.blocks.last()?.depth == 0 {
            self.ended = Some(self.number());
        }
        Some(self.begin_line(at + 1))
    }

    fn begin_line(&mut self, start: usize) -> usize {
        self.code.push(std::mem::take(&mut self.line).has_code);
        self.line_starts.push(start);
        start
    }

    fn pass_comment(&mut self, inside: Range<usize>) -> Option<usize> {
        // Only Rust's comments nest.
        let comment = self.text.get(inside.clone()).filter(|comment| !comment.contains("/*"))?;
        for (offset, _) in comment.match_indices('\n') {
            self.begin_line(inside.start + offset + 1);
            self.line.begins_in_comment = true;
        }
        Some(inside.end + 2)
    }

    fn pass_token(&mut self, at: usize, byte: u8) -> Option<usize> {
        let rest = &self.text.as_bytes()[at..];
        let starts_with_any = |words: &[&str]| words.iter().any(|word| rest.starts_with(word.as_bytes()));
        if self.ended.is_some() && !starts_with_any(&CONTINUATIONS) {
            self.end_statement()?;
        }
        let (line, is_first) = (self.number(), self.line.last_token.is_none());
        if is_first && byte == b'#' {
            self.last_directive = line;
        }
        (self.ended, self.line.last_token) = (None, Some(byte));
        self.line.has_code |= !is_bracket(byte);
        let block = self.blocks.last_mut()?;
        let has_line_to_itself = is_first && !self.line.begins_in_comment;
        let start = || Start { line, has_line_to_itself, is_control: starts_with_any(&CONTROL_WORDS) };
        let is_control = block.statement.get_or_insert_with(start).is_control && block.depth == 0;
        if (byte == b'{' && !is_control) || starts_with_any(&LAMBDA_ARROWS) {
            self.last_definition = line;
        }
        match byte {
            b'(' | b'[' => block.depth += 1,
            b')' | b']' => block.depth = block.depth.checked_sub(1)?,
            b'{' => self.blocks.push(Block::default()),
            b'}' => _ = self.blocks.pop().filter(|block| block.depth == 0)?,
            b'"' | b'`' => return end_of_string(self.text.as_bytes(), at),
            b'\'' if is_character(self.text.get(at + 1..)?) => return end_of_string(self.text.as_bytes(), at),
            b';' | b',' => {}
            _ => return Some(at + 1 + rest[1..].iter().take_while(|&&byte| !MATTERS[usize::from(byte)]).count()),
        }
        Some(at + 1)
    }

    fn end_statement(&mut self) -> Option<()> {
        let block = self.blocks.last_mut()?;
        let Some((last, start)) = self.ended.take().zip(block.statement.take()) else { return Some(()) };
        let span = Span { first: start.line, last };
        let is_wanted = self.last_directive >= start.line
            || self.statements.meets(span)
            || (self.last_definition >= start.line && self.functions.meets(span));
        if is_wanted || !start.has_line_to_itself {
            block.run_from = None;
        } else {
            let first = *block.run_from.get_or_insert(start.line);
            self.left_out.truncate(self.left_out.partition_point(|run| run.first < first));
            self.left_out.push(Span { first, last });
        }
        Some(())
    }
}

/// A quote also starts a lifetime in Rust, and parts digits in C++.
fn is_character(after_quote: &str) -> bool {
    let mut characters = after_quote.chars();
    characters.next() == Some('\\') || characters.next() == Some('\'')
}

/// `None` for a string that may be raw, or that goes past its line.
fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let quote = bytes[start];
    let may_be_raw = matches!(bytes[..start], [.., b'R' | b'r' | b'#' | b'@'] | [.., b'@', b'$']);
    if quote == b'"' && (may_be_raw || bytes[start..].starts_with(b"\"\"\"")) {
        return None;
    }
    let mut at = start + 1;
    loop {
        match bytes.get(at..)? {
            [b'\n', ..] | [b'\\', b'\r' | b'\n', ..] | [] => return None,
            [b'\\', ..] if quote != b'`' => at += 2,
            [byte, ..] if *byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}
