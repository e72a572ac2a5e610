//! Source texts, found by any digest that the server has worked out for them.

use std::collections::{HashMap, HashSet};

use coverline_core::blob;
use coverline_core::text::TextIdentity;
use coverline_core::{GitBlobId, PullNumber, RepoId, TextDigest};

use crate::{Durability, Result, Store};

/// Rows to a statement.
const BATCH: usize = 512;

/// Whose texts these are. A digest can be made to collide, so an unverified upload's text stays in its pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextScope {
    pub repo: RepoId,
    pub unverified_in: Option<PullNumber>,
}

impl TextScope {
    pub fn verified(repo: RepoId) -> Self {
        Self { repo, unverified_in: None }
    }

    fn number(self) -> i64 {
        self.unverified_in.map_or(0, PullNumber::get)
    }
}

#[derive(Clone, Debug)]
pub struct NewText {
    pub identity: TextIdentity,
    /// Compressed.
    pub data: Vec<u8>,
}

impl NewText {
    pub fn of(text: &[u8]) -> Self {
        Self { identity: TextIdentity::of(text), data: blob::compress(text) }
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredText {
    git_id: GitBlobId,
    md5: [u8; 16],
    /// See [`TextIdentity::normalised`].
    pub normalised: [u8; 16],
    /// Compressed.
    pub data: Vec<u8>,
}

impl Store {
    /// Those of `ids` that the scope lacks, in the same order.
    pub async fn missing_texts(&self, scope: TextScope, ids: &[GitBlobId]) -> Result<Vec<GitBlobId>> {
        let sql = "select coalesce(array_agg(git_id), '{}') from texts
                   where repo_id = $1 and git_id = any($3) and (scope = 0 or scope = $2)";
        let query = sqlx::query_scalar(sql).bind(scope.repo).bind(scope.number()).bind(ids);
        let present: Vec<GitBlobId> = query.fetch_one(self.pool()).await?;
        let present = HashSet::<GitBlobId>::from_iter(present);
        Ok(ids.iter().copied().filter(|id| !present.contains(id)).collect())
    }

    pub async fn put_texts(&self, scope: TextScope, mut texts: Vec<NewText>) -> Result<()> {
        // Two writers of the same rows would deadlock if they went in different orders.
        texts.sort_by_key(|text| text.identity.git);
        for batch in texts.chunks(BATCH) {
            let column = |field: fn(&NewText) -> &[u8]| batch.iter().map(field).collect::<Vec<_>>();
            let sql = "insert into texts (repo_id, scope, git_id, md5, normalised, data)
                       select $1, $2, * from unnest($3::bytea[], $4::bytea[], $5::bytea[], $6::bytea[]) on conflict do nothing";
            sqlx::query(sql)
                .bind(scope.repo)
                .bind(scope.number())
                .bind(column(|text| &text.identity.git.0))
                .bind(column(|text| &text.identity.md5))
                .bind(column(|text| &text.identity.normalised))
                .bind(column(|text| &text.data))
                .execute(self.pool_for(Durability::Relaxed))
                .await?;
        }
        Ok(())
    }

    /// The texts that are known, by the digest that they were asked for with.
    pub async fn get_texts(&self, scope: TextScope, digests: &[TextDigest]) -> Result<HashMap<TextDigest, StoredText>> {
        let of_kind = |wanted: fn(&&TextDigest) -> bool| {
            digests.iter().filter(wanted).map(TextDigest::as_bytes).collect::<Vec<_>>()
        };
        // Verified texts come last, so that they win.
        let sql = "select git_id, md5, normalised, data from (
                       select * from texts where repo_id = $1 and git_id = any($3)
                       union all select * from texts where repo_id = $1 and md5 = any($4)
                   ) found where scope = 0 or scope = $2 order by scope desc";
        let rows: Vec<StoredText> = sqlx::query_as(sql)
            .bind(scope.repo)
            .bind(scope.number())
            .bind(of_kind(|digest| matches!(digest, TextDigest::Git(_))))
            .bind(of_kind(|digest| matches!(digest, TextDigest::Md5(_))))
            .fetch_all(self.pool())
            .await?;
        let wanted: HashSet<_> = digests.iter().collect();
        let mut found = HashMap::new();
        for text in rows {
            let names = [TextDigest::Git(text.git_id), TextDigest::Md5(text.md5)];
            found.extend(names.into_iter().filter(|name| wanted.contains(name)).map(|name| (name, text.clone())));
        }
        Ok(found)
    }
}
