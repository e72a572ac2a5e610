//! Builds: reading them here, recording what uploads say in [`facts`], and computing them in [`results`].

pub mod current;
pub mod expiry;
pub mod facts;
pub mod results;

use coverline_core::blob::Address;
use coverline_core::figures::{Comparison, CountedJob, Figures, Summary, Verdict, Waiver};
use coverline_core::gates::{Check, CheckState, Scope};
use coverline_core::import::{Service, as_share};
use coverline_core::life::{BuildState, Expiry, Waiting};
use coverline_core::settings::Settings;
use coverline_core::{BranchName, BuildId, Count, Label, PullNumber, RepoId, Sha, Time};
use serde::{Deserialize, Serialize};
use sqlx::{PgExecutor, QueryBuilder};

use crate::repos::{Repo, repo_columns};
use crate::texts::TextScope;
use crate::{Result, Store, jobs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Trust {
    Verified,
    /// Uploaded for a fork's pull request with no token. Such a build is apart from any verified one.
    Unverified,
}

/// What a list of builds shows.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Build {
    pub id: BuildId,
    pub repo_id: RepoId,
    pub trust: Trust,
    pub sha: Option<Sha>,
    /// Also set for a push's build that is judged as this pull request, whose head it is.
    pub pull_request: Option<PullNumber>,
    /// Whether it was uploaded for no pull request, and so can be on branches.
    pub is_push: bool,
    /// The pull request's head, if it is known.
    pub head_sha: Option<Sha>,
    pub target: Option<BranchName>,
    /// The first run's number.
    pub number: Option<Label>,
    pub service: Option<Label>,
    /// The first branch that it was uploaded for, or the one that its pull request comes from.
    pub branch: Option<BranchName>,
    pub message: Option<String>,
    pub author: Option<String>,
    pub committed_at: Option<Time>,
    pub committer: Option<String>,
    pub committer_email: Option<String>,
    /// The manifest of the commit's file list.
    pub tree: Option<Address>,
    pub state: BuildState,
    /// Whether it has been complete. If so, its figures are the last complete ones; if not, they are provisional.
    pub completed: bool,
    #[sqlx(json(nullable))]
    pub summary: Option<Summary>,
    #[sqlx(json(nullable))]
    pub waiver: Option<Waiver>,
    /// Whether [`Status::settings_check`] fails it.
    pub breaks_settings: bool,
    pub created_at: Time,
    /// The time of the latest upload or finish call.
    pub updated_at: Time,
    pub computed_at: Option<Time>,
    /// What retention has taken. If anything, the results are final.
    pub expired: Option<Expiry>,
    /// Such a build has only totals, and so counts as expired.
    pub imported_from: Option<Service>,
    /// Set where that service gave a percentage and no counts.
    pub imported_percent: Option<f64>,
}

impl Build {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.state, self.verdict_of_checks(), self.waiver.as_ref())
    }

    pub fn can_be_waived(&self) -> bool {
        self.state == BuildState::Complete && self.verdict_of_checks() != Verdict::Passed
    }

    fn verdict_of_checks(&self) -> Verdict {
        match &self.summary {
            _ if self.breaks_settings => Verdict::Failed,
            Some(summary) => summary.verdict_of_checks(),
            None => Verdict::Passed,
        }
    }

    /// The commit's waiver, unless the build passes without it.
    pub fn needed_waiver(&self) -> Option<&Waiver> {
        self.waiver.as_ref().filter(|_| self.verdict() != Verdict::Passed)
    }

    /// The commit that people see: the pull request's head, or else the tested one.
    pub fn head(&self) -> Option<&Sha> {
        self.head_sha.as_ref().or(self.sha.as_ref())
    }

    /// For a bar or a percentage, but not for its numbers: see [`as_share`].
    pub fn share(&self) -> Count {
        self.imported_percent.map(as_share).or(self.summary.as_ref().map(Summary::headline)).unwrap_or_default()
    }

    /// Its place on a time axis: its commit's date, unless that is unknown or later than the first upload.
    pub fn dated_at(&self) -> Time {
        self.committed_at.map_or(self.created_at, |date| date.min(self.created_at))
    }

    /// The author or, where only that is known, the committer. GitHub commits its merges in its own name.
    pub fn written_by(&self) -> Option<&str> {
        let is_person = self.committer_email.as_deref() != Some("noreply@github.com");
        self.author.as_deref().or(self.committer.as_deref().filter(|_| is_person))
    }

    pub fn text_scope(&self) -> TextScope {
        TextScope { repo: self.repo_id, unverified_in: self.pull_request.filter(|_| self.trust == Trust::Unverified) }
    }
}

/// Where a build stood when it was last planned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The settings that it is judged by, the settings file included.
    pub settings: Settings,
    /// Mistakes in the settings file, each with its line.
    pub settings_problems: Vec<String>,
    /// Set if its pull request brings one of them. It needs no figures, so it also fails a build that measured nothing.
    pub settings_check: Option<Check>,
    /// The blobs of the `CODEOWNERS` files that it is judged by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub codeowners: Vec<Address>,
    pub waiting: Option<Waiting>,
    pub warnings: Vec<String>,
    /// Why it is `failed` or `incomplete`.
    pub failure: Option<String>,
    /// The jobs that count so far, while they are not yet those of the figures.
    pub pending_jobs: Option<Vec<CountedJob>>,
    /// Set when the figures expire.
    pub kept: Option<expiry::Kept>,
}

/// A build with its results and its repository.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct FullBuild {
    #[sqlx(flatten)]
    pub repo: Repo,
    #[sqlx(flatten)]
    pub build: Build,
    #[sqlx(json)]
    pub status: Status,
    #[sqlx(json(nullable))]
    pub figures: Option<Figures>,
}

impl FullBuild {
    pub fn comparison(&self) -> Option<&Comparison> {
        self.figures.as_ref()?.comparison.as_ref()
    }

    /// The blobs of the `CODEOWNERS` files that its figures' teams are from.
    pub fn codeowners(&self) -> &[Address] {
        self.figures.as_ref().map_or(&[], |figures| &figures.codeowners)
    }

    /// One for each gate that is set. Only a complete build's are judged.
    pub fn checks(&self) -> Vec<Check> {
        self.checks_of_gates().into_iter().chain(self.status.settings_check.clone()).collect()
    }

    /// As it was when the stored findings were made, which may be before the build was reopened.
    pub fn judged_check(&self, name: &str) -> Option<Check> {
        let stored = self.figures.iter().flat_map(|figures| figures.checks.clone());
        stored.chain(self.checks()).find(|check| check.name == name)
    }

    fn checks_of_gates(&self) -> Vec<Check> {
        let kept = self.status.kept.as_ref().map(|kept| &kept.checks);
        let measured = self.figures.as_ref().filter(|figures| !figures.jobs.is_empty());
        let (state, why) = match (self.build.state, measured.map(|figures| &figures.checks).or(kept)) {
            (BuildState::Complete, Some(checks)) => return checks.clone(),
            (BuildState::Complete, None) => (CheckState::Skipped, "There was nothing to measure"),
            (BuildState::Open | BuildState::Processing, _) => (CheckState::Pending, "The build is not complete yet"),
            (BuildState::Incomplete | BuildState::Failed, _) => (CheckState::Skipped, "The build did not complete"),
        };
        Scope::all(&self.status.settings).iter().flat_map(|(scope, rules)| scope.unjudged(rules, state, why)).collect()
    }

    pub fn waiting(&self) -> Option<&Waiting> {
        self.status.waiting.as_ref().filter(|_| self.build.state == BuildState::Open)
    }

    pub fn failure(&self) -> Option<&str> {
        self.status.failure.as_deref().filter(|_| self.build.state.is_settled())
    }
}

impl Store {
    /// The jobs that count, with any that have come since the build was last planned.
    pub async fn current_jobs(&self, full: &FullBuild) -> Result<Vec<CountedJob>> {
        let computed =
            full.figures.as_ref().map(|figures| &figures.jobs).or(full.status.kept.as_ref().map(|kept| &kept.jobs));
        let mut counted = full.status.pending_jobs.as_ref().or(computed).cloned().unwrap_or_default();
        if !full.build.state.is_settled() {
            let newest = counted.iter().filter(|job| job.carried_from.is_none()).map(|job| job.id).max();
            let received = jobs::of_build(self.pool(), full.repo.id, full.build.id).await?;
            let news = received.iter().filter(|job| Some(job.id) > newest);
            counted.extend(news.filter(|job| full.status.settings.counts_job(job.flags())).map(CountedJob::from));
        }
        Ok(counted)
    }
}

/// The columns of a [`Build`], from `builds b`.
macro_rules! build_columns {
    () => {
        concat!("b.id, b.repo_id, b.trust, b.sha, b.head_sha, b.target, b.number, b.service, b.branch, b.message,
         coalesce(b.pull_request, b.judged_as) as pull_request, b.pull_request is null as is_push, b.expired,
         b.author, b.committed_at, b.imported_from, b.imported_percent,
         b.committer, b.committer_email, b.tree, b.state, b.completed, b.summary, b.created_at, b.updated_at, b.computed_at,
         coalesce(b.pull_request, b.judged_as) is not null
             and b.status @> '{\"settings_check\": {\"informational\": false}}' as breaks_settings,
         (select waiver from waivers w where ", crate::waivers::waiver_holds!(), " limit 1) as waiver")
    };
}
pub(crate) use build_columns;

pub async fn by_id(db: impl PgExecutor<'_>, id: BuildId) -> Result<Option<FullBuild>> {
    let sql = concat!(
        "select ",
        repo_columns!(),
        ", ",
        build_columns!(),
        ", b.status, b.figures
         from builds b join repos r on r.id = b.repo_id where b.id = $1"
    );
    Ok(sqlx::query_as(sql).bind(id).fetch_optional(db).await?)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    /// The tested commit or the pull request's head, or the first digits of either.
    pub commit: Option<&'a Sha>,
    pub branch: Option<&'a BranchName>,
    pub pull_request: Option<PullNumber>,
    /// `#103` is a pull request. Anything else is a run, a commit's first digits, or part of a message or a branch.
    pub search: &'a str,
    pub before: Option<BuildId>,
}

/// Those that were uploaded, newest first.
pub async fn list(db: impl PgExecutor<'_>, repo: RepoId, filter: Filter<'_>, limit: u32) -> Result<Vec<Build>> {
    let filter = match filter.search.strip_prefix('#').and_then(|number| number.parse().ok()) {
        Some(number) if filter.pull_request.is_none() => Filter { pull_request: Some(number), search: "", ..filter },
        _ => filter,
    };
    let mut query = QueryBuilder::new(concat!("select ", build_columns!(), " from "));
    match (filter.commit, filter.branch) {
        (Some(commit), _) => {
            // `g` follows every hexadecimal digit.
            let (from, to) = (commit.as_str(), format!("{commit}g"));
            query.push("(select id from builds where repo_id = ").push_bind(repo);
            query.push(" and commit_key >= ").push_bind(from).push(" and commit_key < ").push_bind(to.clone());
            query.push(" union select id from builds where repo_id = ").push_bind(repo);
            query.push(" and head_sha >= ").push_bind(from).push(" and head_sha < ").push_bind(to).push(" offset 0)");
        }
        (None, Some(branch)) => {
            query.push("(select build_id as id from branch_builds where repo_id = ").push_bind(repo);
            query.push(" and branch = ").push_bind(branch).push(")");
        }
        (None, None) => {
            query.push("(select id from builds where imported_from is null and repo_id = ").push_bind(repo);
            if let Some(number) = filter.pull_request {
                query
                    .push(" and (pull_request = ")
                    .push_bind(number)
                    .push(" or judged_as = ")
                    .push_bind(number)
                    .push(")");
            }
            query.push(")");
        }
    }
    query.push(" found, lateral (select * from builds where id = found.id offset 0) b where found.id < ");
    query.push_bind(filter.before.map_or(i64::MAX, |id| id.0));
    if let Some(number) = filter.pull_request {
        query.push(" and coalesce(b.pull_request, b.judged_as) = ").push_bind(number);
    }
    if let (Some(_), Some(branch)) = (filter.commit, filter.branch) {
        query
            .push(" and exists (select from branch_builds where (repo_id, build_id) = (b.repo_id, b.id) and branch = ");
        query.push_bind(branch).push(")");
    }
    if !filter.search.is_empty() {
        query.push(
            " and (select starts_with(b.sha, sought) or starts_with(b.head_sha, sought) or lower(b.number) = sought
                 or 'build ' || lower(b.number) = sought
                 or coalesce(b.pull_request, b.judged_as)::text = sought
                 or strpos(lower(b.message), sought) > 0 or strpos(lower(b.branch), sought) > 0 from lower(",
        );
        query.push_bind(filter.search).push(") sought)");
    }
    query.push(" order by found.id desc limit ").push_bind(i64::from(limit));
    Ok(query.build_query_as().fetch_all(db).await?)
}
