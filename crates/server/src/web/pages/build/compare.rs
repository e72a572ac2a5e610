//! Any two builds, commits or branches side by side.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use coverline_core::BranchName;
use coverline_store::builds::Build;
use serde::Deserialize;

use super::changes;
use super::overview::{Reasons, Stats};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::build_names;
use crate::views::changes::{Pair, Selection};
use crate::web::access::VisibleRepo;
use crate::web::input::Query;
use crate::web::pages::repo::{Tab, framed};
use crate::web::pages::{Page, show};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Names {
    base: String,
    head: String,
}

#[derive(Template)]
#[template(path = "build/compare.html")]
struct CompareView<'a> {
    action: Link,
    names: &'a Names,
    problem: Option<String>,
    /// The field that names no build.
    unknown_side: Option<&'static str>,
    outcome: String,
}

#[derive(Template)]
#[template(path = "build/compared.html")]
struct Compared<'a> {
    sides: [(&'static str, &'a Build); 2],
    swapped: Link,
    stats: Stats<'a>,
    reasons: Reasons<'a>,
    listed: &'a str,
}

pub async fn page(
    State(app): State<App>,
    repo: VisibleRepo,
    Query(mut names): Query<Names>,
    Query(selection): Query<Selection>,
) -> Result<(StatusCode, Page)> {
    let is_asked = !names.base.trim().is_empty() && !names.head.trim().is_empty();
    if names.base.trim().is_empty() {
        names.base = repo.item.default_branch.as_ref().map(BranchName::to_string).unwrap_or_default();
    }
    let compared = if is_asked { compare(&app, &repo, &names, selection).await } else { Ok(String::new()) };
    let unknown_side = match &compared {
        Err(Error::Invalid(_)) if build_names::find(&app, &repo.item, &names.base).await.is_err() => Some("base"),
        Err(Error::Invalid(_)) => Some("head"),
        _ => None,
    };
    // The form stays, so that a mistake can be mended in place.
    let (status, outcome, problem) = match compared {
        Ok(outcome) => (StatusCode::OK, outcome, None),
        Err(error @ (Error::Invalid(_) | Error::Conflict(_) | Error::Limit(_))) => {
            (error.status(), String::new(), Some(error.to_string()))
        }
        Err(error) => return Err(error),
    };
    let view =
        CompareView { action: links::repo_page(&repo.item, "compare"), names: &names, problem, unknown_side, outcome };
    Ok((status, framed(&repo, Tab::Other, "Compare", &view)))
}

async fn compare(app: &App, repo: &VisibleRepo, names: &Names, selection: Selection) -> Result<String> {
    let pair = Pair::named(app, &repo.item, &names.base, &names.head).await?;
    let changes = pair.changes(app, &repo.viewer).await?;
    let link = |base: &str, head: &str| links::repo_page(&repo.item, "compare").with("base", base).with("head", head);
    let here = link(&names.base, &names.head);
    let inputs = (here.to_string(), pair.version(), &selection);
    let listed = app.content(repo.item.id).derived(inputs, changes::render(&changes, &selection, here)).await?;
    let view = Compared {
        sides: [("Base", &pair.base.build), ("Head", &pair.head.build)],
        swapped: link(&names.head, &names.base),
        stats: Stats { summary: &changes.summary, difference: Some(&changes.difference) },
        reasons: Reasons { summary: &changes.summary, difference: &changes.difference },
        listed: &listed,
    };
    Ok(view.render()?)
}
