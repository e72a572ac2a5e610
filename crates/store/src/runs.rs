//! The CI runs of a build.

use coverline_core::life::{FinishTarget, Run};
use coverline_core::upload::FinishFacts;
use coverline_core::{BuildId, Label, PullNumber, Sha};
use sqlx::types::Json;

use crate::builds::Trust;
use crate::{Locked, Result};

/// How many runs a finish call chooses from.
const MAX_CANDIDATES: i64 = 20;

/// Oldest first.
pub async fn of_build(tx: &mut Locked, build: BuildId) -> Result<Vec<Run>> {
    let sql = "select number, started_at, parallel, finished_attempt, carry, nothing_to_measure
               from runs where repo_id = $1 and build_id = $2";
    let mut runs: Vec<Run> = sqlx::query_as(sql).bind(tx.repo).bind(build).fetch_all(tx.db()).await?;
    runs.sort_by_key(|run| run.started_at);
    Ok(runs)
}

/// Finishes the run at its current attempt, adding to what earlier calls asked for. Returns false for a mere repeat.
pub async fn finish(tx: &mut Locked, build: BuildId, number: Option<&Label>, call: &FinishFacts) -> Result<bool> {
    let earlier = of_build(tx, build).await?.into_iter().find(|run| run.number.as_ref() == number);
    let carry = earlier.map(|run| run.carry).unwrap_or_default().union(call.carryforward.clone());
    let sql = "insert into runs (repo_id, build_id, number, started_at, parallel, carry, nothing_to_measure, finished_attempt)
               select $1, $2, $3, $4, false, $5, $6, coalesce(max(attempt), 1)
               from jobs where repo_id = $1 and build_id = $2 and run is not distinct from $3
               on conflict (repo_id, build_id, number) do update
               set finished_attempt = excluded.finished_attempt, carry = $5, nothing_to_measure = runs.nothing_to_measure or $6
               where (runs.finished_attempt, runs.carry, runs.nothing_to_measure)
                   is distinct from (excluded.finished_attempt, $5, runs.nothing_to_measure or $6)";
    let query = sqlx::query(sql).bind(tx.repo).bind(build).bind(number).bind(tx.now).bind(Json(carry));
    Ok(query.bind(call.nothing_to_measure).execute(tx.db()).await?.rows_affected() > 0)
}

/// The commit of the build in which run `number` has already tested a merge of these parents.
pub async fn tested_merge(
    tx: &mut Locked,
    number: &Label,
    parents: &[Sha],
    trust: Trust,
    pull_request: Option<PullNumber>,
) -> Result<Option<Sha>> {
    let sql = "select b.sha from runs u, lateral (select * from builds where id = u.build_id offset 0) b
               where u.repo_id = $1 and u.number = $2 and b.parents = $3 and b.trust = $4
                   and b.pull_request is not distinct from $5 and b.sha is not null
               order by u.started_at desc limit 1";
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(number).bind(parents).bind(trust).bind(pull_request);
    Ok(query.fetch_optional(tx.db()).await?)
}

/// How a finish call narrows down the runs that it could mean.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Commit(&'a Sha),
    Number(&'a Label),
    /// See [`coverline_core::upload::JobFacts::run_alias`].
    Alias(&'a Label),
    Open,
}

/// Newest first. A caller reaches only builds of its own trust and, if it names one, of its pull request.
pub async fn finish_targets(
    tx: &mut Locked,
    lookup: Lookup<'_>,
    trust: Trust,
    pull_request: Option<PullNumber>,
) -> Result<Vec<FinishTarget>> {
    macro_rules! targets {
        ($condition:literal) => {
            concat!(
                "select build_id, u.number, parallel and finished_attempt is null as is_open
                 from runs u join builds b on (b.repo_id, b.id) = (u.repo_id, u.build_id)
                 where u.repo_id = $1 and trust = $3 and ($4::bigint is null or pull_request = $4) and ",
                $condition,
                " order by started_at desc limit $5"
            )
        };
    }
    let (sql, key) = match lookup {
        Lookup::Commit(sha) => (targets!("commit_key = $2"), sha.as_str()),
        Lookup::Number(number) => (targets!("u.number = $2"), number.as_str()),
        Lookup::Alias(alias) => (targets!("u.alias = $2"), alias.as_str()),
        // A run that has timed out would otherwise stand in the way of every later call.
        Lookup::Open => (targets!("parallel and finished_attempt is null and state <> $2"), "incomplete"),
    };
    let query = sqlx::query_as(sql).bind(tx.repo).bind(key).bind(trust).bind(pull_request).bind(MAX_CANDIDATES);
    Ok(query.fetch_all(tx.db()).await?)
}
