//! The addresses of pages, with users' text encoded.

use std::fmt::{self, Display, Write};

use coverline_store::owners::Owner;
use coverline_store::repos::Repo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Slashes stay, so that paths in addresses can be read.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// An address on this server, to which a query can be added.
#[derive(Clone, Debug)]
pub struct Link(String);

impl Link {
    /// `path` is taken as it is.
    pub fn to(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// An empty value is left out.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string();
        if !value.is_empty() {
            let joint = if self.0.contains('?') { '&' } else { '?' };
            let _infallible = write!(self.0, "{joint}{key}={}", utf8_percent_encode(&value, ENCODED));
        }
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |link, value| link.with(key, value))
    }
}

impl Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl From<Link> for String {
    fn from(link: Link) -> Self {
        link.0
    }
}

pub fn repo(repo: &Repo) -> Link {
    Link(format!("/{}", utf8_percent_encode(&repo.slug(), ENCODED)))
}

/// One of a repository's other pages, such as `settings`.
pub fn repo_page(of: &Repo, page: &str) -> Link {
    Link(format!("{}/-/{page}", repo(of)))
}

pub fn owner(owner: &Owner) -> Link {
    Link(format!("/{}", utf8_percent_encode(&owner.slug(), ENCODED)))
}

pub fn owner_page(of: &Owner, page: &str) -> Link {
    Link(format!("{}/-/{page}", owner(of)))
}

pub fn pull(repo: &Repo, number: impl Display) -> Link {
    repo_page(repo, &format!("pulls/{number}"))
}

pub fn build(id: impl Display) -> Link {
    Link(format!("/builds/{id}"))
}

/// One of a build's other pages, such as `files`.
pub fn build_page(id: impl Display, page: &str) -> Link {
    Link(format!("/builds/{id}/{page}"))
}

pub fn source(build: impl Display, path: &str) -> Link {
    build_page(build, "source").with("filename", path)
}

/// An address from an upload, if it is safe to link to.
pub fn external(address: &str) -> Option<&str> {
    ["https://", "http://"].iter().any(|scheme| address.starts_with(scheme)).then_some(address)
}
