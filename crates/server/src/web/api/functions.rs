//! A build's functions.

use std::num::NonZeroUsize;

use axum::extract::State;
use coverline_core::Totals;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::Result;
use crate::app::paging::Paging;
use crate::app::query::blank_as_none;
use crate::views::functions::{FunctionPaging, FunctionRow, FunctionSort, SortOrder};
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_functions))
}

#[derive(Deserialize, IntoParams)]
struct FunctionQuery {
    /// One file. Without it, the whole build.
    #[serde(default, deserialize_with = "blank_as_none")]
    path: Option<String>,
    #[serde(default)]
    #[param(inline)]
    sort: FunctionSort,
    #[serde(default)]
    #[param(inline)]
    order: SortOrder,
    /// From 1.
    #[param(value_type = Option<u32>, minimum = 1)]
    page: Option<NonZeroUsize>,
}

#[derive(Serialize, ToSchema)]
struct FunctionList {
    /// Functions are counted by symbol here.
    totals: Totals,
    functions: Vec<FunctionEntry>,
    #[serde(flatten)]
    paging: Paging,
}

/// One function in the source, with every symbol that the compiler made of it.
#[derive(Serialize, ToSchema)]
struct FunctionEntry {
    path: String,
    /// Demangled, and shortened with `…`.
    name: String,
    line: Option<u32>,
    /// Of all its symbols.
    hits: u64,
    /// It ran in the base, and no longer does.
    lost: bool,
    symbols: Vec<FunctionSymbol>,
}

#[derive(Serialize, ToSchema)]
struct FunctionSymbol {
    /// Demangled, in full.
    name: String,
    /// As reported.
    symbol: String,
    hits: u64,
}

/// List the functions of a build or of one file, least hit first unless sorted otherwise
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/functions", params(("build_id" = i64, Path), FunctionQuery, BuildPart), responses((status = OK, body = FunctionList)))]
async fn list_functions(
    State(app): State<App>,
    build: VisibleBuild,
    Query(query): Query<FunctionQuery>,
    Query(part): Query<BuildPart>,
) -> Result<Json<FunctionList>> {
    let paging = FunctionPaging { sort: query.sort, order: query.order, page: query.page };
    let table =
        app.content(build.item.repo.id).function_table(&build.item, &part, query.path.as_deref(), paging).await?;
    Ok(Json(FunctionList {
        totals: table.totals,
        paging: table.paging,
        functions: table.rows.into_iter().map(FunctionEntry::from).collect(),
    }))
}

impl From<FunctionRow> for FunctionEntry {
    fn from(FunctionRow { path, group, lost }: FunctionRow) -> Self {
        let symbols = group.instances.into_iter();
        Self {
            path,
            name: group.name,
            line: (group.line > 0).then_some(group.line),
            hits: group.hits,
            lost,
            symbols: symbols.map(|of| FunctionSymbol { name: of.name, symbol: of.symbol, hits: of.hits }).collect(),
        }
    }
}
