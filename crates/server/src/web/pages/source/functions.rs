//! The function table of a file, or of a whole build.

use std::num::NonZeroUsize;

use askama::Template;
use axum::extract::State;
use coverline_core::Count;
use coverline_core::explain::plural;
use coverline_formats::symbols::FunctionGroup;
use coverline_store::builds::FullBuild;
use serde::Deserialize;

use super::{Head, Tab};
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::Link;
use crate::views::functions::{FunctionPaging, FunctionRow, FunctionSort, FunctionTable, SortOrder};
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::pager::Pager;
use crate::web::pages::{Page, build};

const MAX_LISTED_SYMBOLS: usize = 100;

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
) -> Result<Page> {
    let (full, path) = (&build.item, query.filename.as_str());
    let paging = FunctionPaging { sort: query.sort, order: query.order, page: query.page };
    let file = Some(path).filter(|path| !path.is_empty());
    let table = app.content(full.repo.id).function_table(full, &part, file, paging).await?;
    let head = Head { full, part: &part, path, totals: table.totals, before: None, tab: Tab::Functions };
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

    fn sorted(&self, sort: FunctionSort) -> Option<&'static str> {
        let word = if self.paging.order == SortOrder::Asc { "ascending" } else { "descending" };
        (self.paging.sort == sort).then_some(word)
    }

    fn names_link(&self, names: Names) -> Link {
        let sort = if self.paging.sort == self.names.sort() { names.sort() } else { self.paging.sort };
        self.link(sort, self.paging.order, names)
    }

    fn pager(&self) -> Pager {
        Pager::numbered(self.link(self.paging.sort, self.paging.order, self.names), self.table.paging)
    }

    fn line_link(&self, row: &FunctionRow) -> String {
        let source = self.head.source_link(&row.path);
        if row.group.line > 0 { format!("{source}#L{}", row.group.line) } else { source.into() }
    }

    fn name<'a>(&self, group: &'a FunctionGroup) -> &'a str {
        group.instances.first().filter(|_| self.names == Names::Raw).map_or(&group.name, |first| &first.symbol)
    }

    /// The label of what the entry's name leaves out, if it leaves out anything.
    fn more(&self, group: &FunctionGroup) -> Option<String> {
        match &group.instances[..] {
            [only] => (self.names == Names::Demangled && only.name != group.name).then(|| "Full name".to_owned()),
            all => {
                let Count { covered, total } = Count::of(all.iter().map(|instance| instance.hits));
                Some(format!("{covered} of {total} symbols hit"))
            }
        }
    }
}
