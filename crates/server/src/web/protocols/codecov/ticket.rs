//! The proof in the address of a `PUT`. It holds all that the upload needs and is signed with a key from the database,
//! so any server can take it.

use std::collections::BTreeSet;

use anyhow::Context;
use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use chrono::{TimeDelta, Utc};
use coverline_core::upload::{CommitFacts, JobFacts};
use coverline_core::{Label, PullNumber, RepoId, Time};
use serde::{Deserialize, Serialize};

use crate::app::error::{Error, Result};
use crate::app::{App, secrets};

/// For the `PUT` to begin. It may then take as long as it needs.
const LIFETIME: TimeDelta = TimeDelta::minutes(15);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub repo: RepoId,
    /// See [`crate::accounts::Sender`].
    pub unverified_in: Option<PullNumber>,
    pub commit: CommitFacts,
    pub job: JobFacts,
    pub flags: BTreeSet<Label>,
    expires_at: Time,
}

pub async fn key(app: &App) -> Result<&hmac::Key> {
    let fetch = async || {
        let key = coverline_store::secrets::get_or_set(app.store.pool(), "ticket_key", secrets::random_bytes()).await?;
        Ok(hmac::Key::new(hmac::HMAC_SHA256, &key))
    };
    app.ticket_key.get_or_try_init(fetch).await
}

impl Ticket {
    pub fn new(repo: RepoId, commit: CommitFacts, job: JobFacts, flags: BTreeSet<Label>) -> Self {
        Self { repo, unverified_in: None, commit, job, flags, expires_at: Utc::now() + LIFETIME }
    }

    pub fn seal(&self, key: &hmac::Key) -> Result<String> {
        let json = serde_json::to_vec(self).context("cannot write a ticket")?;
        Ok(format!("{}.{}", BASE64.encode(&json), BASE64.encode(hmac::sign(key, &json))))
    }

    pub fn open(sealed: &str, key: &hmac::Key, now: Time) -> Result<Self> {
        let verified = sealed.split_once('.').and_then(|(json, signature)| {
            let json = BASE64.decode(json).ok()?;
            hmac::verify(key, &json, &BASE64.decode(signature).ok()?).ok()?;
            serde_json::from_slice::<Self>(&json).ok()
        });
        let problem = match verified {
            Some(ticket) if now <= ticket.expires_at => return Ok(ticket),
            Some(_) => format!("has expired, {} minutes after it was given out", LIFETIME.num_minutes()),
            None => "was not given out by this server".to_owned(),
        };
        Err(Error::Forbidden(format!("This upload address {problem}. Run the uploader again.")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_opens_only_in_time_and_with_its_key() {
        let [key, other] = [b"one", b"two"].map(|bytes| hmac::Key::new(hmac::HMAC_SHA256, bytes));
        let ticket = Ticket::new(RepoId(7), CommitFacts::default(), JobFacts::default(), BTreeSet::new());
        let (sealed, end) = (ticket.seal(&key).unwrap(), ticket.expires_at);
        assert_eq!(Ticket::open(&sealed, &key, end).unwrap(), ticket);
        assert!(Ticket::open(&sealed, &key, end + TimeDelta::seconds(1)).unwrap_err().to_string().contains("expired"));
        assert!(Ticket::open(&sealed, &other, end).unwrap_err().to_string().contains("not given out"));
    }
}
