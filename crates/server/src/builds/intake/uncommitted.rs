//! Keeping work that is not committed out of the build of the commit that it started from.

use coverline_core::blob::Address;
use coverline_core::text::TextIdentity;
use coverline_core::upload::JobFacts;
use coverline_core::{Sha, TextDigest};
use coverline_store::builds::{self, Filter};
use coverline_store::jobs;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};

/// These bound the reading. Any one edited file is enough for a refusal.
const MAX_PATHS: usize = 20;
const MAX_BUILDS: u32 = 5;
const MAX_JOBS: usize = 100;

/// Fails if the commit's jobs measured another text of one of the `edited` files than `report` does, or none.
pub async fn refuse(
    app: &App,
    sender: &Sender,
    commit: Option<&Sha>,
    (job, report): (&JobFacts, Address),
    edited: &[String],
) -> Result<()> {
    let Some(commit) = commit.filter(|_| !edited.is_empty()) else { return Ok(()) };
    let (db, repo, content) = (app.store.pool(), sender.repo.id, app.content(sender.repo.id));
    let mut earlier = Vec::new();
    // The shards of one unfinished run see the same working tree, and each measures a part of it.
    let mut is_another_shard = job.parallel;
    for build in builds::list(db, repo, Filter { commit: Some(commit), ..Filter::default() }, MAX_BUILDS).await? {
        if build.trust == sender.trust() && build.sha.as_ref() == Some(commit) && build.expired.is_none() {
            let jobs = jobs::of_build(db, repo, build.id).await?;
            is_another_shard &= !build.completed && jobs.iter().all(|other| other.run == job.run);
            earlier.extend(jobs.into_iter().map(|job| job.report));
        }
    }
    for path in edited.iter().take(MAX_PATHS) {
        let Some(own) = content.file(report, path).await?.and_then(|file| file.text) else { continue };
        let mut is_known = earlier.is_empty() || is_another_shard;
        for &other in earlier.iter().take(MAX_JOBS) {
            let Some(other) = content.file(other, path).await? else { continue };
            if let Some(other) = other.text
                && differ(app, sender, own, other).await?
            {
                return Err(refusal(path, commit));
            }
            is_known = true;
        }
        if !is_known {
            return Err(refusal(path, commit));
        }
    }
    Ok(())
}

fn refusal(path: &str, commit: &Sha) -> Error {
    Error::Invalid(format!(
        "{path} is uncommitted work, and commit {} has already been measured without it, so nothing was stored. Run \
         `coverline check` to judge the working tree, or commit and upload again.",
        commit.short()
    ))
}

/// Line ends do not count, and digests of two kinds are told apart only by a text.
async fn differ(app: &App, sender: &Sender, own: TextDigest, other: TextDigest) -> Result<bool> {
    if own == other {
        return Ok(false);
    }
    let texts = app.content(sender.repo.id).texts(sender.text_scope(), &[own, other]).await?;
    let comparing = move || match [own, other].map(|digest| texts.get(&digest).map(|text| TextIdentity::of(text))) {
        [Some(own), Some(other)] => own.normalised != other.normalised,
        [Some(own), None] => own.matches(other) == Some(false),
        [None, _] => std::mem::discriminant(&own) == std::mem::discriminant(&other),
    };
    Ok(app.cpu.run(comparing).await)
}
