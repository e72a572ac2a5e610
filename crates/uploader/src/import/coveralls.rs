//! Coveralls' list of builds: a repository's page, with `.json?page=`.

use coverline_core::count::Measure;
use coverline_core::import::{PastBuild, PastCoverage};
use coverline_core::upload::CommitFacts;
use coverline_core::{BranchName, Count, Sha, Time, Totals};
use serde::Deserialize;
use url::Url;

use super::Page;

pub const EXAMPLE: &str = "https://coveralls.io/github/OWNER/NAME";

pub fn list(page: &Url) -> Option<Url> {
    let path = page.path().trim_end_matches('/');
    let mut list = page.clone();
    list.set_path(&format!("{}.json", path.strip_suffix(".json").unwrap_or(path)));
    list.set_query(None);
    (path.matches('/').count() >= 3).then_some(list)
}

#[derive(Deserialize)]
pub struct Reply {
    pages: u32,
    builds: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    commit_sha: Option<String>,
    branch: Option<String>,
    created_at: Option<String>,
    commit_message: Option<String>,
    committer_name: Option<String>,
    committer_email: Option<String>,
    /// Null until the build is done.
    covered_percent: Option<f64>,
    covered_lines: Option<u64>,
    relevant_lines: Option<u64>,
    covered_branches: Option<u64>,
    relevant_branches: Option<u64>,
}

impl From<Reply> for Page {
    fn from(reply: Reply) -> Self {
        Self { pages: reply.pages, entries: reply.builds.into_iter().map(Entry::read).collect() }
    }
}

impl Entry {
    fn read(self) -> Option<PastBuild> {
        let (sha, coverage) = (Sha::parse(self.commit_sha.as_deref()?)?, self.coverage()?);
        // Some CI systems give a pull request's build the name of its target, and only the subject gives it away.
        let mut commit = CommitFacts { sha: Some(sha.clone()), message: self.commit_message, ..CommitFacts::default() };
        commit.learn_from_subject();
        if commit.parents().is_some() {
            return None;
        }
        Some(PastBuild {
            sha,
            branch: BranchName::parse(&self.branch?)?,
            date: self.created_at?.parse::<Time>().ok()?,
            message: commit.message,
            author: self.committer_name.filter(|_| self.committer_email.as_deref() != Some("noreply@github.com")),
            coverage,
        })
    }

    /// Whether its percentage counts branches is a setting that the list does not tell.
    fn coverage(&self) -> Option<PastCoverage> {
        let percent = self.covered_percent?;
        let count = |covered: Option<u64>, total: Option<u64>| Some(Count::new(covered?, total?));
        let Some(lines) = count(self.covered_lines, self.relevant_lines).filter(|lines| lines.total > 0) else {
            return (self.relevant_lines.is_none() || percent > 0.0).then_some(PastCoverage::Percent(percent));
        };
        let branches = count(self.covered_branches, self.relevant_branches).unwrap_or_default();
        let totals = Totals { lines, branches, ..Totals::default() };
        let distance = |measure| (totals.headline(measure).percent().unwrap_or_default() - percent).abs();
        let counts_branches = distance(Measure::LinesAndBranches) < distance(Measure::Lines);
        let measure = if counts_branches { Measure::LinesAndBranches } else { Measure::Lines };
        Some(PastCoverage::Counted { lines, branches, measure, files: 0 })
    }
}
