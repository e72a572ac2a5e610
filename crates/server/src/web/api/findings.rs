//! The lines that a build's checks counted against it.

use axum::extract::State;
use coverline_core::judge::FindingList;
use coverline_core::life::Expiry;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::query::blank_as_none;
use crate::views::result;
use crate::web::access::AwaitedBuild;
use crate::web::input::{Json, Query};

const PAGE: usize = 500;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_findings))
}

#[derive(Deserialize, IntoParams)]
struct FindingsQuery {
    /// Only those of this check, such as `min_patch` or `flags.unit.max_lost`.
    #[serde(default, deserialize_with = "blank_as_none")]
    check: Option<String>,
    /// The `next` of the previous page.
    #[serde(default)]
    after: usize,
}

/// List a build's findings, by path and line
#[utoipa::path(get, path = "/api/v2/builds/{build_id}/findings", params(("build_id" = i64, Path), FindingsQuery), responses((status = OK, body = FindingList)))]
async fn list_findings(
    State(app): State<App>,
    build: AwaitedBuild,
    Query(FindingsQuery { check, after }): Query<FindingsQuery>,
) -> Result<Json<FindingList>> {
    let full = &build.item;
    Error::if_expired(&full.build, Expiry::Lines)?;
    if check.as_ref().is_some_and(|name| full.judged_check(name).is_none()) {
        return Err(Error::NotFound("check in this build"));
    }
    let judgement = result::judgement(&app, full).await?;
    let rest = judgement.findings_of(check.as_deref()).get(after..).unwrap_or_default();
    let next = (rest.len() > PAGE).then(|| after + PAGE);
    Ok(Json(FindingList { findings: rest.iter().take(PAGE).cloned().collect(), next }))
}
