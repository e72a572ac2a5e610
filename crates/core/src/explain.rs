//! Results in plain words, the same on pages and in comments.

use std::fmt::Display;

use crate::base::{Base, BaseReason};
use crate::compare::{Cause, Excuse, Tally};
use crate::figures::Summary;
use crate::percent;

const MAX_LISTED: usize = 5;

/// "1 line", "2 lines"
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b, c, d, e and 2 more"
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MAX_LISTED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "486 of 604 new or added lines in 13 files covered (80.46%)". `None` if the patch is unknown.
pub fn patch(tally: &Tally) -> Option<String> {
    let patch = tally.patch()?;
    Some(match patch.total {
        0 => "No new or added line is relevant".to_owned(),
        total => format!(
            "{} of {} in {} covered ({})",
            patch.covered,
            plural(total, "new or added line"),
            plural(tally.new.files, "file"),
            percent::text(patch)
        ),
    })
}

/// "24 existing lines in 2 files now uncovered". `None` if there are none.
pub fn lost(tally: &Tally) -> Option<String> {
    let (lines, files) = (plural(tally.lost.lines, "existing line"), plural(tally.lost.files, "file"));
    (tally.lost.lines > 0).then(|| format!("{lines} in {files} now uncovered"))
}

/// "45593 of 70353 relevant lines covered (64.81%)"
pub fn relevant(summary: &Summary) -> String {
    let lines = summary.totals.lines;
    format!("{} of {} covered ({})", lines.covered, plural(lines.total, "relevant line"), percent::text(lines))
}

/// "723.27 hits per line"
pub fn hits_per_line(summary: &Summary) -> Option<String> {
    summary.hits_per_line().map(|hits| format!("{hits:.2} hits per line"))
}

/// What the base is to the build: "its parent".
pub fn base(base: &Base) -> String {
    match base.reason {
        BaseReason::Explicit => "the base that the upload named".to_owned(),
        BaseReason::Parent => "its parent".to_owned(),
        BaseReason::MergeBase => "its merge base with the target branch".to_owned(),
        BaseReason::Ancestor => {
            format!("the nearest ancestor with a build, {} further back", plural(base.commits_back.into(), "commit"))
        }
        BaseReason::Branch => "the branch's previous build, as no ancestor with a build is known".to_owned(),
    }
}

/// Why the number moved: a sentence for each cause that has lines.
pub fn causes(tally: &Tally) -> Vec<(Cause, String)> {
    let sentence = |cause: Cause, lines: u64| {
        let (noun, rest) = match cause {
            Cause::NewCovered => ("new line", "covered"),
            Cause::NewMissed => ("new line", "missed"),
            Cause::Lost => ("unchanged line", "no longer covered"),
            Cause::Gained => ("unchanged line", "now covered"),
            Cause::NewlyMeasuredCovered => ("unchanged line", "newly measured, and covered"),
            Cause::NewlyMeasuredMissed => ("unchanged line", "newly measured, and missed"),
            Cause::UnmeasuredCovered => ("covered line", "no longer measured"),
            Cause::UnmeasuredMissed => ("missed line", "no longer measured"),
            Cause::DeletedCovered => ("covered line", "deleted or edited"),
            Cause::DeletedMissed => ("missed line", "deleted or edited"),
        };
        format!("{} {rest}", plural(lines, noun))
    };
    tally
        .causes
        .iter()
        .filter(|(_, lines)| **lines > 0)
        .map(|(&cause, &lines)| (cause, sentence(cause, lines)))
        .collect()
}

/// A sentence for each excuse that has lines.
pub fn excuses(tally: &Tally) -> Vec<(Excuse, String)> {
    let sentence = |excuse: Excuse, lines: u64| match excuse {
        Excuse::Moved => format!("{} only moved, and missed before too", plural(lines, "new line")),
        Excuse::Flaky => format!("{} known to be flaky", plural(lines, "lost line")),
        Excuse::Absent => format!("{} covered before only by a flag that has not come", plural(lines, "lost line")),
    };
    tally
        .excuses
        .iter()
        .filter(|(_, lines)| **lines > 0)
        .map(|(&excuse, &lines)| (excuse, sentence(excuse, lines)))
        .collect()
}
