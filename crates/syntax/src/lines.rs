//! What can be read off a text line by line.

use std::ops::Range;

use coverline_core::outline::{Region, RegionKind, Span};

pub fn is_bracket(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';')
}

/// For each line, whether it has anything but spaces, brackets and the bytes in `not_code`.
pub fn with_code(text: &str, not_code: &[Range<usize>]) -> Vec<bool> {
    let mut bytes = text.as_bytes().to_vec();
    for range in not_code {
        let hidden = bytes.get_mut(range.clone()).unwrap_or_default();
        hidden.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    let has_code = |line: &[u8]| line.iter().any(|&byte| !byte.is_ascii_whitespace() && !is_bracket(byte));
    bytes.split_inclusive(|&byte| byte == b'\n').map(has_code).collect()
}

/// From each `#if` to its `#endif`. A header's include guard is no condition.
pub fn between_if_directives(text: &str) -> Vec<Region> {
    let directive = |(number, line): (u32, &'_ str)| {
        let mut words = line.trim_start().strip_prefix('#')?.split_whitespace().map(str::to_owned);
        Some((number, words.next()?, words.next()))
    };
    let mut directives = (1..).zip(text.lines()).filter_map(directive).peekable();
    let (mut open, mut regions) = (Vec::new(), Vec::new());
    while let Some((number, word, name)) = directives.next() {
        if word.starts_with("if") {
            let is_guard =
                word == "ifndef" && directives.peek().is_some_and(|next| next.1 == "define" && next.2 == name);
            open.push((!is_guard).then_some(number));
        } else if word.starts_with("endif")
            && let Some(Some(first)) = open.pop()
        {
            regions.push(Region {
                span: Span { first, last: number },
                kind: RegionKind::Conditional,
                marked_at: first,
            });
        }
    }
    regions
}
