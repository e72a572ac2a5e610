//! Choosing a badge, and the markup that shows it in a README.

use std::collections::HashMap;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;
use coverline_store::repos::{Repo, Visibility};
use shields::BadgeStyle;

use super::choices::Choices;
use super::frame::{Tab, framed_with};
use super::select::Select;
use crate::accounts::Access;
use crate::app::error::Result;
use crate::app::{App, links};
use crate::manage;
use crate::views::insights::OnBranch;
use crate::web::access::{ManagedRepo, VisibleRepo};
use crate::web::badge::{self, Options, Thresholds};
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::forms::Confirmed;

#[derive(Template)]
#[template(path = "repo/badge.html")]
struct BadgeView<'a> {
    repo: &'a Repo,
    choices: &'a Choices,
    controls: [Select; 5],
    label: &'a str,
    thresholds: &'a str,
    /// Why the thresholds were left out of the badge.
    problem: Option<&'static str>,
    image: String,
    snippets: [(&'static str, String); 5],
    manages: bool,
}

pub async fn show(
    State(app): State<App>,
    granted: VisibleRepo,
    Query(choices): Query<Choices>,
    Query(fields): Query<HashMap<String, String>>,
) -> Result<Page> {
    let (repo, typed) = (&granted.item, |key: &str| fields.get(key).map_or("", String::as_str));
    let problem = typed("thresholds").parse::<Thresholds>().err().filter(|_| !typed("thresholds").trim().is_empty());
    // A mistake costs only its own field.
    let read = |fields: &[(&String, &String)]| {
        serde_urlencoded::from_str::<Options>(&serde_urlencoded::to_string(fields).ok()?).ok()
    };
    let valid: Vec<_> = fields.iter().filter(|&field| read(&[field]).is_some()).collect();
    let options = Options {
        flag: choices.flag(),
        component: choices.component(),
        team: choices.team(),
        ..read(&valid).unwrap_or_default()
    };
    let on_branch = OnBranch::new(&app, repo, choices.branch.clone());
    let latest = on_branch.latest().await?;
    let image = badge::address(&app, repo, options).await?;
    let target = links::repo(repo).with_some("branch", choices.branch.as_ref());
    let view = BadgeView {
        repo,
        choices: &choices,
        controls: [
            Select::branch(&app, repo, &choices, choices.branch.as_ref()).await?.or("The default branch"),
            Select::scope(
                &on_branch.recent_flags().await?,
                latest.as_ref().and_then(|latest| latest.build.summary.as_ref()),
                typed("scope"),
            ),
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
    Ok(framed_with(&granted, &choices, Tab::Badge, "Badge", &view))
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

pub async fn replace_token(State(app): State<App>, granted: ManagedRepo, _: Confirmed) -> Result<Redirect> {
    manage::rotate_badge_token(&app, granted.item.id, granted.viewer.name()).await?;
    Ok(Redirect::to(&links::repo_page(&granted.item, "badge").to_string()))
}
