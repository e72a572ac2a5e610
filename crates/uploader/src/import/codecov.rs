//! Codecov's list of commits, in version 2 of its API.

use coverline_core::count::Measure;
use coverline_core::import::{PastBuild, PastCoverage};
use coverline_core::{BranchName, Count, Sha, Time};
use serde::Deserialize;
use url::Url;

use super::Page;

pub const EXAMPLE: &str = "https://app.codecov.io/gh/OWNER/NAME";

/// From a repository's page, or its address in the API.
pub fn list(page: &Url) -> Option<Url> {
    let parts: Vec<_> = page.path_segments()?.filter(|part| !part.is_empty()).collect();
    let (forge, owner, name) = match parts[..] {
        ["api", "v2", forge, owner, "repos", name, ..] => (forge, owner, name),
        ["api", ..] => return None,
        [forge, owner, name, ..] => (forge, owner, name),
        _ => return None,
    };
    let forge = match forge {
        "gh" => "github",
        "gl" => "gitlab",
        "bb" => "bitbucket",
        "ghe" => "github_enterprise",
        "gle" => "gitlab_enterprise",
        "bbs" => "bitbucket_server",
        whole => whole,
    };
    let mut list = page.clone();
    if matches!(page.host_str(), Some("codecov.io" | "app.codecov.io")) {
        list = Url::parse("https://api.codecov.io").ok()?;
    }
    list.set_path(&format!("/api/v2/{forge}/{owner}/repos/{name}/commits/"));
    list.set_query(Some("page_size=100"));
    Some(list)
}

#[derive(Deserialize)]
pub struct Reply {
    total_pages: u32,
    results: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    commitid: String,
    branch: Option<String>,
    timestamp: Option<String>,
    message: Option<String>,
    author: Option<Author>,
    state: Option<String>,
    totals: Option<Totals>,
}

#[derive(Deserialize)]
struct Author {
    name: Option<String>,
    username: Option<String>,
}

/// A line with an untaken branch is not among the `hits`. Codecov does not tell how many branches were taken.
#[derive(Deserialize)]
struct Totals {
    files: Option<u64>,
    lines: Option<u64>,
    hits: Option<u64>,
}

impl From<Reply> for Page {
    fn from(reply: Reply) -> Self {
        Self { pages: reply.total_pages, entries: reply.results.into_iter().map(Entry::read).collect() }
    }
}

impl Entry {
    fn read(self) -> Option<PastBuild> {
        let totals = self.totals.filter(|_| self.state.as_deref().is_none_or(|state| state == "complete"))?;
        let (lines, files) = (Count::new(totals.hits?, totals.lines?), totals.files.unwrap_or(0));
        Some(PastBuild {
            sha: Sha::parse(&self.commitid)?,
            branch: BranchName::parse(&self.branch?)?,
            date: self.timestamp?.parse::<Time>().ok()?,
            message: self.message,
            author: self.author.and_then(|author| author.name.or(author.username)),
            coverage: PastCoverage::Counted { lines, branches: Count::default(), measure: Measure::Lines, files },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_or_an_address_in_the_api_leads_to_the_list() {
        let list = |page: &str| list(&page.parse().unwrap()).map(String::from);
        let hosted = "https://api.codecov.io/api/v2/github/acme/repos/shop/commits/?page_size=100";
        for page in
            ["https://app.codecov.io/gh/acme/shop/tree/main?token=1", "http://codecov.io/github/acme/shop/", hosted]
        {
            assert_eq!(list(page).unwrap(), hosted);
        }
        let own = "https://example.com/api/v2/gitlab/acme:web/repos/shop/commits/?page_size=100";
        assert_eq!(list("https://example.com/gl/acme:web/shop").unwrap(), own);
        assert_eq!(list("https://app.codecov.io/gh/acme"), None);
    }
}
