//! The pages of one file: its source, one of its lines, and its functions.

mod chosen_base;
mod file;
mod functions;
mod line;

use askama::Template;
use axum::Router;
use axum::routing::get;
use coverline_core::Totals;
use coverline_html::figures::{PathHeading, TotalsRow};
use coverline_html::source::{Highlighted, SourceFile};
use coverline_store::builds::{Build, FullBuild};

use super::show;
use crate::app::App;
use crate::app::links::{self, Link};
use crate::views::measured_file::MeasuredFile;
use crate::views::part::BuildPart;

const GRAMMARS: &str = "/-/grammars";

pub fn routes() -> Router<App> {
    Router::new()
        .route("/builds/{build_id}/source", get(file::page))
        .route("/builds/{build_id}/line", get(line::page))
        .route("/builds/{build_id}/functions", get(functions::page))
        .route(GRAMMARS, get(async || two_face::acknowledgement::listing().to_md()))
}

fn source_file<'a>(path: &'a str, file: &'a MeasuredFile, highlighted: &'a Highlighted) -> SourceFile<'a> {
    let (text, change) = (file.text.as_deref(), file.change.as_ref());
    SourceFile { path, coverage: &file.coverage, text, highlighted, change, marks: &file.marks }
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
    part: &'a BuildPart,
    chosen_base: Option<&'a Build>,
    path: &'a str,
    totals: Totals,
    /// The file's totals in the base, if they were different.
    before: Option<Totals>,
    tab: Tab,
}

impl Head<'_> {
    fn heading(&self) -> PathHeading<'_> {
        PathHeading::new(self.path, |folder| self.part.files_link(self.full, folder).into())
    }

    /// A pull request's file has the history of the branch that it goes into.
    fn history_link(&self) -> Link {
        let build = &self.full.build;
        let branch = if build.pull_request.is_some() { &build.target } else { &build.branch };
        let other = branch.as_ref().filter(|_| *branch != self.full.repo.default_branch);
        self.part
            .keep(links::repo_page(&self.full.repo, "history").with("filename", self.path).with_some("branch", other))
    }

    fn source_link(&self, path: &str) -> Link {
        chosen_base::keep(self.chosen_base, self.part.keep(links::source(self.full.build.id, path)))
    }

    /// Of all the files if the path is empty.
    fn functions_link(&self, path: &str) -> Link {
        let link = self.part.keep(links::build_page(self.full.build.id, "functions").with("filename", path));
        chosen_base::keep(self.chosen_base.filter(|_| !path.is_empty()), link)
    }

    /// This page for the whole build.
    fn whole_link(&self) -> Link {
        let page = if self.tab == Tab::Source { "source" } else { "functions" };
        links::build_page(self.full.build.id, page).with("filename", self.path)
    }

    fn totals_row(&self) -> TotalsRow {
        TotalsRow::new(self.totals, self.before)
    }
}
