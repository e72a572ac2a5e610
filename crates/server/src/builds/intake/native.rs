//! Checking content that a client has encoded itself. The same limits guard it as guard a raw report.

use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use coverline_core::attachments::AttachmentKind;
use coverline_core::blob::{self, Address, Blob, DecodeError, Kind};
use coverline_core::chunk::ChunkRef;
use coverline_core::life::PathSample;
use coverline_core::manifest::{ChunkName, Manifest};
use coverline_core::text::{self, TextIdentity};
use coverline_core::{ReportLimits, TextDigest, Totals, path, wire};
use coverline_store::StoreError;
use coverline_store::blobs::{NewBlob, Packed};
use coverline_store::jobs::StoredReport;
use coverline_store::texts::NewText;
use futures_util::TryFutureExt;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::content::{Content, Files, Unsaved, halves};

/// A half of a report stays decoded up to this size. More would only drive the shapes out of the cache.
const KEPT_RECORDS: usize = 600_000;
/// A request with few texts brings a change, which is about to be judged. One with many brings a whole project.
const KEPT_TEXTS: usize = 200;
const KEPT_TEXT_BYTES: usize = 4 << 20;
const KEPT_COUNT_BYTES: usize = 4 << 20;

/// Missing or unreadable content is the server's fault everywhere but here.
pub fn blame_sender(error: Error) -> Error {
    match error {
        Error::Store(StoreError::MissingBlob(address)) => {
            Error::Conflict(format!("The blob {address} has not been sent. Upload again."))
        }
        Error::Unreadable(cause) => Error::Invalid(format!(
            "The upload cannot be read: {cause}. Use the version of `coverline` that the server runs."
        )),
        other => other,
    }
}

pub async fn store_content(app: &App, sender: &Sender, body: Bytes) -> Result<()> {
    let (owned, repo) = (app.clone(), sender.repo.id);
    let NewContent { blobs, texts, kept_texts } =
        app.cpu.run(move || read_content(&body, owned.content(repo))).await.map_err(blame_sender)?;
    tokio::try_join!(super::texts::store(app, sender, texts), app.store.put_blobs(repo, blobs).err_into())?;
    let scope = sender.text_scope();
    app.content(repo).keep_soon(kept_texts, move |content, (digest, text)| content.keep_text(scope, digest, text));
    Ok(())
}

struct NewContent {
    blobs: Vec<NewBlob>,
    texts: Vec<NewText>,
    /// Those of `texts` that stay decoded once they are stored.
    kept_texts: Vec<(TextDigest, Arc<[u8]>)>,
}

/// Every name is worked out here from the bytes, so a client cannot put one content under another's name.
fn read_content(body: &[u8], of_repo: Content) -> Result<NewContent> {
    let (content, limits) = (wire::Content::decode(body)?, of_repo.app.config.limits.report());
    limits.check_files(content.blobs.len().max(content.texts.len()))?;
    let mut expanded = 0;
    let mut expand = |data: &[u8]| -> Result<Vec<u8>> {
        let bytes = blob::decompress(data)?;
        expanded += bytes.len() as u64;
        limits.check_expanded(expanded)?;
        Ok(bytes)
    };
    let (mut blobs, mut texts, mut kept_texts) = (Vec::new(), Vec::new(), Vec::new());
    let mut room_for_counts = KEPT_COUNT_BYTES;
    for data in content.blobs {
        let blob = Blob::from_bytes(expand(&data)?);
        // What a blob holds is checked when a job names it.
        let is_shape = !blob.is(Kind::Counts) && !blob.is(Kind::Tree) && !AttachmentKind::any_holds(&blob);
        let texts = if is_shape { of_repo.decode_shape(&blob)?.texts() } else { Vec::new() };
        blobs.push(NewBlob {
            packed: Packed { address: blob.address(), data: data.into_vec().into() },
            blobs: Vec::new(),
            texts,
        });
        if blob.is(Kind::Counts) && take_room(&mut room_for_counts, blob.bytes()) {
            of_repo.keep_counts(blob);
        }
    }
    let mut room = if content.texts.len() <= KEPT_TEXTS { KEPT_TEXT_BYTES } else { 0 };
    for data in content.texts {
        let bytes = expand(&data)?;
        let identity = TextIdentity::of(&bytes);
        if take_room(&mut room, &bytes) {
            kept_texts.push((TextDigest::Git(identity.git), text::decode(&bytes).into()));
        }
        texts.push(NewText { identity, data: data.into_vec() });
    }
    Ok(NewContent { blobs, texts, kept_texts })
}

/// Returns whether `bytes` fit.
fn take_room(room: &mut usize, bytes: &[u8]) -> bool {
    room.checked_sub(bytes.len()).map(|left| *room = left).is_some()
}

/// What has been seen of a report so far.
struct Inspection {
    limits: ReportLimits,
    first_paths: Vec<String>,
    last_path: String,
    files: usize,
    records: usize,
    paths: PathSample,
    totals: Totals,
    /// Its chunks, which the build and then its children will read again.
    kept: Vec<Files>,
}

impl Inspection {
    fn add(&mut self, files: Files) -> Result<()> {
        self.first_paths.extend(files.first().map(|(path, _)| path.clone()));
        self.files += files.len();
        for (path, file) in files.iter() {
            self.limits.check_file(path, file)?;
            self.check_next(path)?;
            self.paths.add(path);
            self.totals += file.totals();
            self.records += file.stored_record_count();
            self.last_path.clone_from(path);
        }
        if self.records <= KEPT_RECORDS {
            self.kept.push(files);
        } else {
            self.kept.clear();
        }
        self.check_size()
    }

    fn append(&mut self, later: Self) -> Result<()> {
        later.first_paths.first().map_or(Ok(()), |path| self.check_next(path))?;
        self.first_paths.extend(later.first_paths);
        self.files += later.files;
        self.records += later.records;
        self.paths.append(later.paths);
        self.totals += later.totals;
        self.check_size()
    }

    fn check_next(&self, path: &str) -> Result<()> {
        if *path <= *self.last_path || !path::is_clean(path) {
            return Err(DecodeError::Damaged("its paths are malformed or out of order".to_owned()).into());
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        self.limits.check_files(self.files)?;
        Ok(self.limits.check_records(self.records)?)
    }
}

/// Reads the whole report, so that a bad one is refused now and never fails a build later.
pub async fn report(app: &App, sender: &Sender, chunks: &[ChunkRef]) -> Result<StoredReport> {
    let limits = app.config.limits.report();
    let content = app.content(sender.repo.id);
    let inspect = |chunks| {
        let (first_paths, last_path, files, records, paths, totals, kept) = Default::default();
        content.fold_chunks(
            chunks,
            Inspection { limits, first_paths, last_path, files, records, paths, totals, kept },
            Inspection::add,
        )
    };
    let (first, second) = halves(chunks);
    let (mut seen, mut later) = tokio::try_join!(inspect(first), inspect(second))?;
    content.keep_soon([take(&mut seen.kept), take(&mut later.kept)].concat(), |content, it| content.keep_decoded(&it));
    seen.append(later)?;
    let manifest =
        save_manifest(app, sender, &Manifest(seen.first_paths.into_iter().zip(chunks.iter().copied()).collect()))
            .await?;
    Ok(StoredReport { manifest, files: seen.files as u64, paths: seen.paths, totals: seen.totals })
}

pub async fn tree(app: &App, sender: &Sender, chunks: Option<Vec<Address>>) -> Result<Option<Address>> {
    let Some(chunks) = chunks else { return Ok(None) };
    app.config.limits.report().check_files(chunks.len())?;
    let manifest =
        save_manifest(app, sender, &Manifest(chunks.into_iter().map(|chunk| (String::new(), chunk)).collect())).await?;
    // This checks it, and leaves it decoded for the comparison that follows.
    app.content(sender.repo.id).tree(manifest).await?;
    Ok(Some(manifest))
}

/// The database is asked, because a cache can still hold a chunk that has been collected.
pub(super) async fn save_manifest<T: ChunkName>(app: &App, sender: &Sender, manifest: &Manifest<T>) -> Result<Address> {
    let mut unsaved = Unsaved::default();
    let address = unsaved.add_manifest(manifest);
    let addresses: Vec<_> = manifest.addresses().chain([address]).collect();
    match app.store.missing_blobs(sender.repo.id, &addresses).await?.first() {
        Some(&missing) if missing != address => return Err(StoreError::MissingBlob(missing).into()),
        Some(_) => app.content(sender.repo.id).save(unsaved).await?,
        None => {}
    }
    Ok(address)
}
