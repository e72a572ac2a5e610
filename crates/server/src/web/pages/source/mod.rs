//! The pages of one file: its source, one of its lines, and its functions.

mod file;
mod functions;
mod line;
mod rows;

use askama::Template;
use axum::Router;
use axum::routing::get;
use coverline_core::percent::Points;
use coverline_core::{Count, Totals, path};
use coverline_store::builds::FullBuild;

use super::show;
use crate::app::App;
use crate::app::links::{self, Link};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/builds/{build_id}/source", get(file::page))
        .route("/builds/{build_id}/line", get(line::page))
        .route("/builds/{build_id}/functions", get(functions::page))
        .route("/-/grammars", get(async || two_face::acknowledgement::listing().to_md()))
}

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Source,
    Functions,
}

/// A file's name, build, totals and tabs. With an empty path it is only the whole build's totals.
#[derive(Template)]
#[template(path = "source/head.html")]
struct Head<'a> {
    full: &'a FullBuild,
    path: &'a str,
    totals: Totals,
    /// The file's totals in the base, if they were different.
    before: Option<Totals>,
    tab: Tab,
}

impl Head<'_> {
    /// Each folder on the way to the file, with its page.
    fn folders(&self) -> Vec<(&str, Link)> {
        let folder = |(slash, _)| (path::file_name(&self.path[..slash]), folder_link(self.full, &self.path[..=slash]));
        self.path.match_indices('/').map(folder).collect()
    }

    /// A pull request's file has the history of the branch that it goes into.
    fn history_link(&self) -> Link {
        let build = &self.full.build;
        let branch = if build.pull_request.is_some() { &build.target } else { &build.branch };
        let other = branch.as_ref().filter(|_| *branch != self.full.repo.default_branch);
        links::repo_page(&self.full.repo, "history").with("filename", self.path).with_some("branch", other)
    }

    fn counts(&self) -> Vec<(&'static str, Count, Option<Points>)> {
        let each = |totals: Totals| [totals.lines, totals.functions, totals.branches];
        let counts = each(self.totals).into_iter().zip(each(self.before.unwrap_or_default()));
        let named = ["Lines", "Functions", "Branches"].into_iter().zip(counts);
        named
            .map(|(name, (now, before))| (name, now, Points::change(before, now).filter(|moved| !moved.is_zero())))
            .collect()
    }
}

/// `folder` ends with a slash, or is empty for the root.
fn folder_link(full: &FullBuild, folder: &str) -> Link {
    links::build_page(full.build.id, "files").with("folder", folder)
}

fn functions_link(full: &FullBuild, path: &str) -> Link {
    links::build_page(full.build.id, "functions").with("filename", path)
}
