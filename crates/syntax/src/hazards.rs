//! Texts that a grammar's scanner cannot take. A scanner saves its state in a buffer of fixed size, and these two abort
//! the process when the state does not fit.

const STATE_BYTES: usize = 1024;

/// Python's state has up to 257 bytes for open strings, and two for each open indent. No more indents can be open than
/// the widest has columns.
pub fn has_too_many_indents(text: &str) -> bool {
    let (mut width, mut is_continued) = (0, false);
    text.bytes().any(|byte| {
        width = match byte {
            b' ' => width + 1,
            b'\t' => width + 8,
            b'\\' => width,
            b'\r' | b'\n' if is_continued => width,
            _ => 0,
        };
        is_continued = byte == b'\\' || (is_continued && byte == b'\r');
        257 + 2 * width >= STATE_BYTES
    })
}

/// Ruby's state has five bytes for each open literal, and four and the word for each open heredoc, whose length must fit
/// in a byte. This supposes that all of them are open at once.
pub fn has_too_many_heredocs(text: &str) -> bool {
    let words = text.match_indices('<').filter_map(|(at, _)| heredoc_word_length(text.get(at..)?.strip_prefix("<<")?));
    let mut bytes = 0;
    for length in words {
        if length > usize::from(u8::MAX) {
            return true;
        }
        bytes += 4 + length;
    }
    bytes > 0 && bytes + 5 * (text.matches("#{").count() + 2) >= STATE_BYTES
}

fn heredoc_word_length(after_arrows: &str) -> Option<usize> {
    let rest = after_arrows.strip_prefix(['-', '~']).unwrap_or(after_arrows).as_bytes();
    let length = match rest.split_first()? {
        (quote @ (b'\'' | b'"' | b'`'), word) => word.iter().take_while(|byte| *byte != quote).count(),
        _ => rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii()).count(),
    };
    (length > 0).then_some(length)
}
