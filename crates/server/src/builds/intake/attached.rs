//! Checking the attachments that a client has encoded itself.

use std::collections::BTreeMap;

use coverline_core::attachments::{self, AttachmentKind, Manifests};
use coverline_core::blob::{Address, Blob};
use coverline_core::manifest::Manifest;

use super::native::save_manifest;
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};

const BLOBS_PER_BATCH: usize = 64;

/// `named` has the blobs of each attachment, in order.
pub async fn check(app: &App, sender: &Sender, named: &BTreeMap<AttachmentKind, Vec<Address>>) -> Result<Manifests> {
    let mut manifests = Manifests::new();
    for (&kind, addresses) in named.iter().filter(|(_, addresses)| !addresses.is_empty()) {
        app.config.limits.report().check_files(addresses.len())?;
        let blobs = expand(app, sender, kind, addresses).await?;
        let (keys, test_names) = app.cpu.run(move || kind.check(&blobs)).await?;
        let manifest = Manifest(keys.into_iter().zip(addresses.iter().copied()).collect());
        let manifest = save_manifest(app, sender, &manifest).await?;
        test_names.into_iter().for_each(|names| app.content(sender.repo.id).keep_test_names(manifest, names));
        manifests.insert(kind, manifest);
    }
    Ok(manifests)
}

/// Stops as soon as the blobs are past the limit.
async fn expand(app: &App, sender: &Sender, kind: AttachmentKind, addresses: &[Address]) -> Result<Vec<Blob>> {
    let (mut blobs, mut bytes) = (Vec::new(), 0);
    for batch in addresses.chunks(BLOBS_PER_BATCH) {
        let batch = app.store.get_blobs(sender.repo.id, batch).await?;
        let expanding = app.cpu.run(move || {
            for packed in batch {
                let blob = packed.unpack()?;
                bytes += blob.bytes().len();
                if bytes > attachments::MAX_BYTES {
                    return Err(Error::TooLarge(format!(
                        "Refused: the job's {kind} are past the fixed limit of {} MiB. Upload them as several jobs.",
                        attachments::MAX_BYTES >> 20
                    )));
                }
                blobs.push(blob);
            }
            Ok((blobs, bytes))
        });
        (blobs, bytes) = expanding.await?;
    }
    Ok(blobs)
}
