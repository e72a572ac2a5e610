//! Uploads that an owner admits, by its token or by holding a CI job's repository. They add a missing one, as private.

use coverline_forge::CiIdentity;
use coverline_store::owners::{self, Owner};
use coverline_store::repos::{self, NewRepo, Repo, Visibility};
use coverline_store::upload_access;

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::{check_name, plain_name};
use crate::forges::adding;

/// `name` is `owner/name` or `forge/owner/name`.
pub async fn repo_for_token(app: &App, owner: &Owner, name: Option<&str>) -> Result<Repo> {
    let name = name.map(plain_name).filter(|name| !name.is_empty()).ok_or_else(|| {
        Error::Invalid(format!(
            "The token is that of the owner {}, so the request must name a repository: `--repo` for `coverline`, \
             `repo_name` for a Coveralls client, `--slug` for Codecov's, and `repo` for a raw upload.",
            owner.slug()
        ))
    })?;
    let (db, forge) = (app.store.pool(), owner.forge.as_str());
    let outside =
        || Error::Forbidden(format!("This token uploads only to repositories that are under {}.", owner.slug()));
    let path = owner.path_named(name).ok_or_else(outside)?;
    check_name(forge, path)?;

    let known = repos::by_name(db, forge, path).await?;
    if let Some(repo) = known.as_ref().filter(|repo| repo.path.eq_ignore_ascii_case(path)) {
        return Ok(repo.clone());
    }
    // The path is new, or a former one. Only the forge can tell whether another repository has taken that since.
    let on_forge = adding::find(app, forge, path).await;
    let is_same = |repo: &Repo| on_forge.as_ref().is_none_or(|found| repo.forge_repo_id == Some(found.id.to_string()));
    if let Some(renamed) = known.filter(is_same) {
        return Some(renamed).filter(|repo| owner.holds(forge, &repo.path)).ok_or_else(outside);
    }
    let path = on_forge.as_ref().map_or(path, |found| &found.path);
    if !owner.holds(forge, path) {
        return Err(outside());
    }
    let added_by = format!("the upload token of {}", owner.path);
    match adding::create(app, private_repo(forge, path, &added_by), on_forge.as_ref()).await {
        Ok((repo, _token)) => Ok(repo),
        // Parallel jobs add it at the same time, or it was here under an earlier name.
        Err(error @ Error::Conflict(_)) => repos::by_name(db, forge, path).await?.ok_or(error),
        Err(error) => Err(error),
    }
}

/// For a job whose repository has not been added. `None` if no owner holds it, or another repository has its path.
pub async fn repo_for_ci_job(app: &App, forge: &str, job: &CiIdentity) -> Result<Option<Repo>> {
    let (db, path, id) = (app.store.pool(), job.repo_path.as_str(), job.repo_id.to_string());
    let Some(owner) = owners::above(db, forge, path).await?.pop() else { return Ok(None) };
    check_name(forge, path)?;
    let added_by = format!("a CI job under {}", owner.path);
    let new = NewRepo { forge_repo_id: Some(id.clone()), ..private_repo(forge, path, &added_by) };
    match adding::create(app, new, None).await {
        Ok((repo, _token)) => Ok(Some(repo)),
        // Parallel jobs add it at the same time.
        Err(Error::Conflict(_)) => Ok(upload_access::bind_forge_id(db, forge, &id, path).await?),
        Err(error) => Err(error),
    }
}

fn private_repo<'a>(forge: &'a str, path: &'a str, added_by: &'a str) -> NewRepo<'a> {
    let visibility = Visibility::Private;
    NewRepo { forge, path, visibility, default_branch: None, forge_repo_id: None, forge_is_private: None, added_by }
}
