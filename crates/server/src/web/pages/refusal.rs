//! Shows a page route's refusal as a page.

use askama::Template;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use coverline_core::wire::Refusal;
use tower_http::csrf::ProtectionError;

use super::Page;
use super::page::SIGN_IN;
use crate::accounts::{Viewer, sign_in};
use crate::app::App;
use crate::app::links::Link;

const CROSS_SITE: &str =
    "The form was sent from another site, so nothing was changed. Open the page here and try again.";
const NO_PAGE: &str = "This address cannot be used in this way. Go back to the page, and try again from there.";

/// It holds nothing of the address, so that what is hidden looks the same as what is missing.
#[derive(Template)]
#[template(path = "refusal.html")]
struct RefusalView<'a> {
    status: StatusCode,
    heading: &'static str,
    message: &'a str,
    offers_sign_in: bool,
    sign_in: Link,
}

pub async fn as_page(State(app): State<App>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if path.starts_with("/api/") || path.ends_with(".json") {
        return next.run(request).await;
    }
    let (mut asked, body) = request.into_parts();
    let response = next.run(Request::from_parts(asked.clone(), body)).await;
    let message = match response.extensions().get::<Refusal>() {
        Some(refusal) => refusal.message.clone(),
        None if response.extensions().get::<ProtectionError>().is_some() => CROSS_SITE.to_owned(),
        None if response.status() == StatusCode::METHOD_NOT_ALLOWED => NO_PAGE.to_owned(),
        None => return response,
    };
    let status = response.status();
    let viewer = match status.is_server_error() {
        // The database may be what failed.
        true => Viewer::Stranger,
        false => Viewer::from_request_parts(&mut asked, &app).await.unwrap_or(Viewer::Stranger),
    };
    let offers_sign_in =
        matches!(viewer, Viewer::Stranger) && matches!(status, StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED);
    // A form's own address may have no page, so signing in leads back to the page that the form is on.
    let next = (!asked.method.is_safe()).then(|| sign_in::Next::referrer(&app, &asked.headers).unwrap_or_default());
    let sign_in = Link::to(SIGN_IN).with_some("next", next.as_ref().map(sign_in::Next::as_str));
    let view = RefusalView { status, heading: heading(status), message: &message, offers_sign_in, sign_in };
    let (mut head, _) = response.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(CONTENT_TYPE);
    (head, Page::new(&viewer, view.heading, &view).signing_in_at(view.sign_in)).into_response()
}

fn heading(status: StatusCode) -> &'static str {
    match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED => "Sign in first",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::TOO_MANY_REQUESTS => "Too many requests",
        StatusCode::SERVICE_UNAVAILABLE => "Back in a moment",
        _ if status.is_client_error() => "That did not work",
        _ => "Something went wrong",
    }
}
