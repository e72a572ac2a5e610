//! A build's files as a folder tree or a flat list.

use askama::Template;
use axum::extract::State;
use coverline_core::life::Expiry;
use coverline_core::listing::{Entry, SortOrder};
use coverline_core::{BuildId, JobId, Label, Team};
use coverline_html::files::{self, FileRow};
use coverline_html::sorting::Sorting;
use coverline_store::builds::FullBuild;

use super::head::{Head, Tab};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::browse::{self, Browse, FileList, ListedEntry, Sort, View};
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

#[derive(Template)]
#[template(source = "{{ head|safe }}{{ browser|safe }}", ext = "html")]
struct FilesView<'a> {
    head: &'a Head<'a>,
    browser: Browser<'a>,
}

pub async fn page(State(app): State<App>, build: VisibleBuild, Query(asked): Query<Browse>) -> Result<Page> {
    let (full, id) = (&build.item, build.item.build.id);
    Error::if_expired(&full.build, Expiry::Lines)?;
    let list = match asked.of_build(&app, full, browse::PAGE).await {
        // A file that no report mentions links to its folders, which may have no measured file.
        Err(Error::NotFound(_)) if asked.part(None).is_whole() => FileList::empty(asked.folder()),
        list => list?,
    };
    let flags = full.build.summary.iter().flat_map(|summary| summary.flags.keys()).map(Label::as_str).collect();
    let uncounted = full.figures.iter().flat_map(|figures| &figures.uncounted_parts);
    let uncounted_flags = uncounted.filter_map(|part| part.flag.as_ref()).collect();
    let table = FileTable { build: id, here: links::build_page(id, "files"), job: None, asked: &asked, list: &list };
    let head = Head::new(&app, full, Tab::Files).narrowed_to(asked.part(None));
    Ok(head.page(
        &build.viewer,
        "Files",
        &FilesView { head: &head, browser: Browser { flags, uncounted_flags, ..Browser::new(full, table) } },
    ))
}

/// The table with its controls.
#[derive(Template)]
#[template(path = "build/browser.html")]
pub struct Browser<'a> {
    table: FileTable<'a>,
    flags: Vec<&'a str>,
    uncounted_flags: Vec<&'a Label>,
    components: Vec<&'a str>,
    teams: Vec<&'a str>,
}

impl<'a> Browser<'a> {
    pub fn new(full: &'a FullBuild, table: FileTable<'a>) -> Self {
        let components = full.status.settings.components.keys().map(Label::as_str).collect();
        let teams = full.build.summary.iter().flat_map(|summary| summary.teams.keys()).map(Team::as_str).collect();
        Self { table, flags: Vec::new(), uncounted_flags: Vec::new(), components, teams }
    }

    /// Each folder from the root down, by name and address.
    fn trail(&self) -> Vec<(&str, Link)> {
        let folder = &self.table.list.sum.path;
        let steps = folder.split_inclusive('/').scan(0, |end, name| {
            *end += name.len();
            Some((name.trim_end_matches('/'), self.table.folder_link(&folder[..*end])))
        });
        std::iter::once(("All files", self.table.folder_link(""))).chain(steps).collect()
    }

    /// The choices that the form has no control for.
    fn hidden_fields(&self) -> Vec<(String, String)> {
        let Browse { folder, sort, order, .. } = self.table.asked.clone();
        url::form_urlencoded::parse(query(&Browse { folder, sort, order, ..Browse::default() }).as_bytes())
            .into_owned()
            .collect()
    }

    fn choosers(&self) -> Vec<Chooser<'_>> {
        let Browse { flag, component, team, .. } = self.table.asked;
        let all = [
            ("flag", &self.flags, flag.as_ref().map(Label::as_str)),
            ("component", &self.components, component.as_ref().map(Label::as_str)),
            ("team", &self.teams, team.as_ref().map(Team::as_str)),
        ];
        let offered = all.into_iter().filter(|(_, names, _)| !names.is_empty());
        let choosers = offered.map(|(field, names, chosen)| Chooser {
            field,
            options: names.iter().map(|&name| (name, Some(name) == chosen)).collect(),
        });
        choosers.collect()
    }

    /// Each flag that does not count, and whether the list is of the lines that only it reaches.
    fn only_choices(&self) -> Vec<(&Label, bool)> {
        self.uncounted_flags.iter().map(|&flag| (flag, Some(flag) == self.table.asked.only.as_ref())).collect()
    }

    fn is_flat(&self) -> bool {
        self.table.asked.view == View::Flat
    }

    fn pager(&self) -> Pager {
        Pager::numbered(self.table.link(self.table.asked.clone()), self.table.list.paging)
    }
}

struct Chooser<'a> {
    field: &'static str,
    options: Vec<(&'a str, bool)>,
}

#[derive(Template)]
#[template(path = "build/files.html")]
pub struct FileTable<'a> {
    pub build: BuildId,
    /// The page that lists these files, without a query.
    pub here: Link,
    /// If the files are one job's.
    pub job: Option<JobId>,
    pub asked: &'a Browse,
    pub list: &'a FileList,
}

impl FileTable<'_> {
    /// To the first page.
    fn link(&self, asked: Browse) -> Link {
        match query(&Browse { page: None, ..asked }) {
            query if query.is_empty() => self.here.clone(),
            query => Link::to(format!("{}?{query}", self.here)),
        }
    }

    fn folder_link(&self, folder: &str) -> Link {
        self.link(Browse { folder: folder.to_owned(), ..self.asked.clone() })
    }

    fn entry_link(&self, entry: &Entry) -> Link {
        match entry.is_folder() {
            true => self.folder_link(entry.path),
            false => self.asked.part(self.job).keep(links::source(self.build, entry.path)),
        }
    }

    /// A column's heading sorts by it, and then reverses the order.
    fn sort_link(&self, sort: Sort) -> Link {
        let reversed = if self.asked.order() == SortOrder::Asc { SortOrder::Desc } else { SortOrder::Asc };
        self.link(Browse { sort, order: (sort == self.asked.sort).then_some(reversed), ..self.asked.clone() })
    }

    fn table(&self) -> files::FileTable<'_> {
        let sort_link = |sort: Sort| String::from(self.sort_link(sort));
        let sorting = Sorting { by: self.asked.sort, order: self.asked.order(), link: Some(&sort_link) };
        let rows = self.list.entries.iter().map(row);
        files::FileTable::new(row(&self.list.sum), rows, &sorting, |entry| self.entry_link(entry).into())
    }
}

fn row(listed: &ListedEntry) -> FileRow<'_> {
    FileRow { entry: Entry { path: &listed.path, files: listed.files, totals: listed.totals }, before: listed.before }
}

fn query(asked: &Browse) -> String {
    serde_urlencoded::to_string(asked).unwrap_or_default()
}
