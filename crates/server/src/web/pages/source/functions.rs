//! The function table of a file, or of a whole build.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_html::functions::{self as drawn, Column};
use coverline_html::sorting::Sorting;
use coverline_store::builds::FullBuild;
use serde::Deserialize;

use super::chosen_base::BaseQuery;
use super::{Head, Tab};
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::Link;
use crate::views::functions::{FunctionPaging, FunctionSort, FunctionTable, SortOrder};
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, build};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Names {
    #[default]
    Demangled,
    Raw,
}

#[derive(Deserialize)]
pub struct FunctionsQuery {
    #[serde(default)]
    filename: String,
    #[serde(default)]
    sort: FunctionSort,
    #[serde(default)]
    order: SortOrder,
    #[serde(default)]
    names: Names,
    page: Option<NonZeroUsize>,
}

#[derive(Template)]
#[template(path = "source/functions.html")]
struct FunctionsView<'a> {
    full: &'a FullBuild,
    /// For the table of a whole build.
    build_head: Option<build::Head<'a>>,
    head: Head<'a>,
    table: FunctionTable,
    paging: FunctionPaging,
    names: Names,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<FunctionsQuery>,
    Query(part): Query<BuildPart>,
    Query(base): Query<BaseQuery>,
) -> Result<Page> {
    let (full, path) = (&build.item, query.filename.as_str());
    let paging = FunctionPaging { sort: query.sort, order: query.order, page: query.page };
    let file = Some(path).filter(|path| !path.is_empty());
    let pair = if file.is_some() { base.pair(&app, &build, &part).await? } else { None };
    let table = match &pair {
        Some(pair) => pair.changes(&app, &build.viewer).await?.functions(path, paging).await?,
        None => app.content(full.repo.id).function_table(full, &part, file, paging).await?,
    };
    let chosen_base = pair.as_ref().map(|pair| &pair.base.build);
    let head = Head { full, part: &part, chosen_base, path, totals: table.totals, before: None, tab: Tab::Functions };
    let build_head =
        file.is_none().then(|| build::Head::new(&app, full, build::Tab::Functions).narrowed_to(part.clone()));
    let view = FunctionsView { full, build_head, head, table, paging, names: query.names };
    let title = file.map_or("Functions".to_owned(), |path| format!("Functions of {path}"));
    Ok(Page::new(&build.viewer, title, &view).in_build(full))
}

impl Names {
    fn sort(self) -> FunctionSort {
        match self {
            Self::Demangled => FunctionSort::Name,
            Self::Raw => FunctionSort::Symbol,
        }
    }
}

impl FunctionsView<'_> {
    fn link(&self, sort: FunctionSort, order: SortOrder, names: Names) -> Link {
        self.head
            .functions_link(self.head.path)
            .with("sort", sort.as_str())
            .with_some("order", (order == SortOrder::Desc).then_some("desc"))
            .with_some("names", (names == Names::Raw).then_some("raw"))
    }

    /// A column's heading sorts by it, and then reverses the order.
    fn sort_link(&self, sort: FunctionSort) -> Link {
        let reverses = (self.paging.sort, self.paging.order) == (sort, SortOrder::Asc);
        self.link(sort, if reverses { SortOrder::Desc } else { SortOrder::Asc }, self.names)
    }

    fn names_link(&self, names: Names) -> Link {
        let sort = if self.paging.sort == self.names.sort() { names.sort() } else { self.paging.sort };
        self.link(sort, self.paging.order, names)
    }

    fn pager(&self) -> Pager {
        Pager::numbered(self.link(self.paging.sort, self.paging.order, self.names), self.table.paging)
    }

    fn summary(&self) -> String {
        drawn::summary(self.table.paging.total, self.table.totals.functions)
    }

    fn drawn(&self) -> drawn::FunctionTable<'_> {
        let rows = self.table.rows.iter().map(|row| drawn::FunctionRow {
            group: &row.group,
            lost: row.lost,
            source: self.head.source_link(&row.path).into(),
            file: self.head.path.is_empty().then(|| (row.path.as_str(), self.head.functions_link(&row.path).into())),
        });
        let sort_link = |column: Column| {
            String::from(self.sort_link(match column {
                Column::Name => self.names.sort(),
                Column::Place => FunctionSort::Line,
                Column::Hits => FunctionSort::Hits,
            }))
        };
        let by = match self.paging.sort {
            FunctionSort::Name | FunctionSort::Symbol => Column::Name,
            FunctionSort::Line => Column::Place,
            FunctionSort::Hits => Column::Hits,
        };
        let names = if self.names == Names::Raw { drawn::Names::Raw } else { drawn::Names::Demangled };
        drawn::FunctionTable::new(
            rows.collect(),
            names,
            &Sorting { by, order: self.paging.order, link: Some(&sort_link) },
        )
    }
}
