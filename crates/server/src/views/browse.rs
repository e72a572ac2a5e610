//! A build's or a job's files as a folder tree or a flat list: filtered, sorted and paged.

use std::num::NonZeroUsize;
use std::sync::Arc;

use coverline_core::compare::{Details, FileChange};
use coverline_core::listing::{Entry, FileTotals, Listing};
use coverline_core::percent::Points;
use coverline_core::{JobId, Label, Totals};
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::paging::{Paging, page_of};
use crate::app::query::blank_as_none;
use crate::views::file_detail::Counted;
use crate::views::functions::SortOrder;
use crate::views::part::{BuildPart, PathFilter};

pub const PAGE: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Browse {
    /// List only what is below this folder.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: String,
    #[serde(skip_serializing_if = "is_default")]
    #[param(inline)]
    pub view: View,
    /// Keep the files whose path holds this text, in any case. The list is then flat.
    #[serde(skip_serializing_if = "is_default")]
    pub filter: String,
    /// Leave out what has no miss. The total stays the same.
    #[serde(skip_serializing_if = "is_default")]
    pub hide_covered: bool,
    /// Count only the jobs with this flag.
    #[serde(deserialize_with = "blank_as_none")]
    pub flag: Option<Label>,
    /// Keep the files of this component. The list is then flat.
    #[serde(deserialize_with = "blank_as_none")]
    pub component: Option<Label>,
    #[serde(skip_serializing_if = "is_default")]
    #[param(inline)]
    pub sort: Sort,
    /// By default the worst come first.
    #[param(inline)]
    pub order: Option<SortOrder>,
    #[param(value_type = Option<u32>, minimum = 1)]
    pub page: Option<NonZeroUsize>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    Tree,
    Flat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Name,
    Lines,
    Delta,
    Relevant,
    Missed,
    Branches,
    Functions,
}

#[derive(Serialize, ToSchema)]
pub struct FileList {
    /// Of every file that the folder, the filter and the component leave.
    pub sum: ListedEntry,
    pub entries: Vec<ListedEntry>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Serialize, ToSchema)]
pub struct ListedEntry {
    /// A folder's ends with a slash.
    pub path: String,
    pub files: usize,
    #[serde(flatten)]
    pub totals: Totals,
    /// The base's totals. Null with no base, and for a job or a flag.
    pub before: Option<Totals>,
}

impl ListedEntry {
    /// The change in line coverage.
    pub fn delta(&self) -> Option<Points> {
        delta(self.before, self.totals)
    }
}

fn delta(before: Option<Totals>, now: Totals) -> Option<Points> {
    Points::change(before?.lines, now.lines)
}

impl Browse {
    /// The folder as a listing names it.
    pub fn folder(&self) -> String {
        let is_closed = self.folder.is_empty() || self.folder.ends_with('/');
        if is_closed { self.folder.clone() } else { format!("{}/", self.folder) }
    }

    pub fn order(&self) -> SortOrder {
        let most_first = matches!(self.sort, Sort::Relevant | Sort::Missed);
        self.order.unwrap_or(if most_first { SortOrder::Desc } else { SortOrder::Asc })
    }

    /// The flag and the component, or with a job that and the component.
    pub fn part(&self, job: Option<JobId>) -> BuildPart {
        BuildPart { flag: self.flag.clone().filter(|_| job.is_none()), job, component: self.component.clone() }
    }

    pub async fn of_build(&self, app: &App, full: &FullBuild, page_size: usize) -> Result<FileList> {
        self.list(app, full, self.part(None), page_size).await
    }

    pub async fn of_job(&self, app: &App, full: &FullBuild, job: JobId) -> Result<FileList> {
        self.list(app, full, self.part(Some(job)), PAGE).await
    }

    async fn list(&self, app: &App, full: &FullBuild, part: BuildPart, page_size: usize) -> Result<FileList> {
        let (content, folder) = (app.content(full.repo.id), self.folder());
        let listing = content.part_listing(full, &part).await?;
        if !folder.is_empty() && listing.files_in(&folder).is_empty() && part.is_whole() {
            return Err(Error::NotFound("folder among these files"));
        }
        let details = match (part.counted()?, full.figures.as_ref().and_then(|figures| figures.comparison.as_ref())) {
            (Counted::All, Some(comparison)) => Some(content.details(comparison.details).await?),
            _ => None,
        };
        let (needle, paths) = (self.filter.trim().to_lowercase(), part.path_filter(full)?);
        let lister = Lister { asked: self.clone(), folder, needle, listing, details, paths };
        Ok(app.cpu.run_for_reader(move || lister.list(page_size)).await)
    }
}

struct Lister {
    asked: Browse,
    folder: String,
    needle: String,
    listing: Arc<Listing>,
    details: Option<Arc<Details>>,
    paths: PathFilter,
}

/// The base's totals, worked out from the files that differ from it.
struct BaseTotals<'a> {
    details: &'a Details,
    /// The files that differ, under their paths in the base.
    before: Listing,
    now: Listing,
}

impl<'a> BaseTotals<'a> {
    fn new(details: &'a Details, keeps: impl Fn(&str) -> bool) -> Self {
        let side = |pick: fn(&FileChange) -> (&str, Totals)| {
            let kept = details.files.iter().map(pick).filter(|(path, _)| keeps(path));
            let mut files: Vec<_> = kept.map(|(path, totals)| FileTotals { path: path.to_owned(), totals }).collect();
            files.sort_by(|a, b| a.path.cmp(&b.path));
            Listing::new(files)
        };
        Self { details, before: side(|file| (file.base_path(), file.before)), now: side(|file| (&file.path, file.now)) }
    }

    /// A file is followed through a rename, and a folder is compared with what the base had in it.
    fn of(&self, entry: Entry) -> Totals {
        match entry.is_folder() || entry.path.is_empty() {
            true => entry.totals + self.before.folder(entry.path).totals - self.now.folder(entry.path).totals,
            false => self.details.file(entry.path).map_or(entry.totals, |file| file.before),
        }
    }
}

impl Lister {
    fn list(&self, page_size: usize) -> FileList {
        let is_narrowed = !self.needle.is_empty() || self.asked.component.is_some();
        let base = self.details.as_ref().map(|details| BaseTotals::new(details, |path| self.keeps(path)));
        let before = |entry: Entry| base.as_ref().map(|base| base.of(entry));
        let mut entries: Vec<_> = if is_narrowed || self.asked.view == View::Flat {
            self.listing.files_in(&self.folder).iter().filter(|file| self.keeps(&file.path)).map(entry).collect()
        } else {
            let children = self.listing.children(self.deepest(&self.folder)).into_iter();
            children.map(|child| Entry { path: self.deepest(child.path), ..child }).collect()
        };
        let sum = Entry {
            path: &self.folder,
            files: entries.iter().map(|entry| entry.files).sum(),
            totals: entries.iter().map(|entry| entry.totals).sum(),
        };
        if self.asked.hide_covered {
            entries.retain(|Entry { totals, .. }| (totals.lines + totals.branches + totals.functions).missed() > 0);
        }
        let (entries, paging) = page_of(self.sorted(entries, before), self.asked.page, page_size);
        let listed = |entry: Entry| ListedEntry {
            path: entry.path.to_owned(),
            files: entry.files,
            totals: entry.totals,
            before: before(entry),
        };
        FileList { sum: listed(sum), entries: entries.into_iter().map(listed).collect(), paging }
    }

    fn keeps(&self, path: &str) -> bool {
        self.paths.keeps(path) && (self.needle.is_empty() || path.to_lowercase().contains(&self.needle))
    }

    /// A folder that holds nothing but a folder is passed through: `src/main/java/`.
    fn deepest<'a>(&'a self, path: &'a str) -> &'a str {
        let files = if path.is_empty() || path.ends_with('/') { self.listing.files_in(path) } else { &[] };
        let (Some(first), Some(last)) = (files.first(), files.last()) else { return path };
        let mut folders = first.path.rmatch_indices('/').map(|(slash, _)| &first.path[..=slash]);
        folders.find(|folder| last.path.starts_with(folder)).unwrap_or(path)
    }

    /// Whatever the order, what has nothing to count comes last, and ties go by name.
    fn sorted<'a>(&self, entries: Vec<Entry<'a>>, before: impl Fn(Entry) -> Option<Totals>) -> Vec<Entry<'a>> {
        let size = |lines: u64| Some(lines as f64);
        let key = |entry: Entry| match self.asked.sort {
            Sort::Name => size((!entry.is_folder()).into()),
            Sort::Lines => entry.totals.lines.percent(),
            Sort::Delta => delta(before(entry), entry.totals).map(Points::as_f64),
            Sort::Relevant => size(entry.totals.lines.total),
            Sort::Missed => size(entry.totals.lines.missed()),
            Sort::Branches => entry.totals.branches.percent(),
            Sort::Functions => entry.totals.functions.percent(),
        };
        let is_descending = self.asked.order() == SortOrder::Desc;
        let mut keyed: Vec<_> = entries.into_iter().map(|entry| (key(entry), entry)).collect();
        if is_descending && self.asked.sort == Sort::Name {
            keyed.reverse();
        }
        keyed.sort_by(|(a, _), (b, _)| match (a, b) {
            (Some(a), Some(b)) if is_descending => b.total_cmp(a),
            (Some(a), Some(b)) => a.total_cmp(b),
            _ => a.is_none().cmp(&b.is_none()),
        });
        keyed.into_iter().map(|(_, entry)| entry).collect()
    }
}

fn entry(file: &FileTotals) -> Entry<'_> {
    Entry { path: &file.path, files: 1, totals: file.totals }
}
