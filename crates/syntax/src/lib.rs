//! Turns source text into an [`Outline`]. This is the only crate that knows grammars, and each language is one table.

mod fingerprint;
mod grammar;
mod hazards;
mod languages;
mod lines;
mod names;
mod walk;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use coverline_core::outline::{Language, Outline};
use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::grammar::Grammar;

pub const MAX_BYTES: usize = 1 << 20;
/// Some scanners take time in the square of a line's length. A longer line is minified code or data.
const MAX_LINE_BYTES: usize = 20_000;
/// Ordinary code of the largest size takes a small part of this.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// `None` if the text does not parse, or is past a limit of size, depth or time.
pub fn outline(language: Language, text: &[u8]) -> Option<Outline> {
    if text.len() > MAX_BYTES || text.split(|&byte| byte == b'\n').any(|line| line.len() > MAX_LINE_BYTES) {
        return None;
    }
    let mut text = String::from_utf8_lossy(text).trim_start_matches('\u{FEFF}').to_owned();
    // Kotlin's scanner never returns from an annotation that the end of the text cuts short.
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let deadline = Instant::now() + TIME_LIMIT;
    languages::grammars(language).iter().find_map(|grammar| parse(grammar, &text, deadline))
}

fn parse(grammar: &Grammar, text: &str, deadline: Instant) -> Option<Outline> {
    if (grammar.is_hazard)(text) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&(grammar.parser)()).ok()?;
    let mut progress = |state: &ParseState| {
        let is_hopeless = state.has_error() && !grammar.has_macros;
        if is_hopeless || Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let respelt = grammar.refuses_ampersands.then(|| with_bars_for_ampersands(text));
    let bytes = respelt.as_deref().unwrap_or(text.as_bytes());
    let mut read = |offset, _| bytes.get(offset..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))?;
    walk::outline(grammar, text, &tree, deadline)
}

/// A `|` parses wherever a lone `&` belongs. Only the parser sees it: the outline takes its tokens from the real text.
fn with_bars_for_ampersands(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for run in bytes.chunk_by_mut(|a, b| a == b).filter(|run| run.len() == 1 && run[0] == b'&') {
        run[0] = b'|';
    }
    bytes
}
