//! What maintainers do, whether through the API or a form.

use coverline_core::figures::{Verdict, Waiver};
use coverline_core::names::one_line;
use coverline_core::settings::Settings;
use coverline_core::{BranchName, BuildId, JobId, RepoId};
use coverline_store::branches::{self, Among};
use coverline_store::builds::{self, Build, facts};
use coverline_store::repos::{self, NewRepo, Repo, Visibility};
use coverline_store::{Durability, Locked, jobs, pulls};
use serde_json::{Map, Value};

use crate::app::App;
use crate::error::{Error, Result};
use crate::secrets::{self, TokenKind};

/// These begin addresses of the server's own, and a forge's name begins a repository's.
const RESERVED_FORGES: [&str; 9] =
    ["api", "builds", "healthz", "jobs", "metrics", "repos", "rerun_build", "upload", "webhook"];
const MAX_PATH_BYTES: usize = 255;

/// Returns the repository and its upload token.
pub async fn create_repo(
    app: &App,
    forge: &str,
    path: &str,
    visibility: Visibility,
    default_branch: Option<&BranchName>,
) -> Result<(Repo, String)> {
    let (forge, path) = (forge.trim(), path.trim().trim_matches('/'));
    let is_part = |part: &str| {
        !matches!(part, "" | "." | ".." | "-")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    if !is_part(forge) || forge.len() > MAX_PATH_BYTES || RESERVED_FORGES.contains(&forge) {
        return Err(Error::Invalid(format!(
            "A forge's name is one word of letters, digits, `.`, `_` and `-`, such as `github`, and none of: {}.",
            RESERVED_FORGES.join(", ")
        )));
    }
    if !path.split('/').all(is_part) || path.len() > MAX_PATH_BYTES {
        let remedy =
            "A repository's path is its name on the forge, such as `acme/shop`: letters, digits, `.`, `_` and `-`.";
        return Err(Error::Invalid(remedy.to_owned()));
    }
    let token = secrets::new_token(TokenKind::Upload);
    let new = NewRepo { forge, path, visibility, default_branch, upload_token: secrets::hash(&token) };
    let repo = repos::create(app.store.pool(), &new).await?;
    Ok((repo.ok_or_else(|| Error::Conflict(format!("The repository {forge}/{path} has already been added.")))?, token))
}

#[derive(Debug, Default)]
pub struct RepoChanges {
    /// See [`Settings::patched`].
    pub settings: Map<String, Value>,
    pub visibility: Option<Visibility>,
    /// `Some(None)` unsets it.
    pub default_branch: Option<Option<BranchName>>,
}

pub async fn change_repo(app: &App, repo: RepoId, changes: RepoChanges) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    let before = repos::settings(tx.db(), repo).await?;
    let settings = before.patched(changes.settings)?;
    if let Some(visibility) = changes.visibility {
        repos::set_visibility(&mut tx, visibility).await?;
    }
    if let Some(branch) = &changes.default_branch {
        repos::set_default_branch(&mut tx, branch.as_ref()).await?;
    }
    if settings != before || changes.default_branch.is_some() {
        apply_settings(&mut tx, &settings).await?;
    }
    Ok(tx.commit().await?)
}

/// Changed settings apply to new builds, branch heads and open pull requests. History stays as it was judged.
async fn apply_settings(tx: &mut Locked, settings: &Settings) -> Result<()> {
    repos::set_settings(tx, settings).await?;
    let mut current = pulls::open_builds(tx).await?;
    for branch in branches::names(tx).await? {
        for among in [Among::All, Among::Completed] {
            current.extend(branches::newest(tx, &branch, among).await?);
        }
    }
    let affected = facts::apply_settings(tx, &current).await?;
    Ok(facts::recompute(tx, &affected).await?)
}

pub async fn delete_repo(app: &App, repo: RepoId) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    repos::delete(&mut tx).await?;
    Ok(tx.commit().await?)
}

pub async fn delete_job(app: &App, build: &Build, job: JobId) -> Result<()> {
    let mut tx = app.store.lock(build.repo_id, Durability::Flushed).await?;
    if !jobs::delete(&mut tx, build.id, job).await? {
        return Err(Error::NotFound("job in this build"));
    }
    let now = tx.now;
    facts::reopen(&mut tx, build.id, now).await?;
    Ok(tx.commit().await?)
}

pub async fn recompute(app: &App, repo: RepoId, build: BuildId) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    facts::recompute(&mut tx, &[build]).await?;
    Ok(tx.commit().await?)
}

/// Lets a failed verdict through for the build's commit. A new push is judged afresh.
pub async fn waive(app: &App, build: &Build, reason: &str, by: &str) -> Result<()> {
    let reason = one_line(reason, 500);
    if reason.is_empty() {
        return Err(Error::Invalid("A waiver needs a reason.".to_owned()));
    }
    if !matches!(build.verdict(), Verdict::Failed | Verdict::Waived) {
        return Err(Error::Conflict(format!(
            "Only a failed verdict can be waived, and this one is {}.",
            build.verdict().as_str()
        )));
    }
    set_waiver(app, build, Some((reason, by))).await
}

pub async fn withdraw_waiver(app: &App, build: &Build) -> Result<()> {
    set_waiver(app, build, None).await
}

async fn set_waiver(app: &App, build: &Build, waiver: Option<(String, &str)>) -> Result<()> {
    let mut tx = app.store.lock(build.repo_id, Durability::Flushed).await?;
    let waiver = waiver.map(|(reason, by)| Waiver { reason, by: by.to_owned(), at: tx.now });
    builds::set_waiver(&mut tx, build.id, waiver.as_ref()).await?;
    Ok(tx.commit().await?)
}
