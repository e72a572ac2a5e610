//! Which of very many private repositories a person may read, without a question to the forge about each.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use coverline_core::RepoId;
use coverline_forge::Permission;
use coverline_store::repos::Repo;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use tokio::time::{Instant, timeout};

use super::Person;
use crate::app::App;
use crate::app::caches::{ListedRepos, ReadableList};
use crate::app::error::Result;

/// About this many the forge is asked at once. For more, it is first asked for its list.
const BATCH: usize = 30;
/// For one request, since the questions count against the person's rate limit.
const MAX_BATCHES: usize = 10;
/// How long a request waits for the list, and how long it then goes on asking.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Readable {
    pub ids: HashSet<RepoId>,
    /// Whether some are still unknown. What has been learned is kept a while, so the next request gets further.
    pub partial: bool,
}

impl Person {
    pub(super) async fn readable_among(self: &Arc<Self>, app: &App, repos: &[&Repo]) -> Result<Readable> {
        let remembered =
            |repo: &Repo| app.caches.permissions.answers.get(&(self.user.id, self.user.signed_in_at, repo.id));
        let mut unknown: Vec<_> =
            repos.iter().copied().filter(|repo| repo.forge == self.user.forge && remembered(repo).is_none()).collect();
        let mut ids = HashSet::new();
        if unknown.len() > BATCH {
            let listed = timeout(PATIENCE, self.readable_list(app)).await.unwrap_or_default();
            // By the forge's id where that is known, since a path can pass to another repository.
            let is_listed = |repo: &Repo| match &repo.forge_repo_id {
                Some(id) => listed.forge_ids.contains(id),
                None => listed.paths.contains(&repo.path.to_lowercase()),
            };
            ids.extend(unknown.extract_if(.., |repo| is_listed(repo)).map(|repo| repo.id));
        }
        let started = Instant::now();
        for batch in unknown.chunks(BATCH).take(MAX_BATCHES) {
            try_join_all(batch.iter().map(|repo| self.permission(app, repo))).await?;
            if started.elapsed() > PATIENCE {
                break;
            }
        }
        let confirmed = repos.iter().filter(|repo| remembered(repo).is_some_and(|known| known != Permission::None));
        ids.extend(confirmed.map(|repo| repo.id));
        Ok(Readable { ids, partial: unknown.iter().any(|repo| remembered(repo).is_none()) })
    }

    /// The reading goes on if the request stops waiting for it. A list that fails is empty.
    fn readable_list(self: &Arc<Self>, app: &App) -> ReadableList {
        app.caches.permissions.readable.get_with((self.user.id, self.user.signed_in_at), || {
            let (person, app) = (self.clone(), app.clone());
            let listing = tokio::spawn(async move {
                let forge = &person.forge;
                let listed = person.ask(&app, |token| async move { forge.readable_repositories(&token).await }).await;
                let listed = listed.inspect_err(|error| tracing::warn!(%error, "cannot list a person's repositories"));
                let names = listed.into_iter().flatten().map(|repo| (repo.id.to_string(), repo.path.to_lowercase()));
                let (forge_ids, paths) = names.unzip();
                Arc::new(ListedRepos { forge_ids, paths })
            });
            listing.map(Result::unwrap_or_default).boxed().shared()
        })
    }
}
