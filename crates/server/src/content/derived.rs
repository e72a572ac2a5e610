//! Values that are costly to make from stored data, kept by what they were made from.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Instant;

use coverline_core::RepoId;
use coverline_core::blob::Address;
use coverline_core::listing::{FileTotals, Listing};
use coverline_core::settings::Globs;
use serde::Serialize;
use tokio::sync::OwnedMutexGuard;

use super::{Content, Files, listing_bytes};
use crate::app::App;
use crate::app::error::Result;

/// The right to make one value. Those who want the same one wait until it is dropped.
pub struct Making<T> {
    app: App,
    repo: RepoId,
    key: Address,
    _turn: OwnedMutexGuard<()>,
    value: PhantomData<T>,
}

impl<T: Send + Sync + 'static> Making<T> {
    pub fn keep(self, value: T, bytes: usize) -> Arc<T> {
        let value = Arc::new(value);
        self.app.content(self.repo).remember(self.key, &value, bytes);
        value
    }
}

pub enum Derived<T> {
    Known(Arc<T>),
    Missing(Making<T>),
}

impl Content<'_> {
    /// `inputs` must name everything that the value depends on. `make` also gives the value's size in bytes.
    pub async fn derived<T: Send + Sync + 'static>(
        self,
        inputs: impl Serialize,
        make: impl Future<Output = Result<(T, usize)>>,
    ) -> Result<Arc<T>> {
        let making = match self.look_up(key(inputs)?).await {
            Derived::Known(value) => return Ok(value),
            Derived::Missing(making) => making,
        };
        let started = Instant::now();
        let (value, bytes) = Box::pin(make).await?;
        let may_lack_a_text = self.app.caches.forge_views.has_gap_since(self.repo, started);
        Ok(if may_lack_a_text { Arc::new(value) } else { making.keep(value, bytes) })
    }

    /// For a value that is made on another thread, and that should be kept even if its reader leaves meanwhile.
    pub async fn derived_or_making<T: Send + Sync + 'static>(self, inputs: impl Serialize) -> Result<Derived<T>> {
        Ok(self.look_up(key(inputs)?).await)
    }

    async fn look_up<T: Send + Sync + 'static>(self, key: Address) -> Derived<T> {
        if let Some(value) = self.cached(key) {
            return Derived::Known(value);
        }
        let turn =
            self.app.caches.making.get_with((self.repo, key, TypeId::of::<T>()), Arc::default).lock_owned().await;
        match self.cached(key) {
            Some(value) => Derived::Known(value),
            None => Derived::Missing(Making {
                app: self.app.clone(),
                repo: self.repo,
                key,
                _turn: turn,
                value: PhantomData,
            }),
        }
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
            Ok(weighed_listing(files))
        };
        self.derived((report, ignore.patterns()), make).await
    }

    /// The same of the lines that ran in `report` and not in `other`, without the files that have none.
    pub async fn listing_beyond(self, report: Address, other: Address, ignore: &Globs) -> Result<Arc<Listing>> {
        let make = async {
            let ((own, other), ignore) = (tokio::try_join!(self.report(report), self.report(other))?, ignore.clone());
            let listing = self.app.cpu.run_for_reader(move || {
                let kept = own.files.into_iter().filter(|(path, _)| !ignore.matches(path));
                let beyond = kept
                    .map(|(path, file)| FileTotals { totals: file.run_beyond(other.files.get(&path)).totals(), path });
                beyond.filter(|file| file.totals.lines.total > 0).collect()
            });
            Ok(weighed_listing(listing.await))
        };
        self.derived(("beyond", report, other, ignore.patterns()), make).await
    }
}

/// With its size in bytes.
fn weighed_listing(files: Vec<FileTotals>) -> (Listing, usize) {
    let listing = Listing::new(files);
    let bytes = listing_bytes(&listing);
    (listing, bytes)
}

fn key(inputs: impl Serialize) -> Result<Address> {
    Ok(Address::of(&serde_json::to_vec(&inputs).map_err(anyhow::Error::from)?))
}
