//! Which of an upload's source texts the repository lacks, and storing them.

use std::collections::HashSet;
use std::time::Instant;

use coverline_core::GitBlobId;
use coverline_store::texts::NewText;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::Result;
use crate::app::known_texts::ScopeSinceCleaning;

/// In the same order.
pub async fn missing(app: &App, sender: &Sender, ids: &[GitBlobId]) -> Result<Vec<GitBlobId>> {
    let (known, now) = (&app.caches.known_texts, Instant::now());
    let mut asked = known.unknown(scope_of(sender), ids, now);
    if asked.is_empty() {
        return Ok(asked);
    }
    let missing = app.store.missing_texts(sender.text_scope(), &asked).await?;
    let lacking: HashSet<_> = missing.iter().collect();
    asked.retain(|id| !lacking.contains(id));
    known.add(scope_of(sender), &asked, now);
    Ok(missing)
}

pub async fn store(app: &App, sender: &Sender, texts: Vec<NewText>) -> Result<()> {
    let (ids, now) = (Vec::from_iter(texts.iter().map(|text| text.identity.git)), Instant::now());
    app.store.put_texts(sender.text_scope(), texts).await?;
    app.caches.known_texts.add(scope_of(sender), &ids, now);
    Ok(())
}

fn scope_of(sender: &Sender) -> ScopeSinceCleaning {
    ScopeSinceCleaning { scope: sender.text_scope(), cleaned_at: sender.repo.cleaned_at }
}
