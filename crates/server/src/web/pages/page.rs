//! A page's content inside the layout that all share.

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use coverline_store::builds::FullBuild;
use coverline_store::repos::Repo;

use super::{assets, show};
use crate::accounts::Viewer;
use crate::app::error::Error;
use crate::app::links::{self, Link};

pub const SIGN_IN: &str = "/-/login";

/// The content's template holds only what goes inside `<main>`, from its `<h1>` on.
#[derive(Template)]
#[template(path = "layout.html")]
pub struct Page {
    title: String,
    /// Who is signed in.
    account: Option<String>,
    sign_in: Link,
    crumbs: Vec<Crumb>,
    /// Whether the page shows work in progress, and so loads itself again.
    refreshes: bool,
    content: askama::Result<String>,
}

struct Crumb {
    label: String,
    href: String,
}

impl Page {
    pub fn new(viewer: &Viewer, title: impl Into<String>, content: &impl Template) -> Self {
        let account = matches!(viewer, Viewer::Person(_) | Viewer::Administrator).then(|| viewer.name().to_owned());
        Self {
            title: title.into(),
            account,
            sign_in: Link::to(SIGN_IN),
            crumbs: Vec::new(),
            refreshes: false,
            content: content.render(),
        }
    }

    /// Adds a step to the way from the home page to this one.
    pub fn crumb(mut self, label: impl Into<String>, href: impl Into<String>) -> Self {
        self.crumbs.push(Crumb { label: label.into(), href: href.into() });
        self
    }

    pub fn in_repo(mut self, repo: &Repo) -> Self {
        if self.title != repo.path {
            self.title = format!("{} · {}", self.title, repo.path);
        }
        self.crumb(&repo.path, links::repo(repo))
    }

    pub fn in_build(self, full: &FullBuild) -> Self {
        self.in_repo(&full.repo).crumb(show::build_name(&full.build), links::build(full.build.id))
    }

    pub fn signing_in_at(self, sign_in: Link) -> Self {
        Self { sign_in, ..self }
    }

    pub fn refreshing(self) -> Self {
        Self { refreshes: true, ..self }
    }
}

impl From<askama::Error> for Error {
    fn from(error: askama::Error) -> Self {
        Self::Other(error.into())
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let size = match self.content {
            Ok(ref content) => content.len() + Self::SIZE_HINT * 2,
            Err(error) => return Error::from(error).into_response(),
        };
        let mut html = String::with_capacity(size);
        self.render_into(&mut html).map(|()| Html(html)).map_err(Error::from).into_response()
    }
}
