//! Which settings file and `CODEOWNERS` each branch has.

use coverline_core::blob::Address;
use coverline_core::{BranchName, BuildId};

use crate::pulls::is_open;
use crate::{Locked, Result, branches};

/// The files of a commit that say how to judge. Each is empty if the commit has none, and `None` if that is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct JudgingFiles {
    pub settings_file: Option<String>,
    pub codeowners: Option<Vec<Address>>,
}

/// Each file is that of the first of `branches` whose file is known, in its newest known commit.
pub async fn of_branches(tx: &mut Locked, branches: &[&BranchName]) -> Result<JudgingFiles> {
    let sql = "select settings_file, codeowners from unnest($2::text[]) with ordinality listed (branch, place),
                   lateral (select * from branches where repo_id = $1 and name = listed.branch offset 0) found
               order by place";
    let names: Vec<_> = branches.iter().map(|branch| branch.as_str()).collect();
    let found: Vec<JudgingFiles> = sqlx::query_as(sql).bind(tx.repo).bind(names).fetch_all(tx.db()).await?;
    Ok(JudgingFiles {
        settings_file: found.iter().find_map(|files| files.settings_file.clone()),
        codeowners: found.into_iter().find_map(|files| files.codeowners),
    })
}

/// The file of the branch's last upload before `before` whose text is none of `except`.
pub async fn earlier(
    tx: &mut Locked,
    branch: &BranchName,
    before: BuildId,
    except: &[String],
) -> Result<Option<String>> {
    let sql = "select settings_file from branch_builds, lateral (select settings_file from builds where id = build_id offset 0) b
               where repo_id = $1 and branch = $2 and build_id < $3 and settings_file <> all($4)
               order by build_id desc limit 1";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(before).bind(except).fetch_optional(tx.db()).await?)
}

/// Brings the files of each of the build's branches up to date, and returns the branches whose files changed by that.
pub async fn follow(tx: &mut Locked, build: BuildId, files: &JudgingFiles) -> Result<Vec<BranchName>> {
    let sql = "select name from branches where repo_id = $1
               and (settings_file, codeowners) is distinct from (coalesce($3, settings_file), coalesce($4, codeowners))
               and name = any(array(select branch from branch_builds where repo_id = $1 and build_id = $2 offset 0))";
    let query = sqlx::query_scalar(sql).bind(tx.repo).bind(build).bind(&files.settings_file).bind(&files.codeowners);
    let differing: Vec<BranchName> = query.fetch_all(tx.db()).await?;
    let mut changed = Vec::new();
    for branch in differing {
        let head = branches::head(tx, &branch).await?;
        let sql = "update branches b set settings_file = coalesce(head.settings_file, b.settings_file),
                       codeowners = coalesce(head.codeowners, b.codeowners)
                   from (select settings_file, codeowners from builds where id = $3) head
                   where repo_id = $1 and name = $2 and (b.settings_file, b.codeowners) is distinct from
                       (coalesce(head.settings_file, b.settings_file), coalesce(head.codeowners, b.codeowners))";
        if sqlx::query(sql).bind(tx.repo).bind(&branch).bind(head).execute(tx.db()).await?.rows_affected() > 0 {
            changed.push(branch);
        }
    }
    Ok(changed)
}

/// The newest builds of the open pull requests that the branch's file judges: those into it and, for the default
/// branch, those whose target has no known file.
pub async fn judged_by(tx: &mut Locked, branch: &BranchName, is_default: bool) -> Result<Vec<BuildId>> {
    let sql = concat!(
        "select build_id from pull_requests p, lateral (select target from builds where id = build_id offset 0) b
         where repo_id = $1 and (target = $2 or ($3 and not exists (
             select from branches where repo_id = $1 and name = target and settings_file is not null offset 0))) and ",
        is_open!()
    );
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).bind(is_default).fetch_all(tx.db()).await?)
}
