//! Reading source texts.

use std::collections::HashMap;
use std::sync::Arc;

use coverline_core::blob::{self, Address};
use coverline_core::{TextDigest, text};
use coverline_store::builds::FullBuild;
use coverline_store::texts::TextScope;

use super::{Content, halves};
use crate::app::error::Result;

impl Content<'_> {
    /// The texts that are known, with UTF-16 turned into UTF-8.
    pub async fn texts(self, scope: TextScope, digests: &[TextDigest]) -> Result<HashMap<TextDigest, Arc<[u8]>>> {
        let (mut texts, mut wanted) = (HashMap::new(), Vec::new());
        for &digest in digests {
            match self.cached::<Arc<[u8]>>(text_key(scope, digest)) {
                Some(text) => drop(texts.insert(digest, Arc::clone(&*text))),
                None => wanted.push(digest),
            }
        }
        let (first, second) = halves(&wanted);
        let stored = tokio::try_join!(self.stored_texts(scope, first), self.stored_texts(scope, second))?;
        texts.extend(stored.0.into_iter().chain(stored.1));
        Ok(texts)
    }

    /// For a text, as [`Self::texts`] gives it, that is likely to be read soon.
    pub fn keep_text(self, scope: TextScope, digest: TextDigest, text: Arc<[u8]>) {
        let bytes = text.len();
        self.remember(text_key(scope, digest), &Arc::new(text), bytes);
    }

    async fn stored_texts(self, scope: TextScope, digests: &[TextDigest]) -> Result<HashMap<TextDigest, Arc<[u8]>>> {
        if digests.is_empty() {
            return Ok(HashMap::new());
        }
        let stored = self.app.store.get_texts(scope, digests).await?;
        let bytes = stored.values().map(|text| text.data.len()).sum();
        let decoded = |data: &[u8]| blob::decompress(data).map(|bytes| text::decode(&bytes).into());
        let expand = move || stored.iter().map(|(digest, text)| Ok((*digest, decoded(&text.data)?))).collect();
        self.work(bytes, expand).await
    }

    /// The text, if it is stored and the build may use it.
    pub async fn text(self, full: &FullBuild, digest: Option<TextDigest>) -> Result<Option<Arc<[u8]>>> {
        let Some(digest) = digest else { return Ok(None) };
        let scope = full.build.text_scope();
        let text = self.texts(scope, &[digest]).await?.remove(&digest);
        Ok(text.inspect(|text| self.keep_text(scope, digest, text.clone())))
    }
}

fn text_key(scope: TextScope, digest: TextDigest) -> Address {
    Address::of(format!("{:?} {digest:?}", scope.unverified_in).as_bytes())
}
