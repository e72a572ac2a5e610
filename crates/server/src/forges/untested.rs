//! Whether a commit that skipped its tests changed anything that they could measure.

use std::time::Duration;

use coverline_core::settings::Settings;
use coverline_core::{PullNumber, Sha, path};
use coverline_forge::{ChangedPath, OrAbsent};
use coverline_store::repos::Repo;
use coverline_store::{branches, builds};

use super::{Attempt, Failure, Remote, within};
use crate::app::App;
use crate::app::error::Result;

const PATIENCE: Duration = Duration::from_secs(8);
/// The extensions of prose, data and pictures.
const NOT_CODE: &str =
    "adoc cfg conf css csv gif ico ini jpeg jpg json lock md pdf png rst svg toml txt webp xml yaml yml";

/// The paths that the pull request, or else the commit, changed and that may be code. `None` if no forge tells.
pub async fn changed_code(app: &App, repo: &Repo, sha: &Sha, pull: Option<PullNumber>) -> Result<Option<Vec<String>>> {
    let Some(remote) = Remote::of(app, repo) else { return Ok(None) };
    let changed = match within(app, PATIENCE, changed_paths(&remote, sha, pull)).await {
        Ok(Some(changed)) => changed,
        Ok(None) | Err(Failure::Forge(_)) => return Ok(None),
        Err(Failure::Own(error)) => return Err(error),
    };
    let ignore = default_branch_settings(app, repo).await?.ignore;
    let paths = changed.into_iter().flat_map(|change| [Some(change.path), change.renamed_from]).flatten();
    Ok(Some(paths.filter(|path| may_be_code(path) && !ignore.matches(path)).collect()))
}

fn may_be_code(path: &str) -> bool {
    let name = path::file_name(path).trim_start_matches('.');
    path::extension(name).is_some_and(|own| !NOT_CODE.split(' ').any(|other| other.eq_ignore_ascii_case(own)))
}

async fn changed_paths(remote: &Remote, sha: &Sha, pull: Option<PullNumber>) -> Attempt<Option<Vec<ChangedPath>>> {
    let Remote { forge, repo, .. } = remote;
    let start = if let Some(number) = pull {
        forge.pull_merge_base(repo, &forge.pull_request(repo, number).await?, sha).await?
    } else {
        let commit = forge.ancestry(repo, sha).await?.commits.into_iter().find(|commit| commit.sha == *sha);
        commit.and_then(|commit| commit.parents.into_iter().next())
    };
    let Some(start) = start else { return Ok(None) };
    Ok(forge.changed_paths(repo, &start, sha).await.or_absent()?.flatten())
}

async fn default_branch_settings(app: &App, repo: &Repo) -> Result<Settings> {
    let db = app.store.pool();
    if let Some(branch) = &repo.default_branch
        && let Some(latest) = branches::latest(db, repo.id, branch).await?
        && let Some(full) = builds::by_id(db, latest).await?
    {
        return Ok(full.status.settings);
    }
    Ok(Settings::default())
}
