//! What the server tells the forges, and what it learns from them.

use coverline_forge::{ForgeRepoId, RepoRef};
use coverline_store::repos::Repo;

pub fn repo_ref(repo: &Repo) -> RepoRef {
    let id = repo.forge_repo_id.as_deref().and_then(|id| id.parse().ok());
    RepoRef { path: repo.path.clone(), id: id.map(ForgeRepoId) }
}
