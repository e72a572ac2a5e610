//! Counts, changes and paths as small pieces of markup.
//!
//! The functions take a value or a reference, because a template passes either.

use std::borrow::Borrow;

use askama::Template;
use coverline_core::percent::Points;
use coverline_core::{Count, Totals, path};

/// `64.81%`, or a dash with nothing to count.
pub fn percent(count: impl Borrow<Count>) -> String {
    coverline_core::percent::text(*count.borrow())
}

/// The class that colours a coverage figure.
pub fn level(count: impl Borrow<Count>) -> &'static str {
    match count.borrow().percent() {
        None => "none",
        Some(80.0..) => "high",
        Some(60.0..) => "medium",
        Some(_) => "low",
    }
}

/// It repeats a figure that stands beside it, so screen readers skip it.
#[derive(Template)]
#[template(path = "figures.html", block = "bar")]
pub struct Bar {
    count: Count,
}

pub fn bar(count: impl Borrow<Count>) -> Bar {
    Bar { count: *count.borrow() }
}

/// A bar and a percentage, for a table's cell.
#[derive(Template)]
#[template(path = "figures.html", block = "coverage")]
pub struct Coverage {
    count: Count,
}

pub fn coverage(count: impl Borrow<Count>) -> Coverage {
    Coverage { count: *count.borrow() }
}

#[derive(Template)]
#[template(path = "figures.html", block = "delta")]
pub struct Delta {
    change: Option<Points>,
}

pub fn delta(change: impl Borrow<Option<Points>>) -> Delta {
    Delta { change: *change.borrow() }
}

/// A path that wraps at its slashes.
#[derive(Template)]
#[template(path = "figures.html", block = "wrapping_path")]
pub struct WrappingPath {
    text: String,
}

pub fn wrapping_path(text: impl ToString) -> WrappingPath {
    WrappingPath { text: text.to_string() }
}

/// A file's or folder's path as a page's heading, with a link to each folder on the way.
#[derive(Template)]
#[template(path = "figures.html", block = "path_heading")]
pub struct PathHeading<'a> {
    folders: Vec<(&'a str, String)>,
    name: &'a str,
}

impl<'a> PathHeading<'a> {
    /// `folder_link` is given a path that ends with a slash.
    pub fn new(full: &'a str, folder_link: impl Fn(&str) -> String) -> Self {
        let trimmed = full.trim_end_matches('/');
        let folder = |(slash, _)| (path::file_name(&full[..slash]), folder_link(&full[..=slash]));
        let name = if trimmed.is_empty() { full } else { path::file_name(trimmed) };
        Self { folders: trimmed.match_indices('/').map(folder).collect(), name }
    }
}

/// Lines, functions and branches side by side.
#[derive(Template)]
#[template(path = "figures.html", block = "totals")]
pub struct TotalsRow {
    counts: Vec<(&'static str, Count, Option<Points>)>,
}

impl TotalsRow {
    pub fn new(now: Totals, before: Option<Totals>) -> Self {
        let each = |totals: Totals| [totals.lines, totals.functions, totals.branches];
        let counts = each(now).into_iter().zip(each(before.unwrap_or_default()));
        let named = ["Lines", "Functions", "Branches"].into_iter().zip(counts);
        let counts = named
            .map(|(name, (now, before))| (name, now, Points::change(before, now).filter(|moved| !moved.is_zero())));
        Self { counts: counts.collect() }
    }
}
