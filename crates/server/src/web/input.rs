//! axum's extractors, with refusals in the server's own form.

use axum::extract::rejection::{FormRejection, JsonRejection, PathRejection, QueryRejection};
use axum::extract::{FromRequest, FromRequestParts};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use coverline_core::wrong_value::kind_of_value;
use serde::Serialize;

use crate::app::error::Error;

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
        let text = rejection.body_text();
        Self::Invalid(match rejection {
            JsonRejection::JsonDataError(_) => {
                let without_place = text.rsplit_once(" at line ").map_or(text.as_str(), |(problem, _)| problem);
                format!("The body has a mistake{}.", mistake(without_place))
            }
            JsonRejection::JsonSyntaxError(_) => format!("The body is not JSON: {}.", without_opening(&text)),
            JsonRejection::MissingJsonContentType(_) => "Send the body with `Content-Type: application/json`.".into(),
            _ => text,
        })
    }
}

impl From<FormRejection> for Error {
    fn from(rejection: FormRejection) -> Self {
        Self::Invalid(format!("The form has a mistake{}.", mistake(&rejection.body_text())))
    }
}

impl From<QueryRejection> for Error {
    fn from(rejection: QueryRejection) -> Self {
        Self::Invalid(format!("The address has a mistake{}.", mistake(&rejection.body_text())))
    }
}

/// axum begins with what it failed to deserialize.
fn without_opening(rejection: &str) -> &str {
    rejection.split_once(": ").map_or(rejection, |(_, problem)| problem)
}

/// A rejection in plain words, as the end of a sentence: `` in `page`: it must be a whole number``.
fn mistake(rejection: &str) -> String {
    let text = without_opening(rejection);
    let (place, problem) = match text.split_once(": ").filter(|(field, _)| !field.contains(' ')) {
        Some((field, problem)) => (format!(" in `{field}`"), problem),
        None => (String::new(), text),
    };
    let expected = problem.rsplit_once(", expected ").map(|(_, expected)| expected);
    let plain = match (problem.strip_prefix("missing field "), expected) {
        (Some(field), _) => format!("{field} is required"),
        (_, Some(fields)) if problem.starts_with("unknown field") => format!("there is no such field; use {fields}"),
        (_, Some(expected)) => format!("it must be {}", kind_of_value(expected)),
        _ if problem.contains("invalid digit") || problem.contains("parse integer") => {
            "it must be a whole number".into()
        }
        _ if problem.contains("to fit in target type") => "the number is out of range".into(),
        _ if problem.contains("not `true` or `false`") => "it must be true or false".into(),
        _ => problem.trim_end_matches('.').to_owned(),
    };
    format!("{place}: {plain}")
}

impl From<PathRejection> for Error {
    fn from(_: PathRejection) -> Self {
        Self::NotFound("page")
    }
}
