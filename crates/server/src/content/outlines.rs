//! Outlines of source texts, kept by the text's digest.

use std::any::TypeId;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coverline_core::RepoId;
use coverline_core::blob::Address;
use coverline_core::outline::{Focus, Language, Outline};

use crate::app::App;

/// Each text has a limit of its own. This one keeps many slow texts from holding a worker.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// `None` for a text that does not parse.
type Parsed = Option<Arc<Outline>>;

/// For one piece of work, such as judging a build.
pub struct Outlines {
    app: App,
    repo: RepoId,
    deadline: Instant,
}

impl Outlines {
    pub fn new(app: &App, repo: RepoId) -> Self {
        Self { app: app.clone(), repo, deadline: Instant::now() + TIME_LIMIT }
    }

    /// This is CPU work. Two threads that ask for one text parse it once.
    pub fn of(&self, language: Language, text: &[u8], focus: &Focus) -> Parsed {
        if Instant::now() > self.deadline {
            return None;
        }
        let (parsed, _) = self.app.caches.decoded.get_with(self.key(language, text, focus), || {
            let parsed: Parsed = coverline_syntax::outline(language, text, focus).map(Arc::new);
            let weight = 200 + parsed.as_ref().map_or(0, |outline| outline.weight());
            (Arc::new(parsed), u32::try_from(weight).unwrap_or(u32::MAX))
        });
        parsed.downcast_ref::<Parsed>()?.clone()
    }

    fn key(&self, language: Language, text: &[u8], focus: &Focus) -> (RepoId, Address, TypeId) {
        let name = format!("{language:?} {:?} {focus:?}", Address::of(text));
        (self.repo, Address::of(name.as_bytes()), TypeId::of::<Parsed>())
    }
}
