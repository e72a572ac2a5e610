//! The little that a file's history needs of each build, cached apart from the large values that hold it.

use std::sync::Arc;

use coverline_core::Totals;
use coverline_core::blob::Address;
use coverline_core::compare::{Details, LineMap, TextChange};
use coverline_core::listing::Listing;

use crate::app::error::Result;
use crate::content::Content;

/// A file whose text or name differs from the base's.
pub struct Edit {
    pub path: String,
    pub renamed_from: Option<String>,
    pub text: TextChange,
    pub diff: LineMap,
}

impl Content<'_> {
    /// In order of path.
    pub async fn edits(self, details: Option<Address>) -> Result<Arc<Vec<Edit>>> {
        let Some(details) = details else { return Ok(Arc::default()) };
        self.single(details, |blob| {
            let files = Details::decode(blob)?.files.into_iter();
            let edited = files.filter(|file| file.text != TextChange::Unchanged || file.renamed_from.is_some());
            Ok(edited
                .map(|file| Edit { path: file.path, renamed_from: file.renamed_from, text: file.text, diff: file.diff })
                .collect())
        })
        .await
    }

    /// Reads one chunk, whatever the size of the listing.
    pub async fn file_totals(self, listing: Address, path: &str) -> Result<Option<Totals>> {
        let Some(chunk) = self.manifest::<Address>(listing).await?.chunk_for(path) else { return Ok(None) };
        Ok(self.single(chunk, |blob| Listing::decode([blob])).await?.get(path))
    }
}
