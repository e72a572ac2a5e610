//! The repositories that a person may add: those that they administer on their forge.

use std::collections::HashMap;
use std::sync::Arc;

use coverline_core::RepoId;
use coverline_forge::{Permission, RepoRef, Repository};
use coverline_store::forges::repos;
use coverline_store::repos::Visibility;
use serde::Serialize;
use utoipa::ToSchema;

use super::Person;
use super::person::unanswered;
use crate::app::App;
use crate::app::error::{Error, Result};

pub const ADMINISTRATOR_ONLY: &str = "Only the administrator adds repositories to this server. Ask them to add yours, or \
                                      to let people add their own with `add_under` in the configuration.";

#[derive(Serialize, ToSchema)]
pub struct OwnRepository {
    pub path: String,
    /// On the forge.
    #[schema(value_type = String, pattern = "^(public|private)$")]
    pub visibility: Visibility,
    /// Null until it is added.
    pub id: Option<RepoId>,
}

/// In the order of their paths.
pub async fn list(app: &App, person: &Arc<Person>) -> Result<Vec<OwnRepository>> {
    let mut own = on_forge(app, person).await?;
    own.sort_by_cached_key(|repo| repo.path.to_lowercase());
    let paths: Vec<_> = own.iter().map(|repo| repo.path.to_lowercase()).collect();
    let ids: Vec<_> = own.iter().map(|repo| repo.id.to_string()).collect();
    let added = repos::find_all(app.store.pool(), &person.user.forge, &ids, &paths).await?;
    // By the forge's id where that is known, since a path can change and can pass to another repository.
    let added: HashMap<_, _> = added
        .into_iter()
        .map(|repo| (repo.forge_repo_id.unwrap_or_else(|| repo.path.to_lowercase()), repo.id))
        .collect();
    let listed = own.into_iter().zip(paths).map(|(repo, key)| OwnRepository {
        path: repo.path,
        visibility: match repo.visibility {
            coverline_forge::Visibility::Public => Visibility::Public,
            coverline_forge::Visibility::Private => Visibility::Private,
        },
        id: added.get(&repo.id.to_string()).or(added.get(&key)).copied(),
    });
    Ok(listed.collect())
}

pub async fn find(app: &App, person: &Arc<Person>, forge: &str, path: &str) -> Result<Repository> {
    if forge == person.user.forge && app.config.accounts.lets_people_add(forge, path) {
        if let Some(listed) = on_forge(app, person).await?.into_iter().find(|repo| repo.path.eq_ignore_ascii_case(path))
        {
            return Ok(listed);
        }
        // The list stops at about a thousand, and a GitHub OAuth app's holds nothing private.
        let (api, name) = (&person.forge, &RepoRef::by_path(path));
        if person.ask(app, |token| async move { api.permission(&token, name).await }).await? == Permission::Admin {
            let found = api.repository(name).await.map_err(unanswered)?;
            // The forge follows a transfer to another owner.
            if app.config.accounts.lets_people_add(forge, &found.path) {
                return Ok(found);
            }
        }
    }
    Err(Error::Forbidden(match app.config.accounts.add_under.as_slice() {
        [] => ADMINISTRATOR_ONLY.to_owned(),
        owners => format!(
            "You can add only a repository that you administer on {}, under: {}. Ask this server's administrator to add \
             any other.",
            person.user.forge,
            owners.join(", ")
        ),
    }))
}

async fn on_forge(app: &App, person: &Arc<Person>) -> Result<Vec<Repository>> {
    let forge = &person.forge;
    let mut own = person.ask(app, |token| async move { forge.administered_repositories(&token).await }).await?;
    own.retain(|repo| app.config.accounts.lets_people_add(&person.user.forge, &repo.path));
    Ok(own)
}
