//! Adding, changing and deleting a repository, and replacing its tokens.

use std::collections::BTreeSet;

use coverline_core::names::one_line;
use coverline_core::{BranchName, RepoId};
use coverline_store::audit::{self, Action};
use coverline_store::repos::{self, NewRepo, Repo, Visibility};
use coverline_store::{Durability, badges, owners, upload_access};
use serde_json::{Map, Value, json};

use crate::accounts::{Viewer, own_repos};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::check_name;
use crate::app::secrets::{self, TokenKind};
use crate::builds::compute::reconfigure::{self, Changed};
use crate::forges::{adding, privacy};

/// The administrator may add any, and a person those that they administer on their forge. Returns the repository
/// and its upload token.
pub async fn add_repo(
    app: &App,
    viewer: &Viewer,
    forge: &str,
    path: &str,
    visibility: Visibility,
    default_branch: Option<&BranchName>,
) -> Result<(Repo, String)> {
    let (forge, path) = (forge.trim(), path.trim().trim_matches('/'));
    check_name(forge, path)?;
    let on_forge = match viewer {
        Viewer::Administrator => adding::find(app, forge, path).await,
        Viewer::Person(person) => Some(own_repos::find(app, person, forge, path).await?),
        other => return Err(other.refusal("Only the administrator or a repository's maintainer can add it.")),
    };
    let new = NewRepo {
        forge,
        path,
        visibility,
        default_branch,
        forge_repo_id: None,
        forge_is_private: None,
        added_by: viewer.name(),
    };
    let (mut repo, token) = adding::create(app, new, on_forge.as_ref()).await?;
    viewer.record(app, Action::RepoAdded, &format!("Added the repository {}.", repo.slug())).await?;
    if visibility == Visibility::Public && privacy::check(app, &repo).await == Some(false) {
        repo.visibility = Visibility::Private;
    }
    Ok((repo, token))
}

#[derive(Debug, Default)]
pub struct RepoChanges {
    /// See [`Layer::patched`].
    pub settings: Map<String, Value>,
    /// `Some(None)` unsets it.
    pub default_branch: Option<Option<BranchName>>,
}

pub async fn change_repo(app: &App, repo: RepoId, changes: RepoChanges, by: &str) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    let was = repos::by_id(tx.db(), repo).await?.ok_or(Error::NotFound("repository"))?;
    let before = repos::settings(tx.db(), repo).await?;
    // Checking patterns compiles them.
    let patching = {
        let before = before.clone();
        move || before.patched(changes.settings)
    };
    let settings = app.cpu.run(patching).await?;
    let inherited = owners::inherited(tx.db(), &was.forge, &was.path).await?;
    let mut differences = differences("", &json!(inherited.asked_by(&before)), &json!(inherited.asked_by(&settings)));
    let mut changed = Changed::Settings;
    if let Some(branch) = &changes.default_branch
        && repos::set_default_branch(&mut tx, branch.as_ref()).await?
    {
        changed = Changed::DefaultBranch;
        differences.push(difference("default_branch", &json!(was.default_branch), &json!(branch)));
    }
    for detail in &differences {
        audit::record(&mut tx, by, Action::SettingChanged, detail).await?;
    }
    if settings != before {
        repos::set_settings(&mut tx, &settings).await?;
    }
    if settings != before || !differences.is_empty() {
        reconfigure::request(app, &mut tx, changed).await?;
    }
    Ok(tx.commit().await?)
}

/// A sentence for each setting that differs.
pub(super) fn differences(prefix: &str, before: &Value, after: &Value) -> Vec<String> {
    let keys: BTreeSet<_> = [before, after].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    let changed = keys.into_iter().filter(|&key| before[key] != after[key]);
    let describe = |key: &String| match (&before[key], &after[key]) {
        (was, now) if was.is_object() || now.is_object() => differences(&format!("{prefix}{key}."), was, now),
        (was, now) => vec![difference(&format!("{prefix}{key}"), was, now)],
    };
    changed.flat_map(describe).collect()
}

fn difference(setting: &str, before: &Value, after: &Value) -> String {
    let shown = |value: &Value| if value.is_null() { "unset".to_owned() } else { one_line(&value.to_string(), 2000) };
    format!("Changed {setting} from {} to {}.", shown(before), shown(after))
}

/// Returns the new token. The old one stops working at once.
pub async fn rotate_upload_token(app: &App, repo: RepoId, by: &str) -> Result<String> {
    let token = secrets::new_token(TokenKind::Upload);
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    upload_access::set_token(&mut tx, secrets::hash(&token)).await?;
    audit::record(&mut tx, by, Action::TokenRotated, "Replaced the upload token.").await?;
    tx.commit().await?;
    Ok(token)
}

/// A second upload token that, unlike the first, can be given again. It ends when the first is replaced.
pub async fn repeatable_upload_token(app: &App, repo: RepoId, by: &str) -> Result<String> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    let first = upload_access::token_hash(&mut tx).await?;
    let token = secrets::derived_token(&mut tx, TokenKind::Upload, first).await?;
    if upload_access::set_derived_token(&mut tx, secrets::hash(&token)).await? {
        audit::record(&mut tx, by, Action::TokenMade, "Read an upload token through Coveralls' API.").await?;
    }
    tx.commit().await?;
    Ok(token)
}

/// Badges with the old token stop working at once.
pub async fn rotate_badge_token(app: &App, repo: RepoId, by: &str) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    badges::retire_token(tx.db(), repo).await?;
    audit::record(&mut tx, by, Action::TokenRotated, "Replaced the badge token.").await?;
    Ok(tx.commit().await?)
}

pub async fn set_fork_uploads(app: &App, repo: &Repo, accepted: bool, by: &str) -> Result<()> {
    if accepted && repo.visibility == Visibility::Private {
        return Err(Error::Conflict("Only a public repository can take uploads with no token.".to_owned()));
    }
    let mut tx = app.store.lock(repo.id, Durability::Flushed).await?;
    if upload_access::set_fork_uploads(&mut tx, accepted).await? {
        let detail = difference("fork_uploads", &json!(!accepted), &json!(accepted));
        audit::record(&mut tx, by, Action::SettingChanged, &detail).await?;
    }
    Ok(tx.commit().await?)
}

/// Its own audit log goes with it, so this is written to the server's.
pub async fn delete_repo(app: &App, repo: RepoId, by: &str) -> Result<()> {
    let mut tx = app.store.lock(repo, Durability::Flushed).await?;
    let slug = repos::by_id(tx.db(), repo).await?.ok_or(Error::NotFound("repository"))?.slug();
    audit::record_for_server(tx.db(), None, by, Action::RepoDeleted, &format!("Deleted the repository {slug}."))
        .await?;
    repos::delete(&mut tx).await?;
    tx.commit().await?;
    Ok(())
}
