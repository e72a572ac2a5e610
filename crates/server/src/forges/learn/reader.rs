//! What computing a build reads from the forge. A failure leaves a gap, which the build's lookup comes back to.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use coverline_core::base::BaseReason;
use coverline_core::compare::{Evidence, Side, Version};
use coverline_core::{BuildId, RepoId, Sha};
use coverline_store::Durability;
use coverline_store::builds::{Build, FullBuild};
use coverline_store::forges::lookups::{self, Changes, LookupState};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::texts::{self, Text, Wanted};
use crate::app::error::Result;
use crate::forges::{Attempt, Failure, Remote, within};

/// What came in time is kept, so a large change is finished by later attempts.
const READING_TIME: Duration = Duration::from_secs(15);
const CALLS_AT_ONCE: usize = 8;
const MAX_TEXTS: usize = 1000;
/// Of files that differ by their digests though the forge shows no change, as when checkouts differ in line ends.
const MAX_UNCHANGED_TEXTS: usize = 100;
const MAX_START_TEXTS: usize = 100;
const MAX_START_TEXT_BYTES: usize = 1 << 20;
const MAX_TEXT_BYTES: usize = 128 << 20;

pub struct Reader {
    remote: Remote,
    repo: RepoId,
    build: BuildId,
    /// Cleared by the first failure, so that a forge that is down holds up no worker.
    is_answering: AtomicBool,
}

impl Reader {
    pub(super) fn new(remote: Remote, build: &Build, lookup: LookupState) -> Self {
        Self { remote, repo: build.repo_id, build: build.id, is_answering: (lookup == LookupState::Answered).into() }
    }

    /// To be asked once the reading is done.
    pub fn warning(&self) -> Option<String> {
        (!self.is_answering.load(Ordering::Relaxed)).then(|| {
            "The forge has not answered, so the base, the settings file or some source text may be missing. The \
             build's deliveries say why, and whether it will be asked again."
                .to_owned()
        })
    }

    /// Every path that differs from the base, or would in a test merge that may have been tested, if the forge can tell.
    pub async fn changes(&self, base: &FullBuild, reason: BaseReason, build: &Build) -> Result<Option<Changes>> {
        let Some(mut changes) = self.changes_of_commit(base, reason, build).await? else { return Ok(None) };
        if let Some(merge) = lookups::possible_merge(self.remote.app.store.pool(), self.repo, self.build).await? {
            let Some(of_target) = merge.target_changes else { return Ok(None) };
            for (path, change) in of_target {
                changes.entry(path).or_insert(change);
            }
        }
        Ok(Some(changes))
    }

    async fn changes_of_commit(&self, base: &FullBuild, reason: BaseReason, build: &Build) -> Result<Option<Changes>> {
        let (Some(before), Some(now), Some(figures)) = (&base.build.sha, &build.sha, &base.figures) else {
            return Ok(None);
        };
        let app = &self.remote.app;
        let db = app.store.pool_for(Durability::Relaxed);
        if let Some(known) = lookups::changes(db, self.repo, self.build, before).await? {
            return Ok(Some(known));
        }
        let is_ancestor = matches!(reason, BaseReason::Parent | BaseReason::MergeBase | BaseReason::Ancestor);
        let asking = async {
            let listing = app.content(self.repo).listing(figures.listing).await?;
            if !self.remote.has_paths_of(&listing, before).await? {
                return Ok(None);
            }
            self.remote.changes(before, now, is_ancestor).await
        };
        let changes = self.attempt(asking).await?.flatten();
        if let Some(changes) = &changes {
            lookups::set_changes(db, self.repo, self.build, before, changes).await?;
        }
        Ok(changes)
    }

    /// Fills in the texts that `versions` still lack.
    pub async fn supply(
        &self,
        mut versions: Vec<&mut Version>,
        evidence: &Evidence,
        base: &Build,
        build: &Build,
    ) -> Result<()> {
        versions.retain(|version| version.text.is_none());
        keep_to_the_change(&mut versions, evidence);
        let mut unasked = Vec::new();
        let (before, now): (Vec<_>, Vec<_>) = versions.into_iter().partition(|version| version.side == Side::Before);
        for (build, versions) in [(build, now), (base, before)] {
            let paths: Vec<_> = versions.iter().map(|version| version.path.as_str()).collect();
            let mut known = texts::known(&self.remote.app, build, &paths).await?;
            for version in versions {
                match known.remove(&version.path) {
                    Some(text) => fill(version, text),
                    None => unasked.push((build, version)),
                }
            }
        }
        let fetches: Vec<_> = unasked.into_iter().map(|(build, version)| self.fetch(build, version)).collect();
        let fetching = async {
            let (mut fetches, mut bytes) = (stream::iter(fetches).buffer_unordered(CALLS_AT_ONCE), 0);
            while bytes < MAX_TEXT_BYTES
                && let Some(size) = fetches.next().await
            {
                bytes += size?;
            }
            Ok(())
        };
        self.attempt(fetching).await.map(drop)
    }

    /// The texts that `paths` have in `commit`, as far as the forge gives them.
    pub async fn texts_at(
        &self,
        build: &Build,
        commit: &Sha,
        paths: BTreeSet<String>,
    ) -> Result<Vec<(String, Option<Arc<[u8]>>)>> {
        let fetch = |path: String| async move {
            let text = self.remote.read_file(build, commit, &path, MAX_START_TEXT_BYTES).await?;
            Ok((path, text.map(Arc::from)))
        };
        let fetches: Vec<_> = paths.into_iter().take(MAX_START_TEXTS).map(fetch).collect();
        let fetching = stream::iter(fetches).buffer_unordered(CALLS_AT_ONCE).try_collect();
        Ok(self.attempt(fetching).await?.unwrap_or_default())
    }

    /// Returns the text's size.
    async fn fetch(&self, build: &Build, version: &mut Version) -> Attempt<usize> {
        let wanted = Wanted { path: &version.path, digest: version.digest, last_line: version.last_line() };
        let text = self.remote.fetch_text(build, wanted).await?;
        fill(version, text);
        Ok(version.text.as_ref().map_or(0, |text| text.len()))
    }

    async fn attempt<T>(&self, work: impl Future<Output = Attempt<T>>) -> Result<Option<T>> {
        if !self.is_answering.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let error = match within(&self.remote.app, READING_TIME, work).await {
            Ok(value) => return Ok(Some(value)),
            Err(Failure::Own(error)) => return Err(error),
            Err(Failure::Forge(error)) => error,
        };
        self.is_answering.store(false, Ordering::Relaxed);
        let mut tx = self.remote.app.store.lock(self.repo, Durability::Relaxed).await?;
        let before = super::current(&mut tx, self.build).await?;
        if let Some(retry_at) = super::note_failure(&mut tx, self.build, &before, &error, true).await? {
            lookups::enqueue(&mut tx, self.build, retry_at).await?;
        }
        tx.commit().await?;
        Ok(None)
    }
}

fn fill(version: &mut Version, text: Option<Text>) {
    if let Some(Text { digest, bytes }) = text {
        (version.digest, version.text) = (Some(digest), Some(bytes));
    }
}

/// The number of calls must follow the size of the change, not that of the repository.
fn keep_to_the_change(versions: &mut Vec<&mut Version>, evidence: &Evidence) {
    let mut unchanged = 0;
    versions.retain(|version| {
        let is_changed = match &evidence.changed {
            Some(changed) => changed.contains_key(&version.path),
            None => version.digest.is_some(),
        };
        unchanged += usize::from(!is_changed);
        is_changed || unchanged <= MAX_UNCHANGED_TEXTS
    });
    versions.truncate(MAX_TEXTS);
}
