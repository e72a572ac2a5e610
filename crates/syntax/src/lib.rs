//! Turns source text into an [`Outline`]. This is the only crate that knows grammars, and each language is one table.

mod fingerprint;
mod grammar;
mod hazards;
mod languages;
mod lines;
mod names;
mod skim;
mod walk;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use coverline_core::outline::{Focus, Language, Outline};
use coverline_core::text;
use tree_sitter::{ParseOptions, ParseState, Parser, Range, Tree};

use crate::grammar::Grammar;
use crate::skim::Skimmed;

pub const MAX_BYTES: usize = 1 << 20;
/// Some scanners take time in the square of a line's length. A longer line is minified code or data.
const MAX_LINE_BYTES: usize = 20_000;
/// Ordinary code of the largest size takes a small part of this.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// `None` if the text does not parse, or is past a limit of size, depth or time.
pub fn outline(language: Language, text: &[u8], focus: &Focus) -> Option<Outline> {
    if text.len() > MAX_BYTES || has_long_line(text) {
        return None;
    }
    let mut text = encoding_rs::UTF_8.decode_with_bom_removal(text).0;
    // Kotlin's scanner never returns from an annotation that the end of the text cuts short.
    if !text.is_empty() && !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let grammars = languages::grammars(language);
    let of_part = match (focus, grammars.first()) {
        (Focus::Part { statements, functions }, Some(grammar)) if grammar.can_be_skimmed => {
            skim::skim(&text, statements, functions).and_then(|skimmed| outline_part(grammar, skimmed, deadline))
        }
        _ => None,
    };
    let of_whole = |grammar| walk::outline(grammar, &text, &parse(grammar, &text, &[], deadline)?, deadline);
    of_part.or_else(|| grammars.iter().find_map(of_whole))
}

fn has_long_line(text: &[u8]) -> bool {
    // Such a line would fill one of these pieces, and most pieces show a line break at once.
    text.chunks_exact(MAX_LINE_BYTES / 2).any(|piece| !piece.contains(&b'\n'))
        && text::lines(text).any(|line| line.len() > MAX_LINE_BYTES)
}

/// `None` unless the tree shows that only whole statements were left out.
fn outline_part(grammar: &Grammar, skimmed: Skimmed, deadline: Instant) -> Option<Outline> {
    let tree =
        parse(grammar, &skimmed.text, &skimmed.to_parse, deadline).filter(|tree| !tree.root_node().has_error())?;
    let is_between_statements = |&gap: &usize| {
        let around = tree.root_node().named_descendant_for_byte_range(gap, gap + 1);
        around.is_none_or(|node| grammar.is_block(node.kind()))
    };
    skimmed.gaps.iter().all(is_between_statements).then_some(())?;
    Some(Outline { code: skimmed.code, ..walk::outline(grammar, &skimmed.text, &tree, deadline)? })
}

/// Empty `ranges` mean the whole text.
fn parse(grammar: &Grammar, text: &str, ranges: &[Range], deadline: Instant) -> Option<Tree> {
    if (grammar.is_hazard)(text) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&(grammar.parser)()).ok()?;
    parser.set_included_ranges(ranges).ok()?;
    let mut progress = |state: &ParseState| {
        let is_hopeless = state.has_error() && !grammar.has_macros;
        if is_hopeless || Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let respelt = grammar.refuses_ampersands.then(|| with_bars_for_ampersands(text));
    let bytes = respelt.as_deref().unwrap_or(text.as_bytes());
    let mut read = |offset, _| bytes.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}

/// A `|` parses wherever a lone `&` belongs. Only the parser sees it: the outline takes its tokens from the real text.
fn with_bars_for_ampersands(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for run in bytes.chunk_by_mut(|a, b| a == b).filter(|run| run.len() == 1 && run[0] == b'&') {
        run[0] = b'|';
    }
    bytes
}
