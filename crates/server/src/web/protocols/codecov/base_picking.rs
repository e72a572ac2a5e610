//! `pr-base-picking`, which names the base of a pull request's present build and of its later uploads.

use axum::extract::{FromRequest, Request, State};
use axum::http::HeaderMap;
use coverline_core::{PullNumber, Sha};
use coverline_store::builds::facts;
use coverline_store::{Durability, picked_bases};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::accounts::{Destination, Sender};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::web::credentials::token;
use crate::web::input::{Form, Json, Path};

#[derive(Deserialize)]
pub struct Address {
    owner: String,
    name: String,
    number: String,
}

#[derive(Deserialize)]
pub struct Pick {
    user_provided_base_sha: String,
}

pub async fn pick(
    State(app): State<App>,
    Path(address): Path<Address>,
    headers: HeaderMap,
    request: Request,
) -> Result<Json<Value>> {
    let destination =
        Destination { repository: Some(format!("{}/{}", address.owner, address.name)), ..Destination::default() };
    let sender = Sender::with_token_or_fork(&app, token(&headers), destination).await?;
    let Form(pick) = Form::<Pick>::from_request(request, &app).await?;
    let (Some(pull), Some(base)) = (PullNumber::parse(&address.number), Sha::parse(&pick.user_provided_base_sha))
    else {
        return Err(Error::Invalid("Give a pull request's number as `--pr`, and a commit as `--base-sha`.".to_owned()));
    };
    let is_of_another_run = sender.ci_job.is_some_and(|job| PullNumber::from_ref(&job.git_ref) != Some(pull));
    if is_of_another_run {
        let rule = "Picking a base needs the upload token, or an OIDC token from that pull request's run.";
        return Err(Error::Forbidden(rule.to_owned()));
    }
    let mut tx = app.store.lock(sender.repo.id, Durability::Flushed).await?;
    let changed = picked_bases::set(&mut tx, pull, &base).await?;
    facts::recompute(&mut tx, changed.as_slice()).await?;
    tx.commit().await?;
    Ok(Json(json!({ "pullid": pull, "user_provided_base_sha": base })))
}
