//! Checking all stored content against its names.

use std::fmt;

use coverline_core::blob::{self, Address};
use coverline_core::text::TextIdentity;
use coverline_core::{GitBlobId, RepoId};
use futures_util::TryStreamExt;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use crate::blobs::{self, Packed};
use crate::bucket::{self, Bucket, ObjectLocation, READ_BATCH};
use crate::cleaning::{KEEP_OBJECTS, with_needed};
use crate::database::{SNAPSHOT, connect_for_long_work};
use crate::{Result, StoreError, texts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    DamagedBlob(Address),
    DamagedText(GitBlobId),
    /// A build, a job or another blob names it. A text may be absent, because an upload need not bring its source.
    MissingBlob(Address),
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DamagedBlob(address) => write!(out, "the blob {address} is damaged"),
            Self::DamagedText(id) => write!(out, "the source text {id} is damaged"),
            Self::MissingBlob(address) => write!(out, "the blob {address} is missing"),
        }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Checked {
    pub blobs: u64,
    pub texts: u64,
    pub faults: u64,
}

/// Reads one snapshot, so servers can go on working. `report` gets each fault with its repository's name.
pub async fn verify(
    database: &PgConnectOptions,
    bucket: Option<&Bucket>,
    mut report: impl FnMut(&str, Fault),
) -> Result<Checked> {
    let mut connection = connect_for_long_work(database).await?;
    sqlx::query(KEEP_OBJECTS).execute(&mut connection).await?;
    let mut snapshot = connection.begin_with(SNAPSHOT).await?;
    let sql = "select id, forge || '/' || path from repos order by id";
    let repos: Vec<(RepoId, String)> = sqlx::query_as(sql).fetch_all(&mut *snapshot).await?;
    let mut checked = Checked::default();
    for (repo, name) in repos {
        let mut found = |fault| {
            checked.faults += 1;
            report(&name, fault);
        };
        checked.blobs += check_blobs(&mut snapshot, bucket, repo, &mut found).await?;
        checked.texts += check_texts(&mut snapshot, bucket, repo, &mut found).await?;
        missing_blobs(&mut snapshot, repo).await?.into_iter().map(Fault::MissingBlob).for_each(found);
    }
    Ok(checked)
}

async fn check_blobs(
    db: &mut PgConnection,
    bucket: Option<&Bucket>,
    repo: RepoId,
    found: &mut impl FnMut(Fault),
) -> Result<u64> {
    let sql = "select address, data, object, object_start, object_bytes from blobs where repo_id = $1";
    let (mut batches, mut count) =
        (sqlx::query_as::<_, blobs::Row>(sql).bind(repo).fetch(db).try_chunks(READ_BATCH), 0);
    while let Some(rows) = batches.try_next().await.map_err(|error| error.1)? {
        let (addresses, places): (Vec<_>, _) = rows.into_iter().map(|row| (row.address, row.place)).unzip();
        for (address, data) in addresses.into_iter().zip(read_what_is_there(bucket, places).await?) {
            count += 1;
            if (Packed { address, data: data.into() }).unpack().is_err() {
                found(Fault::DamagedBlob(address));
            }
        }
    }
    Ok(count)
}

async fn check_texts(
    db: &mut PgConnection,
    bucket: Option<&Bucket>,
    repo: RepoId,
    found: &mut impl FnMut(Fault),
) -> Result<u64> {
    let sql = "select git_id, md5, normalised, data, object, object_start, object_bytes from texts where repo_id = $1";
    let (mut batches, mut count) =
        (sqlx::query_as::<_, texts::Row>(sql).bind(repo).fetch(db).try_chunks(READ_BATCH), 0);
    while let Some(rows) = batches.try_next().await.map_err(|error| error.1)? {
        let (identities, places): (Vec<_>, _) = rows.into_iter().map(texts::Row::into_parts).unzip();
        for (identity, data) in identities.into_iter().zip(read_what_is_there(bucket, places).await?) {
            count += 1;
            if !blob::decompress(&data).is_ok_and(|text| TextIdentity::of(&text) == identity) {
                found(Fault::DamagedText(identity.git));
            }
        }
    }
    Ok(count)
}

/// Data whose object has gone reads as empty, and so as damaged.
async fn read_what_is_there(bucket: Option<&Bucket>, places: Vec<ObjectLocation>) -> Result<Vec<Vec<u8>>> {
    let unless_gone = |outcome: Result<Vec<Vec<u8>>>| match outcome {
        Err(StoreError::Bucket(object_store::Error::NotFound { .. })) => Ok(None),
        other => other.map(Some),
    };
    if let Some(all) = unless_gone(bucket::read(bucket, places.clone()).await)? {
        return Ok(all);
    }
    let mut all = Vec::new();
    for place in places {
        all.push(unless_gone(bucket::read(bucket, vec![place]).await)?.unwrap_or_default().concat());
    }
    Ok(all)
}

async fn missing_blobs(db: &mut PgConnection, repo: RepoId) -> Result<Vec<Address>> {
    // The digests of texts are shorter than an address.
    let sql = concat!(
        with_needed!(),
        "select key from needed where length(key) = 32 except select address from blobs where repo_id = $1"
    );
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_all(db).await?)
}
