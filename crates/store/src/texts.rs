//! Source texts, found by any digest that the server has worked out for them.

use std::collections::{HashMap, HashSet};

use coverline_core::text::TextIdentity;
use coverline_core::{GitBlobId, PullNumber, RepoId, TextDigest, blob};

use crate::bucket::{self, ObjectLocation};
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

#[derive(Clone, Debug)]
pub struct StoredText {
    /// See [`TextIdentity::normalised`].
    pub normalised: [u8; 16],
    /// Compressed.
    pub data: Vec<u8>,
}

#[derive(sqlx::FromRow)]
pub(crate) struct Row {
    git_id: GitBlobId,
    md5: [u8; 16],
    normalised: [u8; 16],
    #[sqlx(flatten)]
    place: ObjectLocation,
}

impl Row {
    pub(crate) fn into_parts(self) -> (TextIdentity, ObjectLocation) {
        (TextIdentity { git: self.git_id, md5: self.md5, normalised: self.normalised }, self.place)
    }
}

/// The [`Row`]s of `$found` that the scope `$2` may use. Verified ones come last, so that they win.
macro_rules! select_texts {
    ($found:literal) => {
        concat!(
            "select git_id, md5, normalised, data, object, object_start, object_bytes from ",
            $found,
            " found where scope = 0 or scope = $2 order by scope desc"
        )
    };
}

impl Store {
    /// Those of `ids` that the scope lacks or is about to collect, in the same order.
    pub async fn missing_texts(&self, scope: TextScope, ids: &[GitBlobId]) -> Result<Vec<GitBlobId>> {
        let sql = "select array(select wanted from unnest($3::bytea[]) wanted where (
                       select true from texts where repo_id = $1 and git_id = wanted
                       and (scope = 0 or scope = $2) and condemned_at is null limit 1) is null)";
        Ok(sqlx::query_scalar(sql)
            .bind(scope.repo)
            .bind(scope.number())
            .bind(ids)
            .fetch_one(self.pool_for_lookups())
            .await?)
    }

    /// They are flushed, because nothing that names a text checks for it.
    pub async fn put_texts(&self, scope: TextScope, mut texts: Vec<NewText>) -> Result<()> {
        // Two writers of the same rows would deadlock if they went in different orders.
        texts.sort_by_key(|text| text.identity.git);
        texts.dedup_by_key(|text| text.identity.git);
        let to = self.destination();
        if to == bucket::Destination::S3 {
            let ids: Vec<_> = texts.iter().map(|text| text.identity.git).collect();
            let missing = HashSet::<GitBlobId>::from_iter(self.missing_texts(scope, &ids).await?);
            texts.retain(|text| missing.contains(&text.identity.git));
        }
        for batch in texts.chunks(BATCH) {
            let column = |field: fn(&NewText) -> &[u8]| batch.iter().map(field).collect::<Vec<_>>();
            // The subqueries hide the number of texts from the planner, which would otherwise plan anew each time.
            let sql =
                "insert into texts (repo_id, scope, git_id, md5, normalised, data, object_start, object_bytes, object)
                       select $1, $2, *, $9
                       from unnest((select $3::bytea[]), (select $4::bytea[]), (select $5::bytea[]), (select $6::bytea[]),
                                   (select $7::bigint[]), (select $8::bigint[])) new (id)
                       where (select true from texts where (repo_id, git_id, scope) = ($1, new.id, $2)
                              and condemned_at is null) is null
                           -- The repository is locked before any text, as its deletion does it, or the two could deadlock.
                           and exists (select from repos where id = $1 for key share)
                       on conflict (repo_id, git_id, scope) do update set condemned_at = null, stored_at = now()
                       where texts.condemned_at is not null";
            let places = self.place(scope.repo, column(|text| &text.data), to).await?;
            sqlx::query(sql)
                .bind(scope.repo)
                .bind(scope.number())
                .bind(column(|text| &text.identity.git.0))
                .bind(column(|text| &text.identity.md5))
                .bind(column(|text| &text.identity.normalised))
                .bind(places.data)
                .bind(places.starts)
                .bind(places.lengths)
                .bind(places.object)
                .execute(self.pool_for(Durability::Flushed))
                .await?;
        }
        Ok(())
    }

    /// The texts that are known, by the digest that they were asked for with.
    pub async fn get_texts(&self, scope: TextScope, digests: &[TextDigest]) -> Result<HashMap<TextDigest, StoredText>> {
        let of_kind = |wanted: fn(&&TextDigest) -> bool| {
            digests.iter().filter(wanted).map(TextDigest::as_bytes).collect::<Vec<_>>()
        };
        let ids = of_kind(|digest| matches!(digest, TextDigest::Git(_)));
        let md5s = of_kind(|digest| matches!(digest, TextDigest::Md5(_)));
        let mut rows: Vec<Row> = Vec::new();
        if !ids.is_empty() {
            let sql = select_texts!(
                "unnest($3::bytea[]) wanted, lateral (select * from texts where repo_id = $1 and git_id = wanted offset 0)"
            );
            let query = sqlx::query_as(sql).bind(scope.repo).bind(scope.number()).bind(ids);
            rows.extend(query.fetch_all(self.pool_for_lookups()).await?);
        }
        if !md5s.is_empty() {
            // Either index can serve this search, so it is not made one digest at a time, and is planned for the number
            // of digests that there are.
            let sql = select_texts!("(select * from texts where repo_id = $1 and md5 = any($3))");
            let query = sqlx::query_as(sql).persistent(false).bind(scope.repo).bind(scope.number()).bind(md5s);
            rows.extend(query.fetch_all(self.pool()).await?);
        }
        let wanted: HashSet<_> = digests.iter().collect();
        let mut found = HashMap::new();
        let (identities, places): (Vec<_>, _) = rows.into_iter().map(Row::into_parts).unzip();
        for (identity, data) in identities.into_iter().zip(bucket::read(self.bucket.as_ref(), places).await?) {
            let text = StoredText { normalised: identity.normalised, data };
            let names = [TextDigest::Git(identity.git), TextDigest::Md5(identity.md5)];
            found.extend(names.into_iter().filter(|name| wanted.contains(name)).map(|name| (name, text.clone())));
        }
        Ok(found)
    }
}
