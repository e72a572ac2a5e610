//! Signing in and out.

use askama::Template;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use coverline_forge::ForgeKind;
use serde::Deserialize;

use crate::accounts::sign_in::{self, Callback, Next, Provider};
use crate::accounts::{Viewer, sessions};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::links::Link;
use crate::web::input::{Form, Path, Query};
use crate::web::pages::Page;

#[derive(Template)]
#[template(path = "accounts/login.html")]
struct LoginView<'a> {
    forges: Vec<ForgeButton<'a>>,
    next: &'a str,
    problem: Option<String>,
}

struct ForgeButton<'a> {
    kind: ForgeKind,
    host: &'a str,
    href: Link,
}

fn page(app: &App, viewer: &Viewer, next: &Next, problem: Option<String>) -> Page {
    let with_sign_in = app.config.forges.iter().filter(|(_, forge)| forge.oauth_client_id.is_some());
    let forges = with_sign_in.map(|(name, forge)| ForgeButton {
        kind: forge.kind,
        host: forge.url.host_str().unwrap_or(name),
        href: Link::to(format!("/-/login/{name}")).with("next", next.as_str()),
    });
    Page::new(viewer, "Sign in", &LoginView { forges: forges.collect(), next: next.as_str(), problem })
}

#[derive(Deserialize)]
pub struct Destination {
    next: Option<Next>,
}

pub async fn show(State(app): State<App>, viewer: Viewer, headers: HeaderMap, Query(to): Query<Destination>) -> Page {
    // "Sign in" is the same link on every page, so that a hidden page looks like a missing one.
    page(&app, &viewer, &to.next.or_else(|| Next::referrer(&app, &headers)).unwrap_or_default(), None)
}

#[derive(Deserialize)]
pub struct TokenForm {
    token: String,
    #[serde(default)]
    next: Next,
}

pub async fn as_administrator(State(app): State<App>, headers: HeaderMap, Form(form): Form<TokenForm>) -> Response {
    match sign_in::as_administrator(&app, &headers, &form.token).await {
        Ok(session) => (CookieJar::new().add(session), Redirect::to(form.next.as_str())).into_response(),
        Err(error @ Error::Unauthorized(_)) => {
            (error.status(), page(&app, &Viewer::Stranger, &form.next, Some(error.to_string()))).into_response()
        }
        Err(error) => error.into_response(),
    }
}

pub async fn leave_for_forge(
    State(app): State<App>,
    Path(forge): Path<String>,
    Query(to): Query<Destination>,
) -> Result<(CookieJar, Redirect)> {
    let (under_way, consent) = Provider::named(&app, &forge)?.begin(to.next.unwrap_or_default())?;
    Ok((CookieJar::new().add(under_way), Redirect::to(consent.as_str())))
}

pub async fn return_from_forge(
    State(app): State<App>,
    Path(forge): Path<String>,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> Result<(CookieJar, Redirect)> {
    let provider = Provider::named(&app, &forge)?;
    // Back, or a reload, brings the forge's answer a second time.
    if !provider.is_under_way(&headers) && sessions::viewer(&app, &headers).await?.is_some() {
        return Ok((CookieJar::new(), Redirect::to("/")));
    }
    let (cookies, next) = provider.complete(&headers, callback).await?;
    Ok((cookies, Redirect::to(next.as_str())))
}

#[derive(Deserialize)]
pub struct SignOut {
    #[serde(default)]
    everywhere: bool,
}

pub async fn sign_out(
    State(app): State<App>,
    headers: HeaderMap,
    form: Result<Form<SignOut>>,
) -> Result<(CookieJar, Redirect)> {
    if form.is_ok_and(|Form(form)| form.everywhere) {
        sessions::end_all(&app, &sessions::viewer(&app, &headers).await?.unwrap_or(Viewer::Stranger)).await?;
    }
    Ok((CookieJar::new().add(sessions::end(&app, &headers).await?), Redirect::to("/")))
}
