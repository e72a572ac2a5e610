//! Results in plain words, the same on pages and in comments.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::base::BaseReason;
use crate::compare::{Cause, Excuse};
use crate::figures::Summary;
use crate::{Count, percent};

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

/// "486 of 604 new or added lines in 13 files covered (80.46%)"
pub fn patch(lines: Count, files: u64) -> String {
    if lines.total == 0 {
        return "No new or added line is relevant".to_owned();
    }
    let (total, files) = (plural(lines.total, "new or added line"), plural(files, "file"));
    format!("{} of {total} in {files} covered ({})", lines.covered, percent::text(lines))
}

/// "24 existing lines in 2 files now uncovered". `None` if there are none.
pub fn lost(lines: u64, files: u64) -> Option<String> {
    (lines > 0).then(|| format!("{} in {} now uncovered", plural(lines, "existing line"), plural(files, "file")))
}

/// "45593 of 70353 relevant lines covered (64.81%)"
pub fn relevant(lines: Count) -> String {
    format!("{} of {} covered ({})", lines.covered, plural(lines.total, "relevant line"), percent::text(lines))
}

/// "723.27 hits per line"
pub fn hits_per_line(summary: &Summary) -> Option<String> {
    summary.hits_per_line().map(|hits| format!("{hits:.2} hits per line"))
}

/// What the base is to the build: "its parent".
pub fn base(reason: BaseReason, commits_back: u32) -> String {
    match reason {
        BaseReason::Explicit => "the base that the upload named".to_owned(),
        BaseReason::Parent => "its parent".to_owned(),
        BaseReason::MergeBase => "its merge base with the target branch".to_owned(),
        BaseReason::Ancestor => {
            format!("the nearest ancestor with a build, {} further back", plural(commits_back.into(), "commit"))
        }
        BaseReason::Branch => "the branch's previous build, as no ancestor with a build is known".to_owned(),
    }
}

/// Why the number moved: a sentence for each cause that has lines.
pub fn causes(causes: &BTreeMap<Cause, u64>) -> Vec<(Cause, String)> {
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
    causes.iter().filter(|(_, lines)| **lines > 0).map(|(&cause, &lines)| (cause, sentence(cause, lines))).collect()
}

/// How the branches moved, if they did. No line's cause accounts for that.
pub fn branches(before: Count, now: Count) -> Option<String> {
    let taken = |count: Count| format!("{} of {}", count.covered, count.total);
    (before != now).then(|| format!("Branches taken went from {} to {}", taken(before), taken(now)))
}

/// A sentence for each excuse that has lines.
pub fn excuses(excused: &BTreeMap<Excuse, u64>) -> Vec<(Excuse, String)> {
    let sentence = |(&excuse, &lines): (&Excuse, &u64)| {
        (lines > 0).then(|| (excuse, format!("{} {}", plural(lines, "line"), excuse.reason())))
    };
    excused.iter().filter_map(sentence).collect()
}

impl Excuse {
    pub fn word(self) -> &'static str {
        self.wording().0
    }

    /// Follows "3 lines".
    pub fn reason(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Moved => ("moved", "only moved, and missed before too"),
            Self::Flaky => ("flaky", "known to be flaky"),
            Self::Absent => ("absent", "covered before only by a flag that has not come"),
            Self::Reformatted => ("reformatted", "only reformatted, and missed before too"),
            Self::NotCode => ("not code", "with no code"),
            Self::Test => ("test", "in tests"),
            Self::Foreign => ("foreign", "in no commit of this repository"),
            Self::Others => ("others", "not changed by this pull request"),
            Self::Exempt => ("exempt", "exempted by a comment"),
        }
    }
}
