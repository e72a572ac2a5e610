//! Parsing the changed files on the idle cores, ahead of the judge.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use coverline_core::outline::{Language, Outline, Outliner};
use coverline_core::{GitBlobId, text};

use crate::git::read_inside;

type Parsed = Option<Arc<Outline>>;
type Slot = Arc<OnceLock<Parsed>>;

#[derive(Default)]
struct Outlines(Mutex<HashMap<(Language, GitBlobId), Slot>>);

impl Outlines {
    /// Two threads that ask for one text parse it once.
    fn of(&self, language: Language, text: &[u8]) -> Parsed {
        let key = (language, GitBlobId::of(text));
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| coverline_syntax::outline(language, text).map(Arc::new)).clone()
    }
}

/// Runs `work`, which is likely to ask for the files at `paths` in that order, while other threads start from the last.
pub fn parsing_ahead<T>(root: &Path, paths: Vec<&str>, work: impl FnOnce(Outliner) -> T) -> T {
    let (outlines, waiting) = (Outlines::default(), Mutex::new(paths));
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || waiting().pop();
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, NonZeroUsize::get) {
            scope.spawn(|| {
                while let Some(path) = next() {
                    if let Some(language) = Language::of(path)
                        && let Some(source) = read_inside(root, path)
                    {
                        outlines.of(language, &text::decode(&source));
                    }
                }
            });
        }
        let result = work(&|language, text| outlines.of(language, text));
        waiting().clear();
        result
    })
}
