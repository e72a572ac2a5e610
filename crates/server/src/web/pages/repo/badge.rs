//! Choosing a badge, and the markup that shows it in a README.

use std::collections::HashMap;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_core::BranchName;
use coverline_store::repos::{Repo, Visibility};
use shields::BadgeStyle;

use super::choices::{Select, flag_and_component};
use super::{Tab, framed};
use crate::accounts::Access;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::views::insights::OnBranch;
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::badge::{self, Options};
use crate::web::input::Query;
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "repo/badge.html")]
struct BadgeView<'a> {
    repo: &'a Repo,
    controls: [Select; 5],
    label: &'a str,
    thresholds: &'a str,
    /// Why the choices make no badge.
    problem: Option<String>,
    image: String,
    snippets: [(&'static str, String); 5],
    manages: bool,
}

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(typed): Query<HashMap<String, String>>,
    options: Result<Query<Options>>,
) -> Result<Page> {
    let (repo, typed) = (&granted.item, |key: &str| typed.get(key).map_or("", String::as_str));
    let problem = options.as_ref().err().map(ToString::to_string);
    let (flag, component) = flag_and_component(typed("scope"));
    let options = Options { flag, component, ..options.map(|options| options.0).unwrap_or_default() };
    let branch = BranchName::parse(typed("branch"));
    let latest = OnBranch::new(&app, repo, branch.clone()).latest().await?;
    let image = badge::address(&app, repo, options).await?;
    let target = links::repo(repo).with_some("branch", branch.as_ref());
    let view = BadgeView {
        repo,
        controls: [
            Select::branch(&app, repo, branch.as_ref()).await?.or("The default branch"),
            Select::scope(latest.as_ref().and_then(|latest| latest.build.summary.as_ref()), typed("scope")),
            Select::metric(typed("metric")),
            Select::new(
                "style",
                "Style",
                BadgeStyle::ALL.map(|style| (style.as_str(), style.as_str())),
                typed("style"),
            ),
            Select::new("precision", "Decimal places", (0..=2).zip(0..), typed("precision")),
        ],
        label: typed("label"),
        thresholds: typed("thresholds"),
        problem,
        snippets: snippets(&format!("{}{image}", app.public_url), &format!("{}{target}", app.public_url)),
        image,
        manages: granted.access == Access::Manage,
    };
    Ok(framed(&granted, Tab::Badge, "Badge", &view))
}

/// Both addresses are percent-encoded, so `&` is all that any of these languages could misread.
fn snippets(image: &str, target: &str) -> [(&'static str, String); 5] {
    [
        ("Markdown", format!("[![Coverage]({image})]({target})")),
        ("HTML", format!(r#"<a href="{target}"><img src="{}" alt="Coverage"></a>"#, image.replace('&', "&amp;"))),
        ("reStructuredText", format!(".. image:: {image}\n   :target: {target}\n   :alt: Coverage")),
        ("AsciiDoc", format!(r#"image:{image}[Coverage,link="{target}"]"#)),
        ("Address", image.to_owned()),
    ]
}

pub async fn replace_token(State(app): State<App>, granted: ManagedRepo) -> Result<Redirect> {
    manage::rotate_badge_token(&app, granted.item.id, granted.viewer.name()).await?;
    Ok(Redirect::to(&links::repo_page(&granted.item, "badge").to_string()))
}
