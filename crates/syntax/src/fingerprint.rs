//! A hash of a statement's code that its layout does not change.

use std::hash::{DefaultHasher, Hasher};

#[derive(Default)]
pub struct Fingerprint {
    hasher: DefaultHasher,
    /// A comma or semicolon counts only once something other than a closing bracket follows it.
    held_separator: Option<u8>,
}

impl Fingerprint {
    /// Returns whether the token is a part of the code, rather than what separates parts.
    pub fn add_token(&mut self, token: &str) -> bool {
        match token.as_bytes() {
            [separator @ (b',' | b';')] => {
                self.held_separator = Some(*separator);
                return false;
            }
            [b')' | b']' | b'}' | b'>'] => self.held_separator = None,
            _ => {}
        }
        self.add(token.bytes().filter(|byte| !byte.is_ascii_whitespace()));
        true
    }

    /// `interpolates` tells `"$name"` from `'$name'`.
    pub fn add_string(&mut self, literal: &str, interpolates: bool) {
        let bytes = literal.as_bytes();
        let is_quote = |byte: &u8| matches!(byte, b'\'' | b'"');
        let escapes_quote = |at: usize| bytes[at] == b'\\' && bytes.get(at + 1).is_some_and(is_quote);
        let kept = (0..bytes.len()).filter(|&at| !escapes_quote(at) && bytes[at] != b'\r').map(|at| bytes[at]);
        self.add(kept.map(|byte| if is_quote(&byte) { b'"' } else { byte }).chain([u8::from(interpolates)]));
    }

    /// Ends a node of the tree. This keeps `(a + b) * c` apart from `a + b * c`, although brackets that only group are
    /// left out.
    pub fn join(&mut self, parts: u32) {
        self.hasher.write_u32(parts);
    }

    pub fn finish(&self) -> u64 {
        self.hasher.finish()
    }

    fn add(&mut self, bytes: impl Iterator<Item = u8>) {
        // No text has the byte 0xFF, so it can end a token.
        let token: Vec<u8> = self.held_separator.take().into_iter().chain(bytes).chain([0xFF]).collect();
        self.hasher.write(&token);
    }
}
