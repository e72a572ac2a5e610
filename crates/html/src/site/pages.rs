//! Draws each kind of page of the site.

use std::fmt::Display;

use askama::Template;
use coverline_core::listing::{Entry, FileTotals, Sort, SortOrder};
use coverline_core::{FileCoverage, Totals, explain, path};
use coverline_formats::symbols::fold;

use super::findings::FindingsView;
use super::{ASSETS_FOLDER, INDEX, Origin, Page, Site};
use crate::figures::{PathHeading, TotalsRow};
use crate::files::{FileRow, FileTable};
use crate::functions::{self, Column, FunctionRow, FunctionTable, Names};
use crate::sorting::Sorting;
use crate::source::{Highlighted, LineDetails, SourceFile, SourceView, Surroundings};

const WITHOUT_TEXT: &str = "<h2>This file’s text was not found</h2>\n<p>Only line numbers and hits are shown. To see \
                            the source, give <code>coverline merge</code> the folder that holds it as \
                            <code>--root</code>.</p>";

#[derive(Template)]
#[template(path = "site/layout.html")]
struct Layout<'a, Content: Display> {
    origin: &'a Origin,
    top: &'static str,
    /// Of the file or folder. It is empty for the whole report.
    path: &'a str,
    heading: PathHeading<'a>,
    findings: Option<FindingsView<'a>>,
    totals: TotalsRow,
    tabs: Vec<Tab>,
    scripts: &'static [&'static str],
    content: Content,
}

struct Tab {
    label: &'static str,
    href: String,
    is_current: bool,
}

#[derive(Template)]
#[template(path = "site/files.html")]
struct FilesView<'a> {
    table: FileTable<'a>,
}

#[derive(Template)]
#[template(path = "site/functions.html")]
struct FunctionsView<'a> {
    summary: String,
    table: FunctionTable<'a>,
}

impl Origin {
    fn reports_sentence(&self) -> String {
        explain::list(&self.reports)
    }

    fn time(&self) -> Option<String> {
        Some(self.measured_at?.format("%Y-%m-%d %H:%M UTC").to_string())
    }
}

impl Site<'_> {
    /// `text` is the file's, for a [`Page::Source`].
    pub fn draw(&self, page: Page, text: Option<&[u8]>) -> String {
        match page {
            Page::Folder(folder) => self.files_page(page, folder, self.listing.tree_level(folder)),
            Page::AllFiles => self.files_page(page, "", self.listing.files().iter().map(FileTotals::entry).collect()),
            Page::Source(path) => self.source_page(path, text),
            Page::Functions(path) => self.functions_page(path),
        }
    }

    fn files_page(&self, page: Page, folder: &str, mut entries: Vec<Entry>) -> String {
        entries.sort_by_key(|entry| !entry.is_folder());
        let sum = self.listing.folder(folder);
        let rows = entries.into_iter().map(|entry| FileRow { entry, before: self.before(entry) });
        let sorting = Sorting { by: Sort::Name, order: SortOrder::Asc, link: None };
        let table = FileTable::new(FileRow { entry: sum, before: self.before(sum) }, rows, &sorting, |entry| {
            page.link_to(if entry.is_folder() { Page::Folder(entry.path) } else { Page::Source(entry.path) })
        });
        self.in_layout(page, sum, FilesView { table })
    }

    fn source_page(&self, path: &str, text: Option<&[u8]>) -> String {
        let (page, unreported, plain) = (Page::Source(path), FileCoverage::default(), Highlighted::default());
        let marks = self.change.map(|change| change.judgement.marks(path, None)).unwrap_or_default();
        let coverage = self.report.files.get(path).unwrap_or(&unreported);
        let file =
            SourceFile { path, coverage, text, highlighted: &plain, change: self.file_change(path), marks: &marks };
        let neighbour = |step: isize| {
            let other = self.listing.files().get(self.listing.position(path)?.checked_add_signed(step)?)?;
            Some((other.path.as_str(), page.link_to(Page::Source(&other.path))))
        };
        let around = Surroundings {
            previous: neighbour(-1),
            next: neighbour(1),
            folder: page.link_to(Page::Folder(path.strip_suffix(path::file_name(path)).unwrap_or_default())),
            without_text: WITHOUT_TEXT,
            paging: None,
            line_details: LineDetails::Inline,
            licences: None,
        };
        self.in_layout(page, self.file_entry(path), SourceView::new(file, around))
    }

    fn functions_page(&self, path: &str) -> String {
        let (page, entry, change) = (Page::Functions(path), self.file_entry(path), self.file_change(path));
        let mut groups = self.report.files.get(path).map(|file| fold(file.functions())).unwrap_or_default();
        groups.sort_by_key(|group| group.hits);
        let source = page.link_to(Page::Source(path));
        let rows = groups.iter().map(|group| FunctionRow {
            group,
            lost: functions::is_lost(group, change),
            source: source.clone(),
            file: None,
        });
        let sorting = Sorting { by: Column::Hits, order: SortOrder::Asc, link: None };
        let table = FunctionTable::new(rows.collect(), Names::Demangled, &sorting);
        self.in_layout(
            page,
            entry,
            FunctionsView { summary: functions::summary(groups.len(), entry.totals.functions), table },
        )
    }

    fn file_entry<'p>(&self, path: &'p str) -> Entry<'p> {
        Entry { path, files: 1, totals: self.listing.get(path).unwrap_or_default() }
    }

    fn before(&self, entry: Entry) -> Option<Totals> {
        self.base.as_ref().map(|base| base.of(entry))
    }

    /// `subject` is the file or folder that the page is about.
    fn in_layout(&self, page: Page, subject: Entry, content: impl Display) -> String {
        let tabs = match page {
            Page::Folder("") | Page::AllFiles => vec![("Folders", Page::Folder("")), ("All files", Page::AllFiles)],
            Page::Source(path) | Page::Functions(path) if subject.totals.functions.total > 0 => {
                vec![("Source", Page::Source(path)), ("Functions", Page::Functions(path))]
            }
            _ => Vec::new(),
        };
        let tabs = tabs.into_iter().map(|(label, to)| Tab { label, href: page.link_to(to), is_current: to == page });
        let leading = self.change.filter(|_| page == Page::Folder(""));
        let layout = Layout {
            origin: &self.origin,
            top: page.top(),
            path: subject.path,
            heading: PathHeading::new(subject.path, |folder| page.link_to(Page::Folder(folder))),
            findings: leading.map(|change| FindingsView::new(change, &self.listing)),
            totals: TotalsRow::new(subject.totals, self.before(subject)),
            tabs: tabs.collect(),
            scripts: if matches!(page, Page::Source(_)) { &["highlight.js", "source.js"] } else { &["tables.js"] },
            content,
        };
        layout.to_string()
    }
}
