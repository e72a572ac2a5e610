//! Content-addressed blobs. They go in and come out compressed, so that callers can keep that work off the async threads.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use coverline_core::blob::{self, Address, Blob, DecodeError};
use coverline_core::{RepoId, TextDigest};

use crate::bucket::{self, Destination, ObjectLocation};
use crate::{Durability, Result, Store, StoreError, repos};

const CACHE_BYTES: u64 = 96 << 20;
/// Rows to a statement.
const BATCH: usize = 512;

/// An address names the same bytes for ever, so an entry is never stale. It says nothing of what the database still has.
pub(crate) type Cache = moka::sync::Cache<(RepoId, Address), Bytes>;

pub(crate) fn new_cache() -> Cache {
    let weight = |_: &_, data: &Bytes| u32::try_from(data.len() + 200).unwrap_or(u32::MAX);
    Cache::builder().max_capacity(CACHE_BYTES).weigher(weight).build()
}

/// A compressed blob.
#[derive(Clone, Debug)]
pub struct Packed {
    pub address: Address,
    pub data: Bytes,
}

impl Packed {
    pub fn of(blob: &Blob) -> Self {
        Self { address: blob.address(), data: blob::compress(blob.bytes()).into() }
    }

    /// Also checks the content against its address.
    pub fn unpack(&self) -> std::result::Result<Blob, DecodeError> {
        let blob = Blob::from_bytes(blob::decompress(&self.data)?);
        let mismatch = || DecodeError::Damaged(format!("the blob {} does not match its address", self.address));
        if blob.address() == self.address { Ok(blob) } else { Err(mismatch()) }
    }
}

/// A blob with what it keeps alive.
#[derive(Clone, Debug)]
pub struct NewBlob {
    pub packed: Packed,
    pub blobs: Vec<Address>,
    pub texts: Vec<TextDigest>,
}

#[derive(sqlx::FromRow)]
pub(crate) struct Row {
    pub address: Address,
    #[sqlx(flatten)]
    pub place: ObjectLocation,
}

impl Store {
    /// Those of `addresses` that the repository lacks or is about to collect, in the same order.
    pub async fn missing_blobs(&self, repo: RepoId, addresses: &[Address]) -> Result<Vec<Address>> {
        let sql = "select array(select wanted from unnest($2::bytea[]) wanted where (
                       select true from blobs where repo_id = $1 and address = wanted and condemned_at is null) is null)";
        Ok(sqlx::query_scalar(sql).bind(repo).bind(addresses).fetch_one(self.pool_for_lookups()).await?)
    }

    /// They are on disk once a later flushed commit is, so it must begin with [`Self::lock_to_name`].
    pub async fn put_blobs(&self, repo: RepoId, mut blobs: Vec<NewBlob>) -> Result<()> {
        // Two writers of the same rows would deadlock if they went in different orders. Manifests go last.
        blobs.sort_by_key(|blob| (!blob.blobs.is_empty(), blob.packed.address));
        blobs.dedup_by_key(|blob| blob.packed.address);
        let to = self.destination();
        if to == Destination::S3 {
            let addresses: Vec<_> = blobs.iter().map(|blob| blob.packed.address).collect();
            let missing = HashSet::<Address>::from_iter(self.missing_blobs(repo, &addresses).await?);
            blobs.retain(|blob| missing.contains(&blob.packed.address));
        }
        for batch in blobs.chunks(BATCH) {
            let (mut refs, mut ends) = (Vec::<&[u8]>::new(), Vec::new());
            for blob in batch {
                refs.extend(
                    blob.blobs.iter().map(|address| &address.0[..]).chain(blob.texts.iter().map(TextDigest::as_bytes)),
                );
                ends.push(i32::try_from(refs.len()).unwrap_or(i32::MAX));
            }
            let sql = "insert into blobs (repo_id, address, data, refs, object, object_start, object_bytes)
                       select $1, address, data, ($5::bytea[])[lag(last, 1, 0) over (order by place) + 1 : last], $6, start, bytes
                       from unnest($2::bytea[], $3::bytea[], $4::int[], $7::bigint[], $8::bigint[])
                           with ordinality as new (address, data, last, start, bytes, place)
                       -- The repository is locked before any blob, as its deletion does it, or the two could deadlock.
                       where exists (select from repos where id = $1 for key share)
                       on conflict (repo_id, address) do update set condemned_at = null, stored_at = now()
                       where blobs.condemned_at is not null";
            let addresses: Vec<_> = batch.iter().map(|blob| blob.packed.address).collect();
            let places = self.place(repo, batch.iter().map(|blob| &blob.packed.data[..]).collect(), to).await?;
            let insert = sqlx::query(sql).bind(repo).bind(addresses).bind(places.data).bind(ends).bind(refs);
            let insert = insert.bind(places.object).bind(places.starts).bind(places.lengths);
            insert.execute(self.pool_for(Durability::Relaxed)).await?;
        }
        blobs.into_iter().for_each(|blob| self.cache.insert((repo, blob.packed.address), blob.packed.data));
        Ok(())
    }

    /// In the order of `addresses`.
    pub async fn get_blobs(&self, repo: RepoId, addresses: &[Address]) -> Result<Vec<Packed>> {
        let cached = addresses.iter().filter_map(|&address| Some((address, self.cache.get(&(repo, address))?)));
        let mut found: HashMap<Address, Bytes> = cached.collect();
        let wanted: Vec<_> = addresses.iter().copied().filter(|address| !found.contains_key(address)).collect();
        for batch in wanted.chunks(BATCH) {
            let sql = "select address, data, object, object_start, object_bytes from unnest($2::bytea[]) wanted,
                       lateral (select * from blobs where repo_id = $1 and address = wanted offset 0) found";
            let rows: Vec<Row> = sqlx::query_as(sql).bind(repo).bind(batch).fetch_all(self.pool_for_lookups()).await?;
            let (stored, places): (Vec<_>, _) = rows.into_iter().map(|row| (row.address, row.place)).unzip();
            for (address, data) in stored.into_iter().zip(bucket::read(self.bucket.as_ref(), places).await?) {
                let data = Bytes::from(data);
                self.cache.insert((repo, address), data.clone());
                found.insert(address, data);
            }
        }
        if wanted.iter().any(|address| !found.contains_key(address)) {
            repos::by_id(self.pool(), repo).await?.ok_or(StoreError::RepoDeleted)?;
        }
        let packed = |&address| {
            Ok(Packed { address, data: found.get(&address).ok_or(StoreError::MissingBlob(address))?.clone() })
        };
        addresses.iter().map(packed).collect()
    }
}
