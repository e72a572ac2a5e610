//! Checking all stored content against its names.

use std::fmt;

use coverline_core::blob::{self, Address};
use coverline_core::text::TextIdentity;
use coverline_core::{GitBlobId, RepoId};
use futures_util::TryStreamExt;
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};

use crate::Result;
use crate::blobs::Packed;
use crate::database::{SNAPSHOT, connect_for_long_work};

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
pub async fn verify(database: &PgConnectOptions, mut report: impl FnMut(&str, Fault)) -> Result<Checked> {
    let mut connection = connect_for_long_work(database).await?;
    let mut snapshot = connection.begin_with(SNAPSHOT).await?;
    let sql = "select id, forge || '/' || path from repos order by id";
    let repos: Vec<(RepoId, String)> = sqlx::query_as(sql).fetch_all(&mut *snapshot).await?;
    let mut checked = Checked::default();
    for (repo, name) in repos {
        let mut found = |fault| {
            checked.faults += 1;
            report(&name, fault);
        };
        checked.blobs += check_blobs(&mut snapshot, repo, &mut found).await?;
        checked.texts += check_texts(&mut snapshot, repo, &mut found).await?;
        missing_blobs(&mut snapshot, repo).await?.into_iter().map(Fault::MissingBlob).for_each(found);
    }
    Ok(checked)
}

async fn check_blobs(db: &mut PgConnection, repo: RepoId, found: &mut impl FnMut(Fault)) -> Result<u64> {
    let sql = "select address, data from blobs where repo_id = $1";
    let (mut rows, mut count) = (sqlx::query_as::<_, (Address, Vec<u8>)>(sql).bind(repo).fetch(db), 0);
    while let Some((address, data)) = rows.try_next().await? {
        count += 1;
        if (Packed { address, data: data.into() }).unpack().is_err() {
            found(Fault::DamagedBlob(address));
        }
    }
    Ok(count)
}

async fn check_texts(db: &mut PgConnection, repo: RepoId, found: &mut impl FnMut(Fault)) -> Result<u64> {
    let sql = "select git_id, md5, normalised, data from texts where repo_id = $1";
    let (mut rows, mut count) = (sqlx::query_as::<_, (_, _, _, Vec<u8>)>(sql).bind(repo).fetch(db), 0);
    while let Some((git, md5, normalised, data)) = rows.try_next().await? {
        count += 1;
        let identity = TextIdentity { git, md5, normalised };
        if !blob::decompress(&data).is_ok_and(|text| TextIdentity::of(&text) == identity) {
            found(Fault::DamagedText(git));
        }
    }
    Ok(count)
}

async fn missing_blobs(db: &mut PgConnection, repo: RepoId) -> Result<Vec<Address>> {
    // The digests of texts, which `refs` also holds, are shorter than an address.
    let sql = "select report from jobs where repo_id = $1
               union select unnest(array_append(roots, tree)) from builds where repo_id = $1
               union select name from blobs, unnest(refs) name where repo_id = $1 and length(name) = 32
               except select address from blobs where repo_id = $1
               except select null";
    Ok(sqlx::query_scalar(sql).bind(repo).fetch_all(db).await?)
}
