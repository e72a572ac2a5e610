//! Accepted uploads.

use coverline_core::attachments::Attachment;
use coverline_core::blob::Address;
use coverline_core::life::{Job, PathSample};
use coverline_core::upload::JobFacts;
use coverline_core::{BuildId, JobId, Label, RepoId, Totals};
use sqlx::PgExecutor;
use sqlx::types::Json;

use crate::{Locked, Result};

/// A report that is already in the blob store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredReport {
    pub manifest: Address,
    pub files: u64,
    pub paths: PathSample,
    pub totals: Totals,
}

pub struct NewJob<'a> {
    pub facts: &'a JobFacts,
    pub report: &'a StoredReport,
    pub attempt: i32,
    /// See [`Job::late`].
    pub late: bool,
    pub attachments: &'a [Attachment],
}

/// Also begins the job's run, if that is new.
pub async fn add(tx: &mut Locked, build: BuildId, job: &NewJob<'_>) -> Result<JobId> {
    let sql = "with entered as (
                   insert into runs (repo_id, build_id, number, started_at, parallel, alias) values ($1, $2, $3, $10, $15, $16)
                   on conflict (repo_id, build_id, number)
                   do update set parallel = runs.parallel or $15, alias = coalesce(runs.alias, $16))
               insert into jobs
                   (repo_id, build_id, run, attempt, flag, name, report, files, totals, received_at, late, service, url, warnings,
                    more_flags, paths, legs, attachments)
               values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $17, $18, $19, $20) returning id";
    let query = sqlx::query_scalar(sql)
        .bind(tx.repo)
        .bind(build)
        .bind(&job.facts.run)
        .bind(job.attempt)
        .bind(&job.facts.flag)
        .bind(&job.facts.name)
        .bind(job.report.manifest)
        .bind(job.report.files.cast_signed())
        .bind(Json(job.report.totals))
        .bind(tx.now)
        .bind(job.late)
        .bind(&job.facts.service)
        .bind(&job.facts.url)
        .bind(&job.facts.warnings)
        .bind(job.facts.parallel)
        .bind(&job.facts.run_alias)
        .bind(&job.facts.more_flags)
        .bind(&job.report.paths)
        .bind(job.facts.leg.as_slice())
        .bind(Json(job.attachments));
    Ok(query.fetch_one(tx.db()).await?)
}

/// Notes that one more CI job has sent this job's data.
pub async fn add_leg(tx: &mut Locked, build: BuildId, job: JobId, leg: &Label) -> Result<()> {
    let sql = "update jobs set legs = array_append(legs, $4) where repo_id = $1 and build_id = $2 and id = $3";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(job).bind(leg).execute(tx.db()).await?;
    Ok(())
}

pub async fn set_attachments(tx: &mut Locked, build: BuildId, job: JobId, attachments: &[Attachment]) -> Result<()> {
    let sql = "update jobs set attachments = $4 where repo_id = $1 and build_id = $2 and id = $3";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(job).bind(Json(attachments)).execute(tx.db()).await?;
    Ok(())
}

/// For a job that was stored without a sample.
pub async fn set_paths(tx: &mut Locked, build: BuildId, job: JobId, paths: &PathSample) -> Result<()> {
    let sql = "update jobs set paths = $4 where repo_id = $1 and build_id = $2 and id = $3";
    sqlx::query(sql).bind(tx.repo).bind(build).bind(job).bind(paths).execute(tx.db()).await?;
    Ok(())
}

/// What a build has received so far, as far as one more job needs to know.
#[derive(Clone, Copy, Debug, Default, sqlx::FromRow)]
pub struct Received {
    /// The least number of uploads that can have brought its jobs, with their legs and attachments.
    #[sqlx(try_from = "i64")]
    pub uploads: u64,
    /// See [`coverline_core::life::Run::finished_attempt`].
    pub finished_attempt: Option<i32>,
    /// Whether the run has a job with the same report, or of a later attempt than the first. No other job bears on
    /// [`coverline_core::life::admit`].
    pub has_repeat_or_rerun: bool,
}

pub async fn received(tx: &mut Locked, build: BuildId, run: Option<&Label>, report: Address) -> Result<Received> {
    let sql = "select coalesce(sum(greatest(1, cardinality(legs), case when attachments <> '[]' then (
                       select count(*) from jsonb_array_elements(attachments) entry
                       group by entry -> 'kind' order by 1 desc limit 1) end)), 0)::bigint as uploads,
                   (select finished_attempt from runs
                    where repo_id = $1 and build_id = $2 and number is not distinct from $3),
                   coalesce(bool_or(run is not distinct from $3 and (report = $4 or attempt > 1)), false)
                       as has_repeat_or_rerun
               from jobs where repo_id = $1 and build_id = $2";
    Ok(sqlx::query_as(sql).bind(tx.repo).bind(build).bind(run).bind(report).fetch_one(tx.db()).await?)
}

/// Replaced ones too, in order of arrival.
pub async fn of_build(db: impl PgExecutor<'_>, repo: RepoId, build: BuildId) -> Result<Vec<Job>> {
    let sql = "select id, run, attempt, flag, name, report, files, totals, received_at, late, service, url, warnings,
                   more_flags, paths, legs, attachments
               from jobs where repo_id = $1 and build_id = $2 order by id";
    Ok(sqlx::query_as(sql).bind(repo).bind(build).fetch_all(db).await?)
}

/// The build that ran the job.
pub async fn build_of(db: impl PgExecutor<'_>, job: JobId) -> Result<Option<BuildId>> {
    Ok(sqlx::query_scalar("select build_id from jobs where id = $1").bind(job).fetch_optional(db).await?)
}

/// Returns false if the build has no such job.
pub async fn delete(tx: &mut Locked, build: BuildId, job: JobId) -> Result<bool> {
    // The build's figures name the job's report until there are new ones.
    let sql = "with deleted as (delete from jobs where repo_id = $1 and build_id = $2 and id = $3 returning report)
               update builds set roots = roots || report from deleted where repo_id = $1 and id = $2";
    Ok(sqlx::query(sql).bind(tx.repo).bind(build).bind(job).execute(tx.db()).await?.rows_affected() > 0)
}
