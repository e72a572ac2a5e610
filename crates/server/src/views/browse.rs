//! A build's or a job's files as a folder tree or a flat list: filtered, sorted and paged.

use std::num::NonZeroUsize;
use std::sync::Arc;

use coverline_core::compare::Details;
pub use coverline_core::listing::Sort;
use coverline_core::listing::{BaseTotals, Entry, FileTotals, Listing, SortOrder};
use coverline_core::{JobId, Label, Team, Totals};
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::paging::{Paging, page_of};
use crate::app::query::blank_as_none;
use crate::views::file_detail::Counted;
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
    /// Keep the lines that this flag ran and no counted job did. It takes the place of `flag`.
    #[serde(deserialize_with = "blank_as_none")]
    pub only: Option<Label>,
    /// Keep the files of this component. The list is then flat.
    #[serde(deserialize_with = "blank_as_none")]
    pub component: Option<Label>,
    /// Keep the files of this team. The list is then flat.
    #[serde(deserialize_with = "blank_as_none")]
    pub team: Option<Team>,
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

#[derive(Serialize, ToSchema)]
pub struct FileList {
    /// Of every file that the folder, the filter, the component and the team leave.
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

impl FileList {
    pub fn empty(folder: String) -> Self {
        let (entries, paging) = page_of([], None, PAGE);
        Self { sum: ListedEntry { path: folder, files: 0, totals: Totals::default(), before: None }, entries, paging }
    }
}

impl Browse {
    /// The folder as a listing names it.
    pub fn folder(&self) -> String {
        let is_closed = self.folder.is_empty() || self.folder.ends_with('/');
        if is_closed { self.folder.clone() } else { format!("{}/", self.folder) }
    }

    pub fn order(&self) -> SortOrder {
        self.order.unwrap_or(self.sort.usual_order())
    }

    /// A job takes the place of the flag.
    pub fn part(&self, job: Option<JobId>) -> BuildPart {
        BuildPart {
            flag: self.flag.clone().filter(|_| job.is_none()),
            only: self.only.clone().filter(|_| job.is_none()),
            job,
            component: self.component.clone(),
            team: self.team.clone(),
        }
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
        let (needle, paths) = (self.filter.trim().to_lowercase(), part.path_filter(content, full).await?);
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

impl Lister {
    fn list(&self, page_size: usize) -> FileList {
        let is_narrowed = !self.needle.is_empty() || self.asked.component.is_some() || self.asked.team.is_some();
        let base = self.details.as_ref().map(|details| BaseTotals::new(&details.files, |path| self.keeps(path)));
        let before = |entry: Entry| base.as_ref().map(|base| base.of(entry));
        let mut entries: Vec<_> = if is_narrowed || self.asked.view == View::Flat {
            self.listing
                .files_in(&self.folder)
                .iter()
                .filter(|file| self.keeps(&file.path))
                .map(FileTotals::entry)
                .collect()
        } else {
            self.listing.tree_level(&self.folder)
        };
        let sum = Entry {
            path: &self.folder,
            files: entries.iter().map(|entry| entry.files).sum(),
            totals: entries.iter().map(|entry| entry.totals).sum(),
        };
        if self.asked.hide_covered {
            entries.retain(Entry::has_miss);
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

    /// Whatever the order, what has nothing to count comes last, and ties go by name.
    fn sorted<'a>(&self, entries: Vec<Entry<'a>>, before: impl Fn(Entry) -> Option<Totals>) -> Vec<Entry<'a>> {
        let key = |entry: Entry| self.asked.sort.key(entry, before(entry));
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
