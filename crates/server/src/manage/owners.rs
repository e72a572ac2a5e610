//! Adding, changing and deleting an owner, and replacing its upload token.

use std::collections::BTreeSet;

use coverline_core::OwnerId;
use coverline_store::audit::Action;
use coverline_store::owners::{self, LockedOwner, Owner};
use coverline_store::repos;
use serde_json::{Map, Value, json};

use super::repos::differences;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::check_name;
use crate::app::secrets::{self, TokenKind};

/// Returns the owner and its upload token.
pub async fn add_owner(app: &App, forge: &str, path: &str, by: &str) -> Result<(Owner, String)> {
    let (db, forge, path) = (app.store.pool(), forge.trim(), path.trim().trim_matches('/'));
    check_name(forge, path)?;
    if !repos::by_names(db, forge, &[path.to_lowercase()]).await?.is_empty() {
        let problem = format!("{forge}/{path} is a repository. An owner is a leading part of its path.");
        return Err(Error::Conflict(problem));
    }
    let token = secrets::new_token(TokenKind::OwnerUpload);
    let owner = owners::create(db, forge, path, secrets::hash(&token), by).await?;
    let taken = || Error::Conflict(format!("The owner {forge}/{path} has already been added."));
    Ok((owner.ok_or_else(taken)?, token))
}

async fn lock(app: &App, owner: OwnerId) -> Result<LockedOwner> {
    app.store.lock_owner(owner).await?.ok_or(Error::NotFound("owner"))
}

#[derive(Debug, Default)]
pub struct OwnerChanges {
    /// Each key replaces that setting whole, and null takes the choice back.
    pub settings: Map<String, Value>,
    /// Replaces the locked keys.
    pub locked: Option<BTreeSet<String>>,
}

/// The repositories' builds follow through the queue.
pub async fn change_owner(app: &App, owner: &Owner, changes: OwnerChanges, by: &str) -> Result<()> {
    let mut tx = lock(app, owner.id).await?;
    let before = owners::settings(tx.db(), owner).await?;
    let (mut after, layer) = (before.clone(), before.settings.clone());
    if let Some(keys) = changes.locked {
        after.lock(keys)?;
    }
    // Checking patterns compiles them.
    after.settings = app.cpu.run(move || layer.patched(changes.settings)).await?;
    if after == before {
        return Ok(());
    }
    let inherited = owners::inherited(tx.db(), &owner.forge, &owner.path).await?;
    let [was, now] = [&before, &after].map(|chosen| json!(inherited.asked_by(&chosen.settings)));
    let mut details = differences("", &was, &now);
    details.extend(after.locked.difference(&before.locked).map(|key| format!("Locked {key}.")));
    details.extend(before.locked.difference(&after.locked).map(|key| format!("Unlocked {key}.")));
    for detail in &details {
        tx.record(by, Action::SettingChanged, detail).await?;
    }
    tx.set_settings(&after).await?;
    Ok(tx.commit().await?)
}

/// Returns the new token. The old one stops working at once.
pub async fn rotate_owner_token(app: &App, owner: OwnerId, by: &str) -> Result<String> {
    let token = secrets::new_token(TokenKind::OwnerUpload);
    let mut tx = lock(app, owner).await?;
    tx.set_upload_token(secrets::hash(&token)).await?;
    tx.record(by, Action::TokenRotated, "Replaced the upload token.").await?;
    tx.commit().await?;
    Ok(token)
}

/// Its settings and tokens go, and its repositories stay.
pub async fn delete_owner(app: &App, owner: OwnerId, by: &str) -> Result<()> {
    let mut tx = lock(app, owner).await?;
    tx.record(by, Action::OwnerDeleted, "Deleted the owner.").await?;
    tx.delete().await?;
    Ok(tx.commit().await?)
}
