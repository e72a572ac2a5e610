//! Which texts of a change are outlined, and how much of each.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::{JudgedLine, markers};
use crate::compare::{ComparedFile, LineMap, Presence, Version};
use crate::outline::{Focus, Language, LineSet, Outline, Outliner, Span};
use crate::text;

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
/// finding. Of a change that only adds lines, those that have a record in the report or no code are not needed.
pub(super) fn now(version: &Version, diff: &LineMap, judged: &[JudgedLine]) -> Focus {
    if version.presence != Presence::Measured {
        return Focus::Whole;
    }
    // A statement that one hunk removes can come back in any other.
    let removes_lines = diff.hunks().iter().any(|hunk| !hunk.before.is_empty());
    let statements = if removes_lines {
        diff.hunks().iter().map(|hunk| with_neighbours(&hunk.now)).collect()
    } else {
        let end = diff.hunks().last().map_or(1, |hunk| hunk.now.end);
        let lines = (1..end).zip(text::lines(version.text.as_deref().unwrap_or_default()));
        let is_wanted = |&(number, line): &(u32, &[u8])| {
            diff.before_of(number).is_none() && version.coverage.hits(number).is_none() && may_have_code(line)
        };
        lines.filter(is_wanted).map(|(number, _)| number).collect()
    };
    let findings = judged.iter().filter(|line| line.finding().is_some()).map(|line| line.number);
    Focus::Part { statements, functions: findings.collect() }
}

/// In the languages of which a part can be outlined.
fn may_have_code(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let rest = line.strip_prefix(b"}").unwrap_or(line).trim_ascii_start();
    let is_comment = rest.starts_with(b"//") && !rest.windows(2).any(|pair| pair == b"*/");
    !rest.is_empty() && !is_comment
}

/// The lines of the base's text that a statement of this build could have come from.
pub(super) fn before(diff: &LineMap) -> Focus {
    let statements = diff.hunks().iter().map(|hunk| with_neighbours(&hunk.before)).collect();
    Focus::Part { statements, functions: LineSet::default() }
}

fn with_neighbours(lines: &Range<u32>) -> Span {
    Span { first: lines.start.saturating_sub(1), last: lines.end }
}
