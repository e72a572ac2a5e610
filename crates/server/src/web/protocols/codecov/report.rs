//! The `PUT` that brings the reports.

use std::io::Read;

use axum::body::Body;
use axum::extract::State;
use chrono::Utc;
use coverline_core::ReportLimits;
use coverline_core::upload::JobFacts;
use coverline_core::wire::Receipt;
use coverline_formats::codecov::{PayloadError, read_payload};
use coverline_formats::paths::Resolved;
use coverline_store::repos;
use serde::Deserialize;

use super::ticket::{self, Ticket};
use crate::accounts::{Sender, forks};
use crate::app::App;
use crate::app::client::Client;
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;
use crate::builds::intake::parsing::{self, Measured};
use crate::builds::intake::{self, Upload};
use crate::web::input::{Json, Query};

#[derive(Deserialize)]
pub struct Proof {
    ticket: String,
}

pub async fn receive(State(app): State<App>, Query(proof): Query<Proof>, body: Body) -> Result<Json<Receipt>> {
    let Ticket { repo, unverified_in, commit, job, flags, .. } =
        Ticket::open(&proof.ticket, ticket::key(&app).await?, Utc::now())?;
    let repo = repos::by_id(app.store.pool(), repo).await?.ok_or(Error::NotFound("repository"))?;
    if unverified_in.is_none() {
        Client::note_upload_token();
    }
    let body = Spool::of(&app, body, None).await?;
    if let Some(pull) = unverified_in {
        forks::admit(&app, &repo.slug(), pull, body.bytes).await?;
    }
    let sender = Sender { unverified_in, ..Sender::trusted(repo) };
    let (Resolved { report, mut warnings }, room) = parsing::read(&app, &sender, &body, parse).await?;
    let mut measured = Measured::from(report);
    let attachments = measured.save_attachments(&app, &sender, &mut warnings).await?;
    let report = measured.save(&app, &sender).await?;
    drop(room);
    let mut flags = flags.into_iter();
    let job = JobFacts { flag: flags.next(), more_flags: flags.collect(), warnings: warnings.clone(), ..job };
    let receipt = intake::accept(&app, &sender, Upload { commit, job, report, tree: None, attachments }).await?;
    Ok(Json(Receipt { warnings, ..receipt }))
}

fn parse(input: Box<dyn Read + Send>, limits: &ReportLimits) -> Result<Resolved> {
    read_payload(input, limits).map_err(|PayloadError { report, error }| match report {
        Some(name) => parsing::refusal(&format!("The upload with {name}"), error),
        None => parsing::refusal("The upload", error),
    })
}
