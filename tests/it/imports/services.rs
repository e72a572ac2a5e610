//! Stand-ins for the two services' lists. Coveralls' follows its maintainers' answers in its public issue tracker, and
//! Codecov's the serializers and the pagination of its API.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::{Call, Loopback, sha};

pub const TOKEN: &str = "the-other-services-token";

/// On `main`, on the given day of January 2024. It has 20 lines, and as many are covered as the day's number.
pub fn coveralls_build(day: u32) -> Value {
    json!({
        "created_at": format!("2024-01-{day:02}T12:00:00Z"), "url": null, "branch": "main", "repo_name": "acme/shop",
        "commit_sha": sha(&format!("day{day}")), "commit_message": format!("Day {day}"),
        "committer_name": "Demo", "committer_email": "demo@example.com", "coverage_change": 5.0,
        "covered_percent": f64::from(day) * 5.0, "covered_lines": day, "missed_lines": 20 - day, "relevant_lines": 20,
        "covered_branches": 0, "missed_branches": 0, "relevant_branches": 0,
    })
}

/// The same commit, but one more of its lines has an untaken branch.
pub fn codecov_commit(day: u32) -> Value {
    json!({
        "commitid": sha(&format!("day{day}")), "message": format!("Day {day}"), "ci_passed": true, "branch": "main",
        "timestamp": format!("2024-01-{day:02}T12:00:00.123456Z"), "state": "complete", "parent": null,
        "author": {"service": "github", "username": "demo", "name": null},
        "totals": {
            "files": 3, "lines": 20, "hits": day, "misses": 19 - day, "partials": 1, "coverage": f64::from(day) * 5.0,
            "branches": 4, "methods": 0, "sessions": 1, "complexity": 0.0, "diff": 0,
        },
    })
}

pub fn changed(mut entry: Value, fields: &Value) -> Value {
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

/// The page's number, the number of pages, the number of entries, and the page's entries.
fn page_of(call: &Call, entries: &[Value], size: usize) -> (usize, usize, usize, Vec<Value>) {
    let is_asked_for = |entry: &&Value| call.param("branch").is_none_or(|branch| entry["branch"] == branch);
    let entries: Vec<_> = entries.iter().filter(is_asked_for).cloned().collect();
    let page: usize = call.param("page").map_or(1, |page| page.parse().unwrap());
    (page, entries.len().div_ceil(size), entries.len(), entries.chunks(size).nth(page - 1).unwrap_or_default().to_vec())
}

/// For a private repository. `builds` are newest first, and the call at `broken_call` gets a 502.
pub async fn coveralls(builds: Vec<Value>, broken_call: Option<usize>) -> Loopback {
    let answer = move |call: &Call, earlier| -> Response {
        if Some(earlier) == broken_call {
            return StatusCode::BAD_GATEWAY.into_response();
        }
        if call.uri.path() != "/github/acme/shop.json" || call.param("repo_token").as_deref() != Some(TOKEN) {
            return (StatusCode::FORBIDDEN, "Access denied").into_response();
        }
        let (page, pages, total, builds) = page_of(call, &builds, 10);
        Json(json!({"page": page, "pages": pages, "total": total, "builds": builds})).into_response()
    };
    Loopback::start(move |call, earlier| Some(answer(call, earlier))).await
}

/// For a private repository, with pages of two. Behind a proxy, `next` can name `another_origin`.
pub async fn codecov(commits: Vec<Value>, another_origin: String) -> Loopback {
    let answer = move |call: &Call| -> Response {
        let is_listed = call.uri.path() == "/api/v2/github/acme/repos/shop/commits/";
        if !is_listed || call.header("authorization") != format!("Bearer {TOKEN}") {
            return (StatusCode::NOT_FOUND, Json(json!({"detail": "Not found."}))).into_response();
        }
        let (page, pages, count, results) = page_of(call, &commits, 2);
        let next = (page < pages).then(|| format!("{another_origin}{}?page={}", call.uri.path(), page + 1));
        Json(json!({"count": count, "total_pages": pages, "next": next, "previous": null, "results": results}))
            .into_response()
    };
    Loopback::start(move |call, _| Some(answer(call))).await
}
