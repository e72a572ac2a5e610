//! Text for people. Much of it comes from reports and servers, so none of it may steer a terminal or a CI runner.

use std::fmt::Display;
use std::io::{self, Write};

use coverline_core::{Count, percent};

/// Writes a line to the standard error. A closed stream is no reason to stop an upload.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", harmless(&text.to_string()));
}

/// Writes a line to the standard output.
pub fn print(text: impl Display) {
    let _ = writeln!(io::stdout(), "{}", harmless(&text.to_string()));
}

/// Writes JSON to the standard output as it is.
pub fn print_json(json: &[u8]) {
    print_exactly(&[json.trim_ascii_end(), b"\n"].concat());
}

/// Writes a file's content to the standard output.
pub fn print_exactly(content: &[u8]) {
    let _ = io::stdout().write_all(content);
}

pub fn note_exactly(content: &[u8]) {
    let _ = io::stderr().write_all(content);
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

/// Control characters go, and so do the marks by which GitHub's and Azure's runners find commands in a log.
pub fn harmless(text: &str) -> String {
    let lines = text.lines().map(|line| {
        let line = line.replace(char::is_control, "").replace("##[", "## [").replace("##vso[", "## vso[");
        if line.trim_start().starts_with("::") { format!("> {line}") } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `1 file`, `2 files`
pub fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `3 of 4 lines covered (75%)`
pub fn covered(count: Count, things: &str) -> String {
    format!("{} of {} {things} covered ({})", count.covered, count.total, percent::text(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_a_terminal_or_a_runner() {
        assert_eq!(harmless("a\u{1b}[2J\r\u{9b}b\r\nstd::vector"), "a[2Jb\nstd::vector");
        assert_eq!(harmless("a\n ::error::b ##vso[task]"), "a\n>  ::error::b ## vso[task]");
    }
}
