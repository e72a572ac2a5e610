//! The page of a build that was imported, and so has only its totals.

use askama::Template;
use coverline_core::import::Service;
use coverline_store::builds::Build;

use super::head::{Head, Tab};
use super::overview::Stats;
use crate::app::App;
use crate::web::access::VisibleBuild;
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "build/imported.html")]
struct ImportedView<'a> {
    head: &'a Head<'a>,
    build: &'a Build,
    service: Service,
    stats: Option<Stats<'a>>,
}

/// `None` if the build was uploaded.
pub fn page(app: &App, granted: &VisibleBuild) -> Option<Page> {
    let build = &granted.item.build;
    let (service, head) = (build.imported_from?, Head::new(app, &granted.item, Tab::Summary));
    let counted = build.summary.as_ref().filter(|_| build.imported_percent.is_none());
    let stats = counted.map(|summary| Stats { summary, difference: None });
    Some(head.page(&granted.viewer, "", &ImportedView { head: &head, build, service, stats }))
}
