//! `POST /api/v1/jobs`. Nothing is parsed until the token is known, and nothing is stored until all is parsed.

use std::io::Read;

use axum::extract::{Request, State};
use coverline_core::attachments::Manifests;
use coverline_core::wire::Receipt;
use coverline_core::{ReportLimits, TextDigest};
use coverline_formats::coveralls::{Job, SourceFile, read_job};
use coverline_formats::scan::{Progress, Scanned, TokenScan};
use coverline_formats::{ErrorKind, Problem, ReadError};

use super::fields::Fields;
use super::{envelope, sender};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;
use crate::builds::intake::parsing::{self, Measured};
use crate::builds::intake::{self, Upload};
use crate::web::input::Json;

/// Looking through this much takes no longer than handing it to another thread.
const INLINE_BYTES: u64 = 32 << 10;
/// A turn is short, so that a huge body delays the others little.
const TURN_BYTES: u64 = 1 << 20;

pub async fn receive(State(app): State<App>, request: Request) -> Result<Json<Receipt>> {
    let body = envelope::open(&app, request).await?;
    let scanned = find_token(&app, &body).await;
    body.check_is_kept()?;
    let Scanned { token, origin, expanded_bytes } = scanned.map_err(refusal)?;
    let sender = sender(&app, token.as_deref(), Fields::new(origin).destination(expanded_bytes)).await?;
    let ((job, measured), room) = parsing::read(&app, &sender, &body, parse).await?;
    let report = measured.save(&app, &sender).await?;
    drop(room);
    let fields = Fields::new(job.fields);
    let commit = fields.checked_commit(&app, &sender).await?;
    let upload = Upload { commit, job: fields.job(job.warnings), report, tree: None, attachments: Manifests::new() };
    intake::accept(&app, &sender, upload).await.map(Json)
}

async fn find_token(app: &App, body: &Spool) -> Result<Scanned, Problem> {
    let scan = TokenScan::new(body.reader(), &app.config.limits.report())?;
    let mut progress = if body.is_in_memory() { scan.advance(INLINE_BYTES)? } else { Progress::More(scan) };
    loop {
        let scan = match progress {
            Progress::More(scan) => scan,
            Progress::Done(scanned) => return Ok(scanned),
        };
        let _room = app.capacity.scanning.enter(1).await;
        progress = app.cpu.run(move || scan.advance(TURN_BYTES)).await?;
    }
}

fn parse(input: Box<dyn Read + Send>, limits: &ReportLimits) -> Result<(Job, Measured)> {
    let mut measured = Measured::default();
    let job = read_job(input, limits, |SourceFile { path, mut coverage, source, source_digest }| {
        let sent = source.map(|source| measured.add_text(&source));
        coverage.text = sent.or_else(|| TextDigest::from_source_digest(&source_digest?));
        measured.report.add(path, coverage);
        Ok::<_, ReadError>(())
    });
    match job {
        Ok(job) => Ok((job, measured)),
        Err(error) if error.kind() == ErrorKind::NotAReport => Err(intake::no_files()),
        Err(error) => Err(refusal(error)),
    }
}

fn refusal(error: impl Into<ReadError>) -> Error {
    parsing::refusal("The job", error)
}
