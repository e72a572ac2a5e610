//! What spares the database and the forges from being asked the same thing again and again.

use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coverline_core::blob::Address;
use coverline_core::figures::Part;
use coverline_core::wire::WantedSources;
use coverline_core::{BuildId, Label, PullNumber, RepoId, Sha, Time, UserId};
use coverline_forge::{Permission, PullRequest};
use coverline_store::cleaning::{GRACE, Savings};
use coverline_store::texts::TextScope;
use futures_util::future::{BoxFuture, Shared};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::Mutex;

use super::known_texts::KnownTexts;

const DECODED_BYTES: u64 = 128 << 20;
const SOURCES_ANSWER_BYTES: u64 = 1 << 20;

/// A value, and its size in bytes.
type Decoded = (Arc<dyn Any + Send + Sync>, u32);

pub struct Caches {
    /// Values that pages read again and again. An address names the same value for ever, so none is ever stale.
    pub decoded: Cache<(RepoId, Address, TypeId), Decoded>,
    /// Held by whoever is making a value for `decoded`, so that the others who want it wait instead of making it too.
    pub making: Cache<(RepoId, Address, TypeId), Arc<Mutex<()>>>,
    /// Merged flags whose build was queued again before they could be published. Without them, a steady stream of
    /// shards would have every earlier shard merged anew. No row names their blobs, so they expire before those do.
    pub recent_parts: Cache<(BuildId, Option<Label>), Part>,
    /// Answers that found every changed source text stored, by the question's digest. Each job of a build asks the same.
    /// They expire before a text that was there can have been collected.
    pub sources_answers: Cache<(TextScope, Address), WantedSources>,
    pub known_texts: KnownTexts,
    pub permissions: PermissionCache,
    pub confirmed_pulls: ConfirmedPulls,
    pub forge_views: ForgeViewBudget,
    pub privacy: PrivacyChecks,
    /// What retention would free, where working that out was slow. Whoever is working it out holds the lock.
    pub savings: Mutex<Cache<RepoId, Savings>>,
}

impl Default for Caches {
    fn default() -> Self {
        // The default policy would turn away what was just uploaded, for having been read only once.
        let decoded = Cache::builder().eviction_policy(EvictionPolicy::lru());
        let answer_bytes = |_: &_, answer: &WantedSources| {
            let paths = answer.lacks_earlier.iter().flatten().map(|path| size_of::<String>() + path.len());
            u32::try_from(200 + paths.sum::<usize>()).unwrap_or(u32::MAX)
        };
        Self {
            decoded: decoded.max_capacity(DECODED_BYTES).weigher(|_, value: &Decoded| value.1).build(),
            making: Cache::builder().time_to_idle(Duration::from_mins(1)).build(),
            recent_parts: Cache::builder().max_capacity(1000).time_to_live(GRACE / 2).build(),
            sources_answers: Cache::builder()
                .max_capacity(SOURCES_ANSWER_BYTES)
                .weigher(answer_bytes)
                .time_to_live(GRACE / 2)
                .build(),
            known_texts: KnownTexts::default(),
            permissions: PermissionCache::default(),
            confirmed_pulls: ConfirmedPulls::default(),
            forge_views: ForgeViewBudget::default(),
            privacy: PrivacyChecks::default(),
            savings: Mutex::new(Cache::builder().time_to_live(Duration::from_secs(3600)).build()),
        }
    }
}

/// The keys hold the time of the sign-in, so that signing in again asks the forge afresh on every server.
pub struct PermissionCache {
    pub answers: Cache<(UserId, Time, RepoId), Permission>,
    /// People whom the forge just kept waiting. It is left alone for them a while, so that public pages stay quick.
    pub kept_waiting: Cache<(UserId, Time), ()>,
    pub readable: Cache<(UserId, Time), ReadableList>,
}

/// The repositories that the forge lists as readable for a person.
#[derive(Default)]
pub struct ListedRepos {
    pub forge_ids: HashSet<String>,
    /// In lower case.
    pub paths: HashSet<String>,
}

pub type ReadableList = Shared<BoxFuture<'static, Arc<ListedRepos>>>;

impl Default for PermissionCache {
    fn default() -> Self {
        Self {
            answers: Cache::builder().max_capacity(100_000).time_to_live(Duration::from_mins(5)).build(),
            readable: Cache::builder().max_capacity(500).time_to_live(Duration::from_mins(5)).build(),
            kept_waiting: Cache::builder().max_capacity(100_000).time_to_live(Duration::from_secs(20)).build(),
        }
    }
}

/// Open pull requests that the forge has confirmed to have a commit.
pub struct ConfirmedPulls {
    /// An entry lasts for the requests of one upload, and for shards that end together.
    pub pulls: Cache<(RepoId, PullNumber, Option<Sha>), PullRequest>,
    /// Strangers cause these checks, and must not use up the forge's rate limit, which statuses need too.
    pub checks: DefaultKeyedRateLimiter<RepoId>,
}

impl Default for ConfirmedPulls {
    fn default() -> Self {
        const CHECKS: Quota =
            Quota::per_minute(NonZeroU32::new(10).unwrap()).allow_burst(NonZeroU32::new(100).unwrap());
        Self {
            pulls: Cache::builder().max_capacity(10_000).time_to_live(Duration::from_secs(30)).build(),
            checks: RateLimiter::keyed(CHECKS),
        }
    }
}

/// Whether the repository is still public, or `None` if the forge gave no answer.
pub type PrivacyCheck = Shared<BoxFuture<'static, Option<bool>>>;

/// The questions that readers cause, of whether a forge still shows a repository as public.
pub struct PrivacyChecks {
    /// Those under way or just ended, so that a forge that fails is left alone a while.
    pub checks: Cache<RepoId, PrivacyCheck>,
    /// By the forge's name. Keeps a crawler from using up its rate limit, which statuses need too.
    pub calls: DefaultKeyedRateLimiter<String>,
}

impl Default for PrivacyChecks {
    fn default() -> Self {
        const CALLS: Quota = Quota::per_minute(NonZeroU32::new(30).unwrap()).allow_burst(NonZeroU32::new(500).unwrap());
        Self {
            checks: Cache::builder().time_to_live(Duration::from_secs(20)).build(),
            calls: RateLimiter::keyed(CALLS),
        }
    }
}

/// Bounds the source text that pages fetch from a forge.
pub struct ForgeViewBudget {
    /// Keeps a crawler from using up the forge's rate limit, which statuses need too.
    pub calls: DefaultKeyedRateLimiter<RepoId>,
    /// Repositories whose forge was just slow to fail, so that a page with many files waits for it once.
    pub stalled: Cache<RepoId, ()>,
    /// When a view last went without a text that the forge may yet give.
    pub last_gap: Cache<RepoId, Instant>,
}

impl Default for ForgeViewBudget {
    fn default() -> Self {
        Self {
            calls: RateLimiter::keyed(const { Quota::per_hour(NonZeroU32::new(1000).unwrap()) }),
            stalled: Cache::builder().time_to_live(Duration::from_secs(16)).build(),
            last_gap: Cache::builder().build(),
        }
    }
}

impl ForgeViewBudget {
    /// Whether something made of the repository's texts since then may lack one, and so must not be cached.
    pub fn has_gap_since(&self, repo: RepoId, since: Instant) -> bool {
        self.last_gap.get(&repo).is_some_and(|at| at >= since)
    }
}
