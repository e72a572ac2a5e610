//! Taking another service's past totals.

use coverline_core::import::{HistoryPage, MAX_PAGE_BUILDS, PageReceipt, Resumption, Source};
use coverline_core::upload::{CommitFacts, is_real_date};
use coverline_store::{Durability, imports};

use super::tidy;
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};

pub async fn resume(app: &App, sender: &Sender, source: &Source) -> Result<Resumption> {
    require_upload_token(sender)?;
    Ok(Resumption { page: imports::next_page(app.store.pool(), sender.repo.id, source).await?.unwrap_or(1) })
}

pub async fn accept(app: &App, sender: &Sender, page: HistoryPage) -> Result<PageReceipt> {
    require_upload_token(sender)?;
    let HistoryPage { source, mut builds, next_page } = page;
    if builds.len() > MAX_PAGE_BUILDS {
        return Err(Error::TooLarge(format!("A page of history can have {MAX_PAGE_BUILDS} builds at most.")));
    }
    for past in &mut builds {
        if !past.coverage.is_possible() || !is_real_date(&past.date) {
            let sha = &past.sha;
            return Err(Error::Invalid(format!("Nothing was stored: the totals or the date of {sha} cannot be.")));
        }
        let told = CommitFacts { message: past.message.take(), author: past.author.take(), ..CommitFacts::default() };
        CommitFacts { message: past.message, author: past.author, .. } = tidy::commit(told);
    }
    let mut tx = app.store.lock(sender.repo.id, Durability::Flushed).await?;
    let added = imports::add(&mut tx, source.service, &builds).await?;
    imports::set_next_page(&mut tx, &source, next_page).await?;
    tx.commit().await?;
    Ok(PageReceipt { added })
}

/// A fork's pull request and a CI job's OIDC token speak only for their own commit.
fn require_upload_token(sender: &Sender) -> Result<()> {
    if sender.unverified_in.is_some() || sender.ci_job.is_some() {
        return Err(Error::Forbidden(
            "Importing history needs the repository's or its owner's upload token.".to_owned(),
        ));
    }
    Ok(())
}
