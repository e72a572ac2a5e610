//! A table of files and folders.

use askama::Template;
use coverline_core::Totals;
use coverline_core::explain::plural;
use coverline_core::listing::{Entry, Sort};
use coverline_core::percent::Points;

use crate::figures;
use crate::sorting::{Heading, Sorting};

const COLUMNS: [(Sort, &str, &str); 7] = [
    (Sort::Name, "Name", "grow"),
    (Sort::Lines, "Lines", "number"),
    (Sort::Delta, "Change", "number wide-only"),
    (Sort::Relevant, "Relevant", "number wide-only"),
    (Sort::Missed, "Missed", "number"),
    (Sort::Branches, "Branches", "number wide-only"),
    (Sort::Functions, "Functions", "number wide-only"),
];

pub struct FileRow<'a> {
    pub entry: Entry<'a>,
    /// The base's totals, if there is a base.
    pub before: Option<Totals>,
}

impl FileRow<'_> {
    fn size(&self) -> String {
        plural(self.entry.files as u64, "file")
    }

    fn delta(&self) -> Option<Points> {
        Points::change(self.before?.lines, self.entry.totals.lines)
    }

    /// Whether there is a column for this, in a table of which this row is the sum.
    fn has(&self, column: Sort) -> bool {
        match column {
            Sort::Delta => self.before.is_some(),
            Sort::Branches => self.entry.totals.branches.total > 0,
            Sort::Functions => self.entry.totals.functions.total > 0,
            _ => true,
        }
    }
}

#[derive(Template)]
#[template(path = "files.html")]
pub struct FileTable<'a> {
    sum: FileRow<'a>,
    /// Each with its address.
    rows: Vec<(FileRow<'a>, String)>,
    headings: Vec<Heading>,
    sorts_in_place: bool,
}

impl<'a> FileTable<'a> {
    /// The path of `sum` is the folder that is listed. `link` gives the address of a file or folder.
    pub fn new(
        sum: FileRow<'a>,
        rows: impl IntoIterator<Item = FileRow<'a>>,
        sorting: &Sorting<Sort>,
        link: impl Fn(&Entry) -> String,
    ) -> Self {
        let columns = COLUMNS.into_iter().filter(|(column, ..)| sum.has(*column));
        let headings =
            columns.map(|(column, label, class)| sorting.heading(column, label, class, column.usual_order()));
        let headings = headings.collect();
        let linked = |row: FileRow<'a>| {
            let href = link(&row.entry);
            (row, href)
        };
        Self { sum, rows: rows.into_iter().map(linked).collect(), headings, sorts_in_place: sorting.link.is_none() }
    }

    fn name(&self, row: &FileRow<'a>) -> &'a str {
        row.entry.path.strip_prefix(self.sum.entry.path).unwrap_or(row.entry.path)
    }

    /// What the site's script sorts the row by in each column. It is empty where there is nothing to count.
    fn sort_keys(&self, row: &FileRow) -> String {
        let columns = COLUMNS.into_iter().filter(|(column, ..)| self.sum.has(*column));
        let keys = columns.map(|(column, ..)| column.key(row.entry, row.before).map(|key| format!("{key:.4}")));
        keys.map(Option::unwrap_or_default).collect::<Vec<_>>().join(",")
    }
}
