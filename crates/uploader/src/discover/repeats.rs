//! Telling which of the reports that were found hold the same measurement.

use std::collections::BTreeSet;
use std::path::Path;

use coverline_core::{Branch, FileCoverage};
use coverline_formats::Format;

use super::search::mentions;
use crate::console::{self, counted};
use crate::reports::Matched;

/// Of all the files that gcov wrote, which has one for each source or object file.
const MAX_GCOV_WARNINGS: usize = 10;

/// In the names that people give to a filter's output, and to its input.
const FILTERED_WORDS: &str = "filter clean strip remov extract trim exclu prun";
const UNFILTERED_WORDS: &str = "unfilter raw";

/// Whether a path is a tracked file and no test.
type IsSource<'a> = &'a dyn Fn(&str) -> bool;

/// Many tools write one run in several formats, and a filter leaves its input behind.
pub fn without_repeats(found: Vec<Matched>, is_source: IsSource, warnings: &mut Vec<String>) -> Vec<Matched> {
    let mut found = with_gcov_as_one(found);
    found.sort_by_key(|matched| preference(matched.format));
    let mut kept: Vec<Matched> = Vec::new();
    for matched in found {
        match kept.iter().find(|earlier| is_same_run(earlier, &matched)) {
            Some(earlier) => note_repeat(&matched, earlier),
            None => kept.push(matched),
        }
    }
    // A filter's input goes before what was made from it.
    let mut largest_first: Vec<usize> = (0..kept.len()).collect();
    largest_first.sort_by_key(|&at| std::cmp::Reverse(kept[at].report.files.len()));
    let mut skipped = BTreeSet::new();
    for whole in largest_first {
        if !skipped.contains(&whole) {
            let others: Vec<_> =
                kept.iter().enumerate().filter(|(at, _)| *at != whole && !skipped.contains(at)).collect();
            skipped.extend(superseded((whole, &kept[whole]), &others, is_source, warnings));
        }
    }
    kept.into_iter().enumerate().filter(|(at, _)| !skipped.contains(at)).map(|(_, matched)| matched).collect()
}

/// A report and its index.
type Entry<'a> = (usize, &'a Matched);

/// The reports to skip because some of `others` are parts of `whole`.
fn superseded((index, whole): Entry, others: &[Entry], is_source: IsSource, warnings: &mut Vec<String>) -> Vec<usize> {
    let parts: Vec<Entry> = others.iter().copied().filter(|(_, part)| is_part_of(part, whole)).collect();
    let Some(&(_, first)) = parts.first() else { return Vec::new() };
    let in_parts: BTreeSet<&String> = parts.iter().flat_map(|(_, part)| part.report.files.keys()).collect();
    let extra: BTreeSet<&String> = whole.report.files.keys().filter(|path| !in_parts.contains(path)).collect();
    let is_sum_of_parts = extra.is_empty() && parts.iter().all(|(_, part)| part.report.files.len() < in_parts.len());
    let more = match extra.first() {
        Some(example) => format!("{} more, such as {example}", counted(extra.len() as u64, "file")),
        None => "more".to_owned(),
    };
    let filtered = parts.iter().find(|(_, part)| !is_sum_of_parts && is_filtered_from(part, whole, is_source));
    if let Some((_, filtered)) = filtered {
        // The reports that were added up into it would bring the same files back.
        let is_input = |(_, other): &&Entry| {
            let files = &other.report.files;
            files.iter().all(|(path, file)| whole.report.files.get(path).is_some_and(|sum| adds_nothing(file, sum)))
                && files.keys().any(|path| !filtered.report.files.contains_key(path))
                && other.modified() <= whole.modified()
        };
        let skipped: Vec<Entry> = [(index, whole)].into_iter().chain(others.iter().filter(is_input).copied()).collect();
        let names: Vec<_> = skipped.iter().map(|(_, matched)| matched.name()).collect();
        warnings.push(format!(
            "Skipped {}, because {} looks like a filtered copy: the input has the same hits and {more}. To choose, \
             name the reports.",
            names.join(", "),
            filtered.name()
        ));
        return skipped.into_iter().map(|(at, _)| at).collect();
    }
    if !is_sum_of_parts {
        warnings.push(format!(
            "{} has all that {} has and {more}, and all of it counts. If the second is a filtered copy, upload it alone.",
            whole.name(),
            first.name()
        ));
    }
    let repeats = parts.into_iter().filter(|(_, part)| part.format == whole.format);
    repeats.inspect(|(_, part)| note_repeat(part, whole)).map(|(at, _)| at).collect()
}

/// Whether each line that ran in `file` also ran in `sum`, if that lists it.
fn adds_nothing(file: &FileCoverage, sum: &FileCoverage) -> bool {
    file.lines().all(|line| line.hits == 0 || sum.hits(line.number) != Some(0))
}

/// A filter writes its output after its input, and a merge the other way round. A shorter run may come later too, so
/// it takes a name to show that source was left out on purpose.
fn is_filtered_from(part: &Matched, whole: &Matched, is_source: IsSource) -> bool {
    let is_named = |matched: &Matched, words| {
        matched
            .paths
            .first()
            .and_then(|path| path.file_name())
            .is_some_and(|name| mentions(words, &name.to_string_lossy()))
    };
    let names_say_so = !is_named(part, UNFILTERED_WORDS)
        && (is_named(whole, UNFILTERED_WORDS) || (is_named(part, FILTERED_WORDS) && !is_named(whole, FILTERED_WORDS)));
    let has_all_source = || {
        let mut sources = whole.report.files.iter().filter(|(path, _)| is_source(path));
        sources.all(|(path, file)| part.report.files.get(path).is_some_and(|kept| kept.lines().eq(file.lines())))
    };
    is_made_from(part, whole)
        || (is_beside(part, whole) && part.modified() >= whole.modified() && (names_say_so || has_all_source()))
}

/// Whether `whole` is in a format that other tools take as their input.
fn is_made_from(part: &Matched, whole: &Matched) -> bool {
    matches!(whole.format, Format::Gcov | Format::GcovText | Format::SimpleCov) && part.format != whole.format
}

fn is_beside(part: &Matched, whole: &Matched) -> bool {
    part.format == whole.format && folder(part) == folder(whole)
}

fn folder(matched: &Matched) -> Option<&Path> {
    matched.paths.first()?.parent()
}

fn note_repeat(repeat: &Matched, kept: &Matched) {
    console::note(format_args!("Skipped {}: it holds the same run as {}.", repeat.name(), kept.name()));
}

fn with_gcov_as_one(found: Vec<Matched>) -> Vec<Matched> {
    let (parts, mut reports): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|matched| matches!(matched.format, Format::Gcov | Format::GcovText));
    let mut sums: Vec<Matched> = Vec::new();
    for part in parts {
        let Some(sum) = sums.iter_mut().find(|sum| sum.format == part.format) else {
            sums.push(part);
            continue;
        };
        sum.paths.extend(part.paths);
        sum.report.merge(part.report);
        sum.warnings.extend(part.warnings);
    }
    for sum in &mut sums {
        let more = sum.warnings.split_off(sum.warnings.len().min(MAX_GCOV_WARNINGS)).len();
        sum.warnings
            .extend((more > 0).then(|| format!("gcov's other files have {}.", counted(more as u64, "warning"))));
    }
    reports.extend(sums);
    reports
}

/// Formats that keep functions and single branches come first. The order is fixed, because a build that read another
/// format than its base did would seem to have other lines.
fn preference(format: Format) -> u8 {
    use Format::*;
    match format {
        Lcov => 0,
        // Unlike the result set, it has had SimpleCov's filters and exclusions applied.
        SimpleCovJson => 1,
        CoveragePy | Gcov | Gcovr | Go | Istanbul | Jacoco | LlvmCov | OpenCover | Scoverage | SimpleCov => 2,
        Cobertura => 3,
        Clover | Coveralls | Coverlet | Jest | SonarQube => 4,
        DotCover | Microsoft | NCover | VisualStudio | Xccov => 5,
        Codecov | DListing | GcovText | LlvmCovText | LuaCov | XccovText => 6,
    }
}

fn is_same_run(a: &Matched, b: &Matched) -> bool {
    if a.format == b.format {
        return a.report == b.report;
    }
    a.report.files.keys().eq(b.report.files.keys())
        && a.report.files.values().zip(b.report.files.values()).all(|(a, b)| agree(a, b))
}

/// Whether `whole` has everything that `part` measured. Reports in which nothing ran are alike by chance, unless
/// something else relates them.
fn is_part_of(part: &Matched, whole: &Matched) -> bool {
    let is_in = |part: &FileCoverage, whole: &FileCoverage| {
        let mut branches = whole.branches();
        part.lines().all(|line| whole.hits(line.number) == Some(line.hits))
            && part.branches().all(|branch: Branch| branches.any(|other| other == branch))
    };
    let same_format = part.format == whole.format;
    let mut files = part.report.files.iter().map(|(path, file)| (file, whole.report.files.get(path)));
    (same_format || part.report.files.len() < whole.report.files.len())
        && files.all(|(a, b)| b.is_some_and(|b| if same_format { is_in(a, b) } else { agree(a, b) }))
        && (same_format || is_made_from(part, whole) || part.report.files.values().any(|file| file.line_hits() > 0))
}

/// Formats differ in which lines they list and how they count hits, but not in whether a line ran.
fn agree(a: &FileCoverage, b: &FileCoverage) -> bool {
    a.lines().all(|line| b.hits(line.number).is_none_or(|hits| (hits > 0) == (line.hits > 0)))
}
