//! A report as its tool wrote it, for a machine that has curl and nothing else.

use std::io::Read;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use chrono::{DateTime, Utc};
use coverline_core::upload::{Ancestor, CommitFacts, JobFacts, NamedBase, PullFacts};
use coverline_core::wire::Receipt;
use coverline_core::{BranchName, Label, PullNumber, ReportLimits, Sha};
use coverline_formats::Parsed;
use coverline_formats::paths::{Resolved, Resolver};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::query::blank_as_none;
use crate::app::spool::Spool;
use crate::builds::intake::parsing::{self, Measured};
use crate::builds::intake::{self, Upload};
use crate::web::body::is_multipart;
use crate::web::input::{Json, Query};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(add_raw_job))
}

/// A script passes on variables that may be empty, so an empty field is none.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RawQuery {
    /// `owner/name`, for an owner's token.
    #[serde(rename = "repo")]
    _repo: Option<String>,
    /// The tested commit.
    commit: Sha,
    /// Its first parent.
    #[serde(default, deserialize_with = "blank_as_none")]
    parent: Option<Sha>,
    /// A tag or `HEAD` is no branch.
    branch: Option<String>,
    /// Anything but a number is no pull request.
    pull_request: Option<String>,
    /// The branch that the pull request is for.
    target: Option<String>,
    /// The commit to compare with.
    #[serde(default, deserialize_with = "blank_as_none")]
    base: Option<Sha>,
    /// The commit's message.
    message: Option<String>,
    /// The name of the commit's author.
    author: Option<String>,
    /// The commit's date, as `git log --format=%cI` prints it. Write its `+` as `%2B`.
    #[serde(default, deserialize_with = "blank_as_none")]
    committed_at: Option<DateTime<Utc>>,
    /// The CI run's number.
    #[serde(default, deserialize_with = "blank_as_none")]
    run: Option<Label>,
    #[serde(default, deserialize_with = "blank_as_none")]
    attempt: Option<u32>,
    #[serde(default, deserialize_with = "blank_as_none")]
    flag: Option<Label>,
    #[serde(default, deserialize_with = "blank_as_none")]
    name: Option<Label>,
    /// More jobs follow, and a finish call after them.
    #[serde(default, deserialize_with = "blank_as_none")]
    parallel: Option<bool>,
    /// The job's page in the CI system.
    url: Option<String>,
    /// A folder to remove from the start of the report's paths, such as that of the checkout.
    strip_prefix: Option<String>,
    /// A folder to put before the report's relative paths.
    add_prefix: Option<String>,
}

/// Add a job from a report in any known format, gzipped or not
#[utoipa::path(post, path = "/api/v2/uploads/raw", params(RawQuery), request_body(content = Vec<u8>, content_type = "application/octet-stream"), responses((status = OK, body = Receipt)))]
async fn add_raw_job(
    State(app): State<App>,
    sender: Sender,
    Query(query): Query<RawQuery>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Receipt>> {
    if is_multipart(&headers) {
        return Err(Error::Invalid("Send the report as the whole body: curl --data-binary @REPORT".to_owned()));
    }
    let body = Spool::of(&app, body, None).await?;
    let (parsed, room) = parsing::read(&app, &sender, &body, parse).await?;
    let (resolver, limits) = (query.resolver(), app.config.limits.report());
    let Resolved { report, mut warnings } = app.cpu.run(move || resolver.resolve(parsed, None)).await;
    report.files.keys().try_for_each(|path| limits.check_path(path))?;
    let mut measured = Measured::from(report);
    let attachments = measured.save_attachments(&app, &sender, &mut warnings).await?;
    let report = measured.save(&app, &sender).await?;
    drop(room);
    let upload =
        Upload { commit: query.commit_facts(), job: query.job(warnings.clone()), report, tree: None, attachments };
    Ok(Json(Receipt { warnings, ..intake::accept(&app, &sender, upload).await? }))
}

fn parse(input: Box<dyn Read + Send>, limits: &ReportLimits) -> Result<Parsed> {
    coverline_formats::read(input, limits).map_err(|error| parsing::refusal("The report", error))
}

impl RawQuery {
    fn resolver(&self) -> Resolver<'static> {
        let [strip, add] = [&self.strip_prefix, &self.add_prefix].map(|prefix| prefix.as_deref().unwrap_or_default());
        Resolver::default().strip_prefix(strip).add_prefix(add)
    }

    fn commit_facts(&self) -> CommitFacts {
        let branch = |name: &Option<String>| name.as_deref().and_then(BranchName::parse);
        let pull = self.pull_request.as_deref().and_then(PullNumber::parse);
        let pull = pull.or(self.branch.as_deref().and_then(PullNumber::from_ref));
        let tested = self.parent.clone().map(|parent| Ancestor { sha: self.commit.clone(), parents: vec![parent] });
        CommitFacts {
            sha: Some(self.commit.clone()),
            ancestry: Vec::from_iter(tested),
            branch: branch(&self.branch),
            pull_request: pull.map(|number| PullFacts { target: branch(&self.target), ..PullFacts::numbered(number) }),
            base: self.base.clone().map(NamedBase::Commit),
            message: self.message.clone(),
            author: self.author.clone(),
            committed_at: self.committed_at,
            ..CommitFacts::default()
        }
    }

    fn job(self, warnings: Vec<String>) -> JobFacts {
        let Self { run, attempt, flag, name, parallel, url, .. } = self;
        JobFacts { run, attempt, flag, name, parallel: parallel.unwrap_or(false), url, warnings, ..JobFacts::default() }
    }
}
