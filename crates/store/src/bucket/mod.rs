//! Keeping the data of blobs and texts in S3, while their rows stay in the database.
//!
//! Whatever is written together becomes one object, so an upload costs a few requests however many files it has. An
//! object's name is random and is never used again, so deleting one cannot race with writing one.

mod config;
mod moving;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use coverline_core::RepoId;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};

pub use self::config::{Destination, StorageConfig, StorageConfigError};
pub use self::moving::Moved;
pub(crate) use self::moving::Selection;
use crate::{Result, Store, StoreError};

const CONCURRENT_READS: usize = 16;
/// How many rows a walk through all content reads at a time.
pub(crate) const READ_BATCH: usize = 128;

#[derive(Clone)]
pub struct Bucket {
    objects: Arc<dyn ObjectStore>,
    pub(crate) write_to: Destination,
}

impl Bucket {
    pub fn new(config: &StorageConfig) -> std::result::Result<Self, StorageConfigError> {
        let objects = Arc::new(PrefixStore::new(config.client()?, config.prefix.as_str()));
        Ok(Self { objects, write_to: config.write_to })
    }

    /// Writes, reads and deletes an object, so that a wrong key or bucket shows at start and not in an upload.
    pub async fn probe(&self) -> Result<()> {
        let name = Path::from(format!("probe-{}", random_name()));
        self.objects.put(&name, "probe".into()).await?;
        self.objects.get_range(&name, 0..1).await?;
        Ok(self.objects.delete(&name).await?)
    }

    pub(crate) async fn delete(&self, names: &[String]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| Ok(Path::from(name.as_str()))).collect();
        let mut deleting = self.objects.delete_stream(stream::iter(paths).boxed());
        while let Some(outcome) = deleting.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn read(&self, name: String, wanted: Vec<(usize, Range<u64>)>) -> Result<Vec<(usize, Vec<u8>)>> {
        let (places, ranges): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        let parts = self.objects.get_ranges(&name.into(), &ranges).await?;
        // Copied, since a part would keep the whole of a merged range in memory.
        Ok(places.into_iter().zip(parts.iter().map(|part| part.to_vec())).collect())
    }
}

fn random_name() -> String {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

/// The columns that hold a row's data, or say where it is.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub(crate) struct ObjectLocation {
    pub data: Option<Vec<u8>>,
    pub object: Option<String>,
    pub object_start: Option<i64>,
    pub object_bytes: Option<i64>,
}

/// The same columns for a batch of rows. Either `data` or the rest is empty, and `unnest` fills in nulls.
#[derive(Default)]
pub(crate) struct Places<'a> {
    pub data: Vec<&'a [u8]>,
    pub object: Option<String>,
    pub starts: Vec<i64>,
    pub lengths: Vec<i64>,
}

/// The data at each place, in order.
pub(crate) async fn read(bucket: Option<&Bucket>, places: Vec<ObjectLocation>) -> Result<Vec<Vec<u8>>> {
    let mut by_object: HashMap<String, Vec<_>> = HashMap::new();
    let mut all = Vec::with_capacity(places.len());
    for place in places {
        if let (Some(object), Some(start), Some(bytes)) = (place.object, place.object_start, place.object_bytes) {
            let range = start.unsigned_abs()..(start + bytes).unsigned_abs();
            by_object.entry(object).or_default().push((all.len(), range));
        }
        all.push(place.data.unwrap_or_default());
    }
    if !by_object.is_empty() {
        let bucket = bucket.ok_or(StoreError::NoBucket)?;
        let reads: Vec<_> = by_object.into_iter().map(|(name, wanted)| bucket.read(name, wanted)).collect();
        let parts: Vec<_> = stream::iter(reads).buffer_unordered(CONCURRENT_READS).try_concat().await?;
        parts.into_iter().for_each(|(at, data)| all[at] = data);
    }
    Ok(all)
}

impl Store {
    /// Where new content goes.
    pub(crate) fn destination(&self) -> Destination {
        self.bucket.as_ref().map_or(Destination::Database, |bucket| bucket.write_to)
    }

    /// Readies a batch for its rows. If it goes to S3, it is there when this returns.
    pub(crate) async fn place<'a>(&self, repo: RepoId, data: Vec<&'a [u8]>, to: Destination) -> Result<Places<'a>> {
        if to == Destination::Database {
            return Ok(Places { data, ..Places::default() });
        }
        let bucket = self.bucket.as_ref().ok_or(StoreError::NoBucket)?;
        let (name, mut places, mut body) = (format!("{repo}/{}", random_name()), Places::default(), Vec::new());
        for item in data {
            places.starts.push(body.len() as i64);
            places.lengths.push(item.len() as i64);
            body.extend_from_slice(item);
        }
        // The row comes first, so that a crash leaves no object that the database does not know of.
        let sql = "insert into objects (name, repo_id, bytes) values ($1, $2, $3)";
        sqlx::query(sql).bind(&name).bind(repo).bind(body.len() as i64).execute(self.pool()).await?;
        bucket.objects.put(&name.as_str().into(), body.into()).await?;
        Ok(Places { object: Some(name), ..places })
    }

    /// Fails if there is content in S3 that this process could not read, or if its bucket does not work.
    pub async fn check_bucket(&self) -> Result<()> {
        if let Some(bucket) = &self.bucket {
            return bucket.probe().await;
        }
        let sql = "select exists (select from blobs where object is not null)
                       or exists (select from texts where object is not null)";
        let in_use: bool = sqlx::query_scalar(sql).fetch_one(self.pool()).await?;
        if in_use { Err(StoreError::NoBucket) } else { Ok(()) }
    }
}
