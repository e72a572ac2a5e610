//! What the forge has to do with adding a repository: which one a path names now, and whether statuses can be posted.

use std::time::Duration;

use coverline_store::repos::Repo;

use super::{Remote, within};
use crate::app::App;

/// How long adding waits for each of the forge's answers. It goes on without them.
const PATIENCE: Duration = Duration::from_secs(3);

/// What to tell whoever added the repository, unless its statuses are sure to be accepted or it has no forge.
pub async fn posting_warning(app: &App, repo: &Repo) -> Option<String> {
    let remote = Remote::of(app, repo)?;
    match within(app, PATIENCE, async { Ok(remote.forge.posting_access(&remote.repo).await?) }).await {
        Ok(access) if access.is_granted => None,
        Ok(access) => Some(format!(
            "No status or comment can be posted until {} has write access to {} on the forge.",
            access.account, repo.path
        )),
        Err(error) => {
            tracing::warn!(%error, repo = repo.slug(), "cannot ask the forge whether statuses can be posted");
            Some(
                "The forge did not answer, so it is not known whether this server's account there can post statuses."
                    .to_owned(),
            )
        }
    }
}
