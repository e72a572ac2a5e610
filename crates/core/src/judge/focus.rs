//! Which texts of a change are outlined, and how much of each.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::{JudgedLine, markers};
use crate::compare::{ComparedFile, LineMap, Presence, Version};
use crate::outline::{Focus, Language, LineSet, Outline, Outliner, Span};

/// Past this much text in one change, the report's lines stand.
const MAX_OUTLINED_BYTES: usize = 64 << 20;

/// Gives the outlines of one change.
pub(super) struct Outlines<'a> {
    outliner: Outliner<'a>,
    past_the_limit: HashSet<&'a str>,
}

impl<'a> Outlines<'a> {
    pub fn new(outliner: Outliner<'a>, files: &'a [ComparedFile]) -> Self {
        let versions = files.iter().flat_map(|file| file.before.iter().chain(&file.now));
        let mut bytes = 0;
        let late = versions.filter(|version| Language::of(&version.path).is_some()).skip_while(|version| {
            bytes += version.text.as_ref().map_or(0, |text| text.len());
            bytes <= MAX_OUTLINED_BYTES
        });
        Self { outliner, past_the_limit: late.map(|version| version.path.as_str()).collect() }
    }

    pub fn of(&self, version: Option<&Version>, focus: &Focus) -> Option<Arc<Outline>> {
        let version = version.filter(|version| !self.past_the_limit.contains(version.path.as_str()))?;
        let (language, text) = (Language::of(&version.path)?, version.text.as_deref()?);
        // A marker can reach any line of its file.
        (self.outliner)(language, text, if markers::may_be_in(text) { &Focus::Whole } else { focus })
    }
}

/// What syntax could say of this build's text: the statements that the change touches, and the function of each
/// finding. Of a change that only adds lines, those that have a record in the report are not needed.
pub(super) fn now(version: &Version, diff: &LineMap, judged: &[JudgedLine]) -> Focus {
    if version.presence != Presence::Measured {
        return Focus::Whole;
    }
    // A statement that one hunk removes can come back in any other.
    let removes_lines = diff.hunks().iter().any(|hunk| !hunk.before.is_empty());
    let mut spans = Vec::new();
    for hunk in diff.hunks() {
        if removes_lines {
            spans.push(with_neighbours(&hunk.now));
            continue;
        }
        let mut first = hunk.now.start;
        let records = version.coverage.lines_in(hunk.now.clone()).map(|line| line.number);
        for recorded in records.chain([hunk.now.end]) {
            spans.extend((first < recorded).then(|| Span { first, last: recorded - 1 }));
            first = recorded.saturating_add(1);
        }
    }
    let findings = judged.iter().filter(|line| line.finding().is_some()).map(|line| line.number);
    Focus::Part { statements: spans.into_iter().collect(), functions: findings.collect() }
}

/// The lines of the base's text that a statement of this build could have come from.
pub(super) fn before(diff: &LineMap) -> Focus {
    let statements = diff.hunks().iter().map(|hunk| with_neighbours(&hunk.before)).collect();
    Focus::Part { statements, functions: LineSet::default() }
}

fn with_neighbours(lines: &Range<u32>) -> Span {
    Span { first: lines.start.saturating_sub(1), last: lines.end }
}
