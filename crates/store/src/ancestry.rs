//! The commit graph, as far as it is known.
//!
//! Each step of a walk is a subquery with `offset 0`, which keeps it an index probe however large the table grows.

use coverline_core::base::{Commit, History};
use coverline_core::upload::Ancestor;
use coverline_core::{BranchName, BuildId, Sha};

use crate::watches::Topic;
use crate::{Locked, Result};

/// How many commits a search for a base looks at.
const MAX_WALK: i64 = 2000;

/// What was not known before.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct Learned {
    pub is_news: bool,
    /// The commits with news for which some build is waiting. One that has only gained a further parent always counts:
    /// a build that is being planned takes it for known, and so may be leaving a watch that cannot be seen yet.
    pub watched: Vec<Topic>,
}

pub async fn record(tx: &mut Locked, commits: &[Ancestor]) -> Result<Learned> {
    let (mut shas, mut positions, mut parents) = (Vec::new(), Vec::new(), Vec::new());
    for commit in commits {
        let root = commit.parents.is_empty().then_some(None);
        for (position, parent) in (0..i16::MAX).zip(commit.parents.iter().map(Some).chain(root)) {
            shas.push(&commit.sha);
            positions.push(position);
            parents.push(parent);
        }
    }
    if shas.is_empty() {
        return Ok(Learned::default());
    }
    let sql = r#"with learned as (
                     insert into ancestry (repo_id, sha, position, parent)
                     select $1, * from unnest($2::text[], $3::smallint[], $4::text[]) on conflict do nothing
                     returning left(sha collate "default", $5) as short, sha, position)
                 select exists (select from learned) as is_news,
                     array(select short from learned group by sha, short having min(position) > 0
                           or exists (select from watches where repo_id = $1 and topic = short offset 0)) as watched"#;
    let query = sqlx::query_as(sql).bind(tx.repo).bind(shas).bind(positions).bind(parents);
    Ok(query.bind(i32::from(Sha::SHORT_DIGITS)).fetch_one(tx.db()).await?)
}

/// `None` if unknown; empty for a root commit.
pub async fn parents(tx: &mut Locked, sha: &Sha) -> Result<Option<Vec<Sha>>> {
    let sql =
        "select array_remove(array_agg(parent order by position), null) from ancestry where repo_id = $1 and sha = $2";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(sha).fetch_one(tx.db()).await?)
}

/// Which way a walk goes, and where it ends.
#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    /// Along first parents, to a build that can be a base.
    FirstParents,
    /// Along all parents, to builds on this branch.
    To(&'a BranchName),
}

pub async fn history(tx: &mut Locked, starts: &[Sha], route: Route<'_>) -> Result<History> {
    let sql = "with recursive walk (sha, parents, candidate, on_target) as (
                   select null::text collate \"C\", $2::text[] collate \"C\", null::bigint, null::bigint
                   union
                   select step.sha,
                       array_remove(array(select parent from ancestry a
                                          where a.repo_id = $1 and a.sha = step.sha order by position), null),
                       case when b.completed or b.state = 'processing' then b.id end,
                       (select build_id from branch_builds where repo_id = $1 and branch = $3 and build_id = b.id)
                   from walk
                   cross join unnest(case when $3 is null then walk.parents[1:1] else walk.parents end) as step (sha)
                   left join lateral (
                       select id, completed, state from builds
                       where repo_id = $1 and commit_key = step.sha and pull_request is null offset 0) b on true
                   where case when $3 is null then walk.candidate else walk.on_target end is null)
               select * from walk where sha is not null limit $4";
    let target = match route {
        Route::FirstParents => None,
        Route::To(branch) => Some(branch),
    };
    let rows = sqlx::query_as(sql).bind(tx.repo).bind(starts).bind(target).bind(MAX_WALK).fetch_all(tx.db()).await?;
    let commit = |(sha, parents, candidate, on_target)| (sha, Commit { parents, candidate, on_target });
    Ok(History(rows.into_iter().map(commit).collect()))
}

/// The recursive query `later (sha)`: every known descendant of the commit `$start`, in the repository `$1`.
macro_rules! descendants_of {
    ($start:literal) => {
        concat!(
            "with recursive later (sha) as (select sha from ancestry where repo_id = $1 and parent = ",
            $start,
            " union select child.sha from later,
                 lateral (select sha from ancestry where repo_id = $1 and parent = later.sha offset 0) child) "
        )
    };
}
pub(crate) use descendants_of;

/// The builds of a commit's known descendants.
pub async fn descendant_builds(tx: &mut Locked, sha: &Sha) -> Result<Vec<BuildId>> {
    let sql = concat!(
        descendants_of!("$2"),
        "select b.id from later, lateral (select id from builds where repo_id = $1 and commit_key = later.sha offset 0) b limit $3"
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(sha).bind(MAX_WALK).fetch_all(tx.db()).await?)
}
