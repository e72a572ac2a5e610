//! Values that are costly to make from stored data, kept by what they were made from.

use std::sync::Arc;
use std::time::Instant;

use coverline_core::blob::Address;
use coverline_core::listing::{FileTotals, Listing};
use coverline_core::settings::Globs;
use serde::Serialize;

use super::{Content, Files};
use crate::app::error::Result;

impl Content<'_> {
    /// `inputs` must name everything that the value depends on. `make` also gives the value's size in bytes.
    pub async fn derived<T: Send + Sync + 'static>(
        self,
        inputs: impl Serialize,
        make: impl Future<Output = Result<(T, usize)>>,
    ) -> Result<Arc<T>> {
        let key = key(inputs)?;
        if let Some(value) = self.cached(key) {
            return Ok(value);
        }
        let started = Instant::now();
        let (value, bytes) = Box::pin(make).await?;
        let value = Arc::new(value);
        if !self.app.caches.forge_views.has_gap_since(self.repo, started) {
            self.remember(key, &value, bytes);
        }
        Ok(value)
    }

    pub fn already_derived<T: Send + Sync + 'static>(self, inputs: impl Serialize) -> Result<Option<Arc<T>>> {
        Ok(self.cached(key(inputs)?))
    }

    /// The totals of each file of a job's or a flag's report, for which none are stored.
    pub async fn listing_of_report(self, report: Address, ignore: &Globs) -> Result<Arc<Listing>> {
        let add = |(listed, ignore): &mut (Vec<FileTotals>, Globs), files: Files| {
            let counted = files.iter().filter(|(path, _)| !ignore.matches(path));
            listed.extend(counted.map(|(path, file)| FileTotals { path: path.clone(), totals: file.totals() }));
            Ok(())
        };
        let make = async {
            let (files, _) = self.fold_report(report, (Vec::new(), ignore.clone()), add).await?;
            let bytes = files.iter().map(|file| file.path.len() + 2 * size_of::<FileTotals>()).sum();
            Ok((Listing::new(files), bytes))
        };
        self.derived((report, ignore.patterns()), make).await
    }
}

fn key(inputs: impl Serialize) -> Result<Address> {
    Ok(Address::of(&serde_json::to_vec(&inputs).map_err(anyhow::Error::from)?))
}
