//! axum's extractors, with refusals in the server's own form.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::rejection::{FormRejection, JsonRejection, PathRejection, QueryRejection};
use axum::extract::{FromRequest, FromRequestParts};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use coverline_core::BranchName;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::Error;

/// One Coveralls client refuses a reply whose type has no charset.
pub const JSON_TYPE: &str = "application/json; charset=utf-8";

#[derive(FromRequest)]
#[from_request(via(axum::Json), rejection(Error))]
pub struct Json<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, JSON_TYPE)], axum::Json(self.0)).into_response()
    }
}

#[derive(FromRequest)]
#[from_request(via(axum::Form), rejection(Error))]
pub struct Form<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(Error))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Error))]
pub struct Path<T>(pub T);

impl From<JsonRejection> for Error {
    fn from(rejection: JsonRejection) -> Self {
        Self::Invalid(rejection.body_text())
    }
}

impl From<FormRejection> for Error {
    fn from(rejection: FormRejection) -> Self {
        Self::Invalid(rejection.body_text())
    }
}

impl From<QueryRejection> for Error {
    fn from(rejection: QueryRejection) -> Self {
        // People see this on a page, so axum's opening about deserializing is left out.
        let text = rejection.body_text();
        let problem = text.split_once(": ").map_or(text.as_str(), |(_, problem)| problem);
        Self::Invalid(format!("The address has a mistake after its question mark: {problem}"))
    }
}

impl From<PathRejection> for Error {
    fn from(_: PathRejection) -> Self {
        Self::NotFound("page")
    }
}

/// For a query's fields: a form sends an empty one where it means none.
pub fn blank_as_none<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(input: D) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(input)?;
    (!text.trim().is_empty()).then(|| text.parse().map_err(D::Error::custom)).transpose()
}

/// For a query's branch. Scripts pass on whatever ref they have, and one that is no branch simply has no builds.
pub fn sought_branch<'de, D: Deserializer<'de>>(input: D) -> Result<Option<BranchName>, D::Error> {
    Ok(BranchName::sought(&String::deserialize(input)?))
}
