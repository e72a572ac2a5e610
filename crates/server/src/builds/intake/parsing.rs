//! Reading a report that has come as its tool wrote it, and storing what it holds.

use std::collections::HashMap;
use std::io::Read;

use coverline_core::attachments::{Encoded, Manifests};
use coverline_core::{GitBlobId, LimitExceeded, Report, ReportLimits, TextDigest};
use coverline_formats::{Problem, ReadError};
use coverline_store::jobs::StoredReport;
use coverline_store::texts::NewText;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::capacity::Room;
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;
use crate::content::{Sources, Unsaved};

/// A report that expands to less than this waits for no other.
const SMALL_BYTES: u64 = 2 << 20;
/// Anyone can upload for a fork, and a report can be eight times larger in memory than it is as text.
const UNVERIFIED_BYTES: u64 = 24 << 20;
/// For less text than this, asking what is missing would cost more than sending it.
const FEW_TEXT_BYTES: usize = 32 << 10;

pub type Parser<T> = fn(Box<dyn Read + Send>, &ReportLimits) -> Result<T>;

/// Keep the room for as long as what was read.
///
/// Only reading tells how far a body expands, so a small one is tried at once, and read again in its turn if it is not.
pub async fn read<T: Send + 'static>(app: &App, sender: &Sender, body: &Spool, parse: Parser<T>) -> Result<(T, Room)> {
    let limits = app.config.limits.report();
    let within = async |bytes: u64| {
        let (input, limits) =
            (body.reader(), ReportLimits { expanded_bytes: limits.expanded_bytes.min(bytes), ..limits });
        let parsed = app.cpu.run(move || parse(input, &limits)).await;
        parsed.or_else(|error| body.check_is_kept().and(Err(error)))
    };
    let is_past = |error: &LimitExceeded, bytes| error.setting == "expanded_bytes" && error.limit == bytes;
    if body.bytes <= SMALL_BYTES {
        match within(SMALL_BYTES).await {
            Err(Error::Limit(error)) if is_past(&error, SMALL_BYTES) => {}
            outcome => return Ok((outcome?, Room::default())),
        }
    }
    let room = app.capacity.reading.enter(1).await;
    let most = if sender.unverified_in.is_some() { UNVERIFIED_BYTES } else { u64::MAX };
    match within(most).await {
        Err(Error::Limit(error)) if is_past(&error, most) => Err(Error::TooLarge(format!(
            "Refused: the expanded size in bytes is past the limit of {most}, which is fixed for a report with no \
             token. Use `coverline upload`, which reads the report before it sends it."
        ))),
        outcome => Ok((outcome?, room)),
    }
}

/// `name` starts the sentence.
pub fn refusal(name: &str, error: impl Into<ReadError>) -> Error {
    let error = error.into();
    match error.problem {
        Problem::Limit(limit) => limit.into(),
        Problem::TooLarge { .. } => Error::TooLarge(format!(
            "{name} was refused: {error}. That limit is fixed; the setting for the whole is `limits.expanded_bytes`. \
             Send it in smaller parts."
        )),
        Problem::Io(cause) => anyhow::Error::from(cause).into(),
        _ => Error::Invalid(format!("{name} was not stored: {error}.")),
    }
}

/// A report, with the texts and attachments that came with it.
#[derive(Default)]
pub struct Measured {
    pub report: Report,
    /// Besides the tests by line, which are in the report.
    pub attachments: Encoded,
    texts: HashMap<GitBlobId, NewText>,
}

impl From<Report> for Measured {
    fn from(report: Report) -> Self {
        Self { report, ..Self::default() }
    }
}

impl Measured {
    /// Returns the name that a file of the report gives to this text.
    pub fn add_text(&mut self, text: &str) -> TextDigest {
        let text = NewText::of(text.as_bytes());
        let id = text.identity.git;
        self.texts.insert(id, text);
        TextDigest::Git(id)
    }

    /// Stores the attachments, if there are any. One that is too large is left out, and added to `warnings`.
    pub async fn save_attachments(
        &mut self,
        app: &App,
        sender: &Sender,
        warnings: &mut Vec<String>,
    ) -> Result<Manifests> {
        let mut attachments = std::mem::take(&mut self.attachments);
        if attachments.is_empty() && self.report.tests().next().is_none() {
            return Ok(Manifests::new());
        }
        let report = self.report.clone();
        let encoding = app.cpu.run(move || {
            let added = attachments.add_tests_by_line(&report);
            let mut unsaved = Unsaved::default();
            unsaved.add_attachments(attachments).map(|manifests| (unsaved, manifests, added.err()))
        });
        let (unsaved, manifests, too_large) = encoding.await?;
        warnings.extend(too_large.map(|error| error.to_string()));
        app.content(sender.repo.id).save(unsaved).await?;
        Ok(manifests)
    }

    pub async fn save(self, app: &App, sender: &Sender) -> Result<StoredReport> {
        let Self { report, mut texts, .. } = self;
        if report.files.is_empty() {
            return Err(super::no_files());
        }
        let saving_texts = async {
            let mut ids: Vec<_> = texts.keys().copied().collect();
            if texts.values().map(|text| text.data.len()).sum::<usize>() > FEW_TEXT_BYTES {
                ids = super::texts::missing(app, sender, &ids).await?;
            }
            let missing = ids.iter().filter_map(|id| texts.remove(id)).collect();
            super::texts::store(app, sender, missing).await
        };
        let ((), stored) =
            tokio::try_join!(saving_texts, app.content(sender.repo.id).save_report(report, Sources::default()))?;
        Ok(stored)
    }
}
