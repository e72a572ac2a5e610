//! Source text from the forge, taken only if it can be the text that was measured.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coverline_core::text::{self, TextIdentity};
use coverline_core::{FileCoverage, Sha, TextDigest};
use coverline_forge::FileText;
use coverline_store::Durability;
use coverline_store::builds::{Build, FullBuild, Trust};
use coverline_store::forges::{files, lookups, repos};
use coverline_store::texts::NewText;

use crate::app::App;
use crate::app::caches::ForgeViewBudget;
use crate::app::error::Result;
use crate::forges::{Attempt, Failure, Remote, within};

const MAX_FILE_BYTES: usize = 16 << 20;
const VIEW_TIME: Duration = Duration::from_secs(8);

/// A file as a report has it.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub path: &'a str,
    pub digest: Option<TextDigest>,
    pub last_line: u32,
}

pub(super) struct Text {
    /// One that it is stored under.
    pub digest: TextDigest,
    pub bytes: Arc<[u8]>,
}

/// For a file whose text no upload brought. `None` also if the forge does not answer.
pub async fn text_on_view(app: &App, full: &FullBuild, path: &str, file: &FileCoverage) -> Result<Option<Arc<[u8]>>> {
    let Some(remote) = Remote::of(app, &full.repo) else { return Ok(None) };
    let wanted = Wanted { path, digest: file.text, last_line: file.last_line() };
    let (ForgeViewBudget { calls, stalled, last_gap }, started) = (&app.caches.forge_views, Instant::now());
    let gap = || {
        last_gap.insert(full.repo.id, Instant::now());
        None
    };
    let text = match known(app, &full.build, &[path]).await?.remove(path) {
        Some(text) => text,
        None if stalled.contains_key(&full.repo.id) || calls.check_key(&full.repo.id).is_err() => gap(),
        None => match within(app, VIEW_TIME, remote.fetch_text(&full.build, wanted)).await {
            Ok(text) => text,
            Err(Failure::Own(error)) => return Err(error),
            Err(Failure::Forge(error)) => {
                tracing::warn!(%error, build = %full.build.id, "cannot read a file from the forge");
                if started.elapsed() > VIEW_TIME / 4 {
                    stalled.insert(full.repo.id, ());
                }
                gap()
            }
        },
    };
    Ok(text.map(|text| text.bytes))
}

/// The paths that the forge need not be asked for again, each with its text if it had one.
pub(super) async fn known(app: &App, build: &Build, paths: &[&str]) -> Result<HashMap<String, Option<Text>>> {
    if paths.is_empty() {
        return Ok(HashMap::new());
    }
    let asked = files::get(app.store.pool(), build.repo_id, build.id, paths).await?;
    let digests: Vec<_> = asked.iter().filter_map(|(_, id)| id.map(TextDigest::Git)).collect();
    let stored = app.content(build.repo_id).texts(build.text_scope(), &digests).await?;
    let known = asked.into_iter().filter_map(|(path, id)| match id.map(TextDigest::Git) {
        Some(digest) => Some((path, Some(Text { digest, bytes: stored.get(&digest)?.clone() }))),
        None => Some((path, None)),
    });
    Ok(known.collect())
}

impl Remote {
    /// A stranger chooses the paths of an unverified upload, and could otherwise read any file.
    async fn may_read_for(&self, build: &Build) -> Result<bool> {
        Ok(build.trust != Trust::Unverified
            || repos::is_private(self.app.store.pool(), build.repo_id).await? == Some(false))
    }

    pub(super) async fn read_file(
        &self,
        build: &Build,
        commit: &Sha,
        path: &str,
        max_bytes: usize,
    ) -> Attempt<Option<Vec<u8>>> {
        if !self.may_read_for(build).await? {
            return Ok(None);
        }
        let found = self.forge.file(&self.repo, commit, path, max_bytes).await?;
        Ok(if let FileText::Found(text) = found { Some(text) } else { None })
    }

    /// Also stores the text, or that there is none.
    pub(super) async fn fetch_text(&self, build: &Build, wanted: Wanted<'_>) -> Attempt<Option<Text>> {
        let store = &self.app.store;
        if !self.may_read_for(build).await? {
            return Ok(None);
        }
        let Some(tested) = &build.sha else { return Ok(None) };
        let checkable = wanted.digest.filter(|digest| !matches!(digest, TextDigest::Other(_)));
        if checkable.is_none() && lookups::is_text_in_doubt(store.pool(), build.repo_id, build.id, wanted.path).await? {
            return Ok(None);
        }
        // The forge may never have had a test merge. With a digest to check, the head's file is worth a try.
        let head = build.head_sha.as_ref().filter(|&head| head != tested && checkable.is_some());
        let mut found = None;
        for commit in [Some(tested), head].into_iter().flatten() {
            if let FileText::Found(text) = self.forge.file(&self.repo, commit, wanted.path, MAX_FILE_BYTES).await? {
                let last_line = wanted.last_line;
                let checking = move || {
                    as_measured(&text, checkable, last_line)
                        .map(|text| (NewText::of(&text), text::decode(&text).into()))
                };
                found = self.app.cpu.run(checking).await;
                break;
            }
        }
        let id = found.as_ref().map(|(new, _): &(NewText, Arc<[u8]>)| new.identity.git);
        let mut text = None;
        if let Some((new, bytes)) = found {
            text = Some(Text { digest: TextDigest::Git(new.identity.git), bytes });
            store.put_texts(build.text_scope(), vec![new]).await?;
        }
        if id.is_none() || checkable.is_none() {
            files::put(store.pool_for(Durability::Relaxed), build.repo_id, build.id, wanted.path, id).await?;
        }
        Ok(text)
    }
}

/// The text that `digest` names, which a checkout may have given other line ends. With no digest, all that can be
/// checked is that the text has every line of the report.
fn as_measured(text: &[u8], digest: Option<TextDigest>, last_line: u32) -> Option<Cow<'_, [u8]>> {
    let Some(digest) = digest else {
        return (text::line_count(&text::decode(text)) >= last_line as usize).then_some(text.into());
    };
    let with_ends = |end: &[u8]| {
        let lines = text.split_inclusive(|&byte| byte == b'\n').flat_map(|line| match line.strip_suffix(b"\n") {
            Some(line) => [line.strip_suffix(b"\r").unwrap_or(line), end],
            None => [line, b""],
        });
        Cow::Owned(lines.flatten().copied().collect())
    };
    let mut versions = std::iter::once(Cow::Borrowed(text)).chain([&b"\r\n"[..], b"\n"].into_iter().map(with_ends));
    versions.find(|version| TextIdentity::of(version).matches(digest) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_must_match_its_digest_apart_from_line_ends() {
        let md5 = |text: &[u8]| Some(TextDigest::Md5(TextIdentity::of(text).md5));
        for (on_forge, measured) in [("a\nb", "a\nb"), ("a\nb", "a\r\nb"), ("a\r\nb\r\n", "a\nb\n")] {
            let found = as_measured(on_forge.as_bytes(), md5(measured.as_bytes()), 2);
            assert_eq!(found.as_deref(), Some(measured.as_bytes()));
        }
        assert_eq!(as_measured(b"a\nb\n", md5(b"a\nc\n"), 2), None);
    }

    #[test]
    fn with_no_digest_a_text_must_be_long_enough() {
        assert!(as_measured(b"a\nb\n", None, 2).is_some());
        assert_eq!(as_measured(b"a\nb\n", None, 3), None);
    }
}
