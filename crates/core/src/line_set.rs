//! Lines given as spans, which may overlap.

use crate::outline::Span;

/// Its spans are in order, and apart.
#[derive(Debug, Default)]
pub struct LineSet(Vec<Span>);

impl LineSet {
    pub fn contains(&self, line: u32) -> bool {
        self.meets(Span { first: line, last: line })
    }

    pub fn meets(&self, span: Span) -> bool {
        let next = self.0.get(self.0.partition_point(|known| known.last < span.first));
        next.is_some_and(|known| known.first <= span.last)
    }
}

impl FromIterator<Span> for LineSet {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let overlaps = next.first <= kept.last;
            kept.last = if overlaps { kept.last.max(next.last) } else { kept.last };
            overlaps
        });
        Self(spans)
    }
}

impl FromIterator<u32> for LineSet {
    fn from_iter<I: IntoIterator<Item = u32>>(lines: I) -> Self {
        lines.into_iter().map(|line| Span { first: line, last: line }).collect()
    }
}
