//! Which of an owner's repositories a viewer may see, and so whether they may see the owner.

use std::collections::HashSet;

use coverline_store::owners::{self, Owner};
use coverline_store::repos::Repo;

use super::{Access, Reach, Viewer};
use crate::app::App;
use crate::app::error::Result;
use crate::forges::privacy;

pub struct VisibleRepos {
    /// In order of path.
    pub repos: Vec<Repo>,
    /// Whether private repositories were left out because the forge was not asked about all of them.
    pub partial: bool,
}

impl Viewer {
    /// `None` if the owner is hidden from them. It is, unless they may see one of its repositories or hold its token.
    pub async fn visible_under(&self, app: &App, owner: &Owner) -> Result<Option<VisibleRepos>> {
        let mut repos = owners::repos(app.store.pool(), owner.id).await?;
        let is_open = |repo: &Repo| self.access_by_token(repo) >= Access::Read || privacy::is_listed(app, repo);
        let mut hidden: HashSet<_> = repos.iter().filter(|repo| !is_open(repo)).map(|repo| repo.id).collect();
        let mut partial = false;
        if let Self::Person(person) = self {
            let private: Vec<_> = repos.iter().filter(|repo| hidden.contains(&repo.id)).collect();
            let readable = person.readable_among(app, &private).await?;
            partial = readable.partial;
            hidden.retain(|id| !readable.ids.contains(id));
        }
        repos.retain(|repo| !hidden.contains(&repo.id));
        let knows_owner = match self {
            Self::Administrator => true,
            Self::Reader(Reach::Owner(own)) => own.id == owner.id || own.holds(&owner.forge, &owner.path),
            _ => false,
        };
        Ok((knows_owner || !repos.is_empty()).then_some(VisibleRepos { repos, partial }))
    }
}
