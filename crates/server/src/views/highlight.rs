//! Syntax highlighting, as HTML with a handful of classes that the style sheet colours for each theme.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use askama::filters::{Html, escape};
use coverline_core::blob::Address;
use coverline_core::{path, text};
pub use coverline_html::source::Highlighted;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::app::error::Result;
use crate::content::{Content, Derived};

const MAX_BYTES: usize = 512 << 10;
/// A text whose lines are longer than this on average is minified or generated.
const MAX_MEAN_LINE_BYTES: usize = 200;
/// The grammars' patterns slow down faster than a line grows, so a longer one stays plain.
const MAX_LINE_BYTES: usize = 1000;
/// After this the remaining lines stay plain, so that no text can hold a core for long.
const MAX_TIME: Duration = Duration::from_secs(10);

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first entry that matches a scope decides, so the specific come before the general. An empty class is plain.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "com"),
        ("string", "str"),
        ("constant", "lit"),
        ("keyword.operator.word", "kw"),
        ("keyword.operator.logical.python", "kw"),
        ("keyword.operator", ""),
        ("keyword", "kw"),
        ("storage", "kw"),
        ("variable.language", "kw"),
        ("entity.name.function", "fn"),
        ("support.function", "fn"),
        ("support.macro", "fn"),
        ("variable.function", "fn"),
        ("entity", "ty"),
        ("support.class", "ty"),
        ("support.type", "ty"),
        ("meta.interpolation", ""),
        ("meta.template.expression", ""),
    ];
    classes.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

fn highlight(path: &str, text: &[u8]) -> Highlighted {
    let (mut highlighted, mut html) = (Highlighted::default(), String::new());
    let Some(grammar) = grammar(path, text) else { return highlighted };
    let (mut parser, mut scopes, started) = (ParseState::new(grammar), ScopeStack::new(), Instant::now());
    for line in text::lines(text).take_while(|_| started.elapsed() < MAX_TIME) {
        html.clear();
        if line.len() <= MAX_LINE_BYTES && write_line(line, &mut parser, &mut scopes, &mut html).is_none() {
            break;
        }
        highlighted.push(&html);
    }
    highlighted
}

impl Content<'_> {
    /// Every line of a huge or minified text, or of one in an unknown language, stays plain.
    pub async fn highlighted(self, path: &str, text: &Arc<[u8]>) -> Result<Arc<Highlighted>> {
        if text.len() > MAX_BYTES || is_minified(text) {
            return Ok(Arc::default());
        }
        let making = match self.derived_or_making((path::file_name(path), Address::of(text))).await? {
            Derived::Known(highlighted) => return Ok(highlighted),
            Derived::Missing(making) => making,
        };
        let (path, text) = (path.to_owned(), text.clone());
        let work = move || {
            let highlighted = highlight(&path, &text);
            let bytes = highlighted.bytes_in_memory();
            making.keep(highlighted, bytes)
        };
        Ok(self.app.cpu.run_highlighting(work).await)
    }
}

fn is_minified(text: &[u8]) -> bool {
    text.len() / (memchr::memchr_iter(b'\n', text).count() + 1) > MAX_MEAN_LINE_BYTES
}

fn grammar(path: &str, text: &[u8]) -> Option<&'static SyntaxReference> {
    let by_first_line = || {
        let first = text::lines(text).next().filter(|line| line.len() <= MAX_LINE_BYTES)?;
        GRAMMARS.find_syntax_by_first_line(&String::from_utf8_lossy(first))
    };
    // Some grammars list whole file names, such as `Rakefile`, among their extensions.
    let mut names = [path::file_name(path)].into_iter().chain(path::extension(path));
    names.find_map(|name| GRAMMARS.find_syntax_by_extension(name)).or_else(by_first_line)
}

/// `None` if the grammar fails on the line.
fn write_line(line: &[u8], parser: &mut ParseState, scopes: &mut ScopeStack, html: &mut String) -> Option<()> {
    let line = String::from_utf8_lossy(line);
    let mut runs: Vec<(&str, usize)> = Vec::new();
    let mut end_run = |scopes: &ScopeStack, end: usize| {
        if end > runs.last().map_or(0, |(_, end)| *end) {
            let class = class(scopes);
            runs.pop_if(|(last, _)| *last == class);
            runs.push((class, end));
        }
    };
    for (at, step) in parser.parse_line(&format!("{line}\n"), &GRAMMARS).ok()? {
        end_run(scopes, at.min(line.len()));
        scopes.apply(&step).ok()?;
    }
    end_run(scopes, line.len());
    let mut start = 0;
    for (class, end) in runs {
        let words = line.get(std::mem::replace(&mut start, end)..end)?;
        let Ok(escaped) = escape(words, Html);
        match class.is_empty() || words.trim().is_empty() {
            true => write!(html, "{escaped}").ok()?,
            false => write!(html, "<span class=\"{class}\">{escaped}</span>").ok()?,
        }
    }
    Some(())
}

/// The innermost scope that has a class gives it.
fn class(scopes: &ScopeStack) -> &'static str {
    let of_scope = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(of_scope).map_or("", |(_, class)| class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_over_two_lines_is_closed_on_each() {
        let highlighted = highlight("src/a.c", b"/* <b>\r\n */ return 1;\r\n");
        assert_eq!(highlighted.line(1), Some(r#"<span class="com">/* &#60;b&#62;</span>"#));
        let second = r#"<span class="com"> */</span> <span class="kw">return</span> <span class="lit">1</span>;"#;
        assert_eq!(highlighted.line(2), Some(second));
        assert_eq!((highlighted.line(0), highlighted.line(3)), (None, None));
    }

    #[test]
    fn a_script_without_an_extension_is_known_by_its_first_line() {
        assert!(highlight("bin/run", b"#!/bin/sh\n").line(1).is_some());
        assert_eq!(highlight("bin/run", b"return 1\n").line(1), None);
    }

    #[test]
    fn a_very_long_line_stays_plain_among_the_others() {
        let text = format!("x = '{}'\nreturn\n", "é".repeat(MAX_LINE_BYTES));
        let highlighted = highlight("a.py", text.as_bytes());
        assert_eq!((highlighted.line(1), highlighted.line(2)), (None, Some(r#"<span class="kw">return</span>"#)));
    }
}
