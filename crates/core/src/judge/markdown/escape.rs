//! Markdown in which users' text stays text.

use crate::names::one_line;

const MAX_NAME_CHARS: usize = 400;
const CUT_NOTE: &str = "\nThe rest is on the build's page.\n";

/// In a code span no forge sees a mention, a reference, a link or markup, and on one line it cannot start a command.
pub fn code(text: &str) -> String {
    let text = one_line(&text.replace(['\n', '\r', '\u{2028}', '\u{2029}'], " "), MAX_NAME_CHARS);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

/// At most `max_bytes`, in whole lines, so that no code span is left open.
pub fn cut(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let room = &text.as_bytes()[..max_bytes.saturating_sub(CUT_NOTE.len())];
    let end = memchr::memrchr(b'\n', room).map_or(0, |at| at + 1);
    format!("{}{CUT_NOTE}", &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_span() {
        assert_eq!(code("@all #1"), "`@all #1`");
        assert_eq!(code("a` @all ``b"), "``` a` @all ``b ```");
        assert_eq!(code("a\n/merge\r/close"), "`a /merge /close`");
        assert_eq!(code(""), "`  `");
    }

    #[test]
    fn a_long_text_loses_whole_lines() {
        let text = "- `é`\n".repeat(100);
        assert_eq!(cut(&text, text.len()), text);
        assert_eq!(cut(&text, CUT_NOTE.len() + 17), format!("- `é`\n- `é`\n{CUT_NOTE}"));
    }
}
