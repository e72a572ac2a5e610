//! Outlines of source texts, kept by the text's digest.

use std::any::TypeId;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coverline_core::blob::Address;
use coverline_core::outline::{Language, Outline};
use coverline_core::{GitBlobId, RepoId, TextDigest};
use coverline_store::texts::TextScope;

use crate::app::App;
use crate::app::error::Result;

/// Each text has a limit of its own. This one keeps many slow texts from holding a worker.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const TEXTS_PER_TURN: usize = 8;

/// `None` for a text that does not parse.
type Parsed = Option<Arc<Outline>>;

/// For one piece of work, such as judging a build.
#[derive(Clone)]
pub struct Outlines {
    app: App,
    scope: TextScope,
    deadline: Instant,
}

impl Outlines {
    pub fn new(app: &App, scope: TextScope) -> Self {
        Self { app: app.clone(), scope, deadline: Instant::now() + TIME_LIMIT }
    }

    /// This is CPU work. Two threads that ask for one text parse it once.
    pub fn of(&self, language: Language, text: &[u8]) -> Parsed {
        if Instant::now() > self.deadline {
            return None;
        }
        let (parsed, _) = self.app.caches.decoded.get_with(self.key(language, GitBlobId::of(text)), || {
            let parsed: Parsed = coverline_syntax::outline(language, text).map(Arc::new);
            let weight = 200 + parsed.as_ref().map_or(0, |outline| outline.weight());
            (Arc::new(parsed), u32::try_from(weight).unwrap_or(u32::MAX))
        });
        parsed.downcast_ref::<Parsed>()?.clone()
    }

    /// Parses stored texts before they are asked for.
    pub async fn prepare(self, mut texts: Vec<(Language, GitBlobId)>) -> Result<()> {
        texts.retain(|&(language, id)| !self.app.caches.decoded.contains_key(&self.key(language, id)));
        for batch in texts.chunks(TEXTS_PER_TURN) {
            let digests: Vec<_> = batch.iter().map(|(_, id)| TextDigest::Git(*id)).collect();
            let stored = self.app.content(self.scope.repo).texts(self.scope, &digests).await?;
            let (outlines, batch) = (self.clone(), batch.to_vec());
            let parsing = move || {
                for (language, id) in batch {
                    stored.get(&TextDigest::Git(id)).and_then(|text| outlines.of(language, text));
                }
            };
            self.app.cpu.run(parsing).await;
        }
        Ok(())
    }

    /// A digest can be made to collide, so an unverified upload's outlines stay in its pull request.
    fn key(&self, language: Language, id: GitBlobId) -> (RepoId, Address, TypeId) {
        let name = format!("{:?} {language:?} {id}", self.scope.unverified_in);
        (self.scope.repo, Address::of(name.as_bytes()), TypeId::of::<Parsed>())
    }
}
