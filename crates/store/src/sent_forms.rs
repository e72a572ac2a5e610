//! The forms that a session has sent, so that one that comes again is not acted on again.

use std::time::Duration;

use sqlx::PgExecutor;

use crate::Result;
use crate::repos::TokenHash;

/// How long a reply is shown again. After that, only the fact that the form was sent is kept.
const REPLY_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Clone, Copy)]
pub struct FormId {
    pub session: TokenHash,
    pub form: TokenHash,
}

pub enum Claim {
    /// The caller acts on the form, and then calls [`answer`] or [`release`].
    First,
    UnderWay,
    Answered(Vec<u8>),
    /// It was sent too long ago for its reply to be shown.
    Forgotten,
    NoSession,
}

pub async fn claim(db: impl PgExecutor<'_>, id: FormId) -> Result<Claim> {
    let sql = "with live as (select id_hash from sessions where id_hash = $1 and expires_at > now() for key share),
                    wiped as (update sent_forms set reply = null
                              where session = $1 and reply is not null and sent_at < now() - $3),
                    claimed as (insert into sent_forms select id_hash, $2 from live on conflict do nothing returning true)
               select exists (select from claimed), coalesce(sent_at < now() - $3, false), reply
               from live left join sent_forms on session = id_hash and form_hash = $2";
    let query = sqlx::query_as::<_, (bool, bool, Option<Vec<u8>>)>(sql).bind(id.session).bind(id.form);
    Ok(match query.bind(REPLY_LIFETIME).fetch_optional(db).await? {
        None => Claim::NoSession,
        Some((true, ..)) => Claim::First,
        Some((_, true, _)) => Claim::Forgotten,
        Some((_, _, Some(reply))) => Claim::Answered(reply),
        Some((_, _, None)) => Claim::UnderWay,
    })
}

pub async fn answer(db: impl PgExecutor<'_>, id: FormId, reply: &[u8]) -> Result<()> {
    let sql = "update sent_forms set reply = $3 where session = $1 and form_hash = $2";
    sqlx::query(sql).bind(id.session).bind(id.form).bind(reply).execute(db).await?;
    Ok(())
}

/// For a form that was refused, and so may be tried again.
pub async fn release(db: impl PgExecutor<'_>, id: FormId) -> Result<()> {
    let sql = "delete from sent_forms where session = $1 and form_hash = $2";
    sqlx::query(sql).bind(id.session).bind(id.form).execute(db).await?;
    Ok(())
}
