//! A text that the caller has highlighted.

use std::ops::Range;

/// A text's lines as HTML. No element spans two lines.
#[derive(Default)]
pub struct Highlighted {
    html: String,
    /// Where each line is in `html`.
    lines: Vec<Range<usize>>,
}

impl Highlighted {
    /// Adds the next line. An empty one stays plain.
    pub fn push(&mut self, html: &str) {
        self.lines.push(self.html.len()..self.html.len() + html.len());
        self.html.push_str(html);
    }

    /// `None` for a line that stays plain. The first is 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        let place = self.lines.get(number.checked_sub(1)? as usize)?;
        self.html.get(place.clone()).filter(|html| !html.is_empty())
    }

    pub fn bytes_in_memory(&self) -> usize {
        self.html.capacity() + size_of_val(&self.lines[..])
    }
}
