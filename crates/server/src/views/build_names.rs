//! Finding a build by whatever the pages call it.

use coverline_core::{BranchName, BuildId, Sha};
use coverline_store::builds::{self, Filter, FullBuild};
use coverline_store::repos::Repo;
use coverline_store::{branches, lists};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::app::App;
use crate::app::error::{Error, Result};

const BUILDS_PER_COMMIT: u32 = 20;
/// What GitHub, GitLab and Gitea put between a repository's path and a branch's name.
const BRANCH_PAGES: [&str; 3] = ["/tree/", "/-/tree/", "/src/branch/"];

pub async fn find(app: &App, repo: &Repo, name: &str) -> Result<FullBuild> {
    let name = name.trim();
    let full = match id_of(app, repo, in_address(repo, name).as_deref().unwrap_or(name)).await? {
        Some(id) => builds::by_id(app.store.pool(), id).await?.filter(|full| full.repo.id == repo.id),
        None => None,
    };
    full.ok_or_else(|| {
        Error::Invalid(format!(
            "This repository has no build for `{name:.80}`. Give a branch, a commit (seven digits or more), a build's \
             number, a pull request as `#3`, or the address of one of those."
        ))
    })
}

/// `builds/12` is always a build's id. Otherwise the first of these wins: a branch, a pull request's number, a run's
/// number, a commit, and a pull request's branch.
async fn id_of(app: &App, repo: &Repo, name: &str) -> Result<Option<BuildId>> {
    let (pool, branch) = (app.store.pool(), BranchName::parse(name));
    let mut found = name.strip_prefix("builds/").and_then(|id| id.parse().ok()).map(BuildId);
    if let (None, Some(branch)) = (found, &branch) {
        found = branches::latest(pool, repo.id, branch).await?;
    }
    let pull = name.strip_prefix("Pull request ").unwrap_or(name).strip_prefix(['#', '!']);
    if let (None, Some(number)) = (found, pull.and_then(|number| number.parse().ok())) {
        return Ok(lists::pull(pool, repo.id, number).await?.map(|pull| pull.build.id));
    }
    let bare = name.strip_prefix("Build ").or(name.strip_prefix("build ")).unwrap_or(name);
    if found.is_none() {
        found = lists::build_of_run(pool, repo.id, bare).await?;
    }
    if let (None, Some(commit)) = (found, Sha::parse(bare)) {
        let filter = Filter { commit: Some(&commit), ..Filter::default() };
        let builds = builds::list(pool, repo.id, filter, BUILDS_PER_COMMIT).await?;
        let best = builds.iter().min_by_key(|build| (!build.completed, build.pull_request.is_some()));
        found = best.map(|build| build.id);
    }
    if let (None, Some(branch)) = (found, &branch) {
        found = lists::build_of_pull_from(pool, repo.id, branch).await?;
    }
    if let (None, Ok(id)) = (found, bare.parse()) {
        // Pages call a build by its id only if it has no other name.
        let build = builds::by_id(pool, BuildId(id)).await?.map(|full| full.build);
        found = build.filter(|build| build.number.is_none() && build.sha.is_none()).map(|build| build.id);
    }
    Ok(found)
}

/// The name of what an address leads to, on this server or on a forge.
fn in_address(repo: &Repo, text: &str) -> Option<String> {
    let address = if text.starts_with('/') { Url::parse("http://host").ok()?.join(text) } else { Url::parse(text) };
    let address = address.ok()?;
    let parts: Vec<_> = address.path_segments()?.collect();
    let in_path =
        parts.windows(2).rev().find_map(|pair| match (pair[0], pair[1].parse::<u64>(), Sha::parse(pair[1])) {
            ("builds", Ok(id), _) if parts[0] == "builds" => Some(format!("builds/{id}")),
            ("pull" | "pulls" | "merge_requests", Ok(number), _) => Some(format!("#{number}")),
            ("runs" | "pipelines" | "builds", Ok(number), _) => Some(number.to_string()),
            ("commit" | "commits" | "builds", _, Some(sha)) => Some(sha.to_string()),
            _ => None,
        });
    let in_query = || address.query_pairs().find(|(key, _)| key == "branch").map(|(_, branch)| branch.into());
    let as_branch = || {
        let path = percent_decode_str(address.path()).decode_utf8().ok()?;
        let (_, page) = path.trim_end_matches('/').split_once(&format!("/{}", repo.path))?;
        let named = BRANCH_PAGES.iter().find_map(|start| page.strip_prefix(start)).map(str::to_owned);
        named.or_else(|| Some(repo.default_branch.as_ref().filter(|_| page.is_empty())?.to_string()))
    };
    in_path.or_else(in_query).or_else(as_branch)
}
