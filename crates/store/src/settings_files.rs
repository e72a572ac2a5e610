//! Which text of the settings file each branch has.

use coverline_core::{BranchName, BuildId};

use crate::pulls::is_open;
use crate::{Locked, Result, branches};

/// The file in the branch's newest known commit. Empty if it has none, and `None` if that is unknown.
pub async fn of_branch(tx: &mut Locked, branch: &BranchName) -> Result<Option<String>> {
    let sql = "select max(settings_file) from branches where repo_id = $1 and name = $2";
    Ok(sqlx::query_scalar(sql).bind(tx.repo).bind(branch).fetch_one(tx.db()).await?)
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

/// Brings the file of each of the build's branches up to date, and returns the branches whose settings changed by that.
pub async fn follow(tx: &mut Locked, build: BuildId, file: &str) -> Result<Vec<BranchName>> {
    let sql = "select name from branches where repo_id = $1 and settings_file is distinct from $3
               and name = any(array(select branch from branch_builds where repo_id = $1 and build_id = $2 offset 0))";
    let differing: Vec<BranchName> =
        sqlx::query_scalar(sql).bind(tx.repo).bind(build).bind(file).fetch_all(tx.db()).await?;
    let mut changed = Vec::new();
    for branch in differing {
        let head = branches::head(tx, &branch).await?;
        let sql = "update branches set settings_file = head.settings_file from (select settings_file from builds where id = $3) head
                   where repo_id = $1 and name = $2 and head.settings_file is not null
                   and branches.settings_file is distinct from head.settings_file";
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
