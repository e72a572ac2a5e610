//! Everything that differs from the base, a section and a page at a time.

use askama::Template;
use axum::extract::State;
use coverline_core::gates::Check;
use coverline_core::life::Expiry;

use super::head::{Head, Tab};
use super::sections::{self, Excerpts, Table};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::views::changes::{Changes, Extent, Selection, Show};
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;
use crate::web::input::Query;
use crate::web::pages::Page;
use crate::web::pages::pager::Pager;

#[derive(Template)]
#[template(path = "build/changes.html")]
struct ChangesView<'a> {
    head: &'a Head<'a>,
    /// `None` with no base.
    listed: Option<&'a str>,
}

pub async fn page(
    State(app): State<App>,
    build: VisibleBuild,
    Query(selection): Query<Selection>,
    Query(part): Query<BuildPart>,
) -> Result<Page> {
    let (full, id) = (&build.item, build.item.build.id);
    Error::if_expired(&full.build, Expiry::Lines)?;
    let listed = match Changes::of_build(&app, full).await? {
        Some(changes) => {
            let changes = changes.narrowed_to(selection.check.as_deref()).await?;
            let here = part.keep(links::build_page(id, "changes"));
            let inputs = (here.to_string(), full.build.computed_at, &selection);
            Some(app.content(full.repo.id).derived(inputs, render(&changes, &selection, here)).await?)
        }
        None => None,
    };
    let head = Head::new(&app, full, Tab::Changes).narrowed_to(part);
    Ok(head.page(&build.viewer, "Changes", &ChangesView { head: &head, listed: listed.as_deref().map(String::as_str) }))
}

struct Choice {
    label: &'static str,
    href: Link,
    count: Option<u64>,
    is_current: bool,
}

#[derive(Template)]
#[template(path = "build/listed_changes.html")]
struct Listed<'a> {
    /// The check whose lines alone are shown, and the way to all of them.
    check: Option<(&'a Check, Link)>,
    choices: Vec<Choice>,
    table: Table<'a>,
    excerpts: Excerpts<'a>,
    pager: Pager,
}

/// The markup and its size. `here` is the address of the page that will hold it.
pub async fn render(changes: &Changes<'_>, selection: &Selection, here: Link) -> Result<(String, usize)> {
    let section = changes.section(selection.show, Extent::page(selection.page).highlighted()).await?;
    let link = |show| here.clone().with("show", sections::wording(show).key);
    let choice = |show, count| Choice {
        label: sections::wording(show).tab,
        href: link(show),
        count,
        is_current: show == selection.show,
    };
    let findings = sections::findings(changes).map(|(show, count)| choice(show, Some(count)));
    let html = Listed {
        check: changes.check.as_ref().map(|check| (check, here.clone())),
        choices: std::iter::once(choice(Show::All, None)).chain(findings).collect(),
        table: Table::new(changes, &section, None),
        excerpts: Excerpts { changes, section: &section },
        pager: Pager::numbered(link(selection.show).with_some("check", changes.check_name()), section.paging),
    }
    .render()?;
    let bytes = html.capacity();
    Ok((html, bytes))
}
