//! `/api/repos`, with which scripts add and configure repositories.

use axum::Router;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use coverline_core::settings::Layer;
use coverline_store::audit::{self, Log};
use coverline_store::owners;
use coverline_store::repos::{self, Repo, Visibility};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::accounts::{Intent, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::repo_names::check_name;
use crate::forges::adding;
use crate::manage::{self, RepoChanges};
use crate::web::access::ManagedRepo;
use crate::web::credentials::token;
use crate::web::input::{Json, Path, Query};

/// Coveralls' fields, each with the setting that it is.
const SETTINGS: [(&str, &str); 3] = [
    ("comment_on_pull_requests", "comment"),
    ("commit_status_fail_threshold", "min_total"),
    ("commit_status_fail_change_threshold", "max_drop"),
];
/// A status is always posted here. The nearest to none is one that cannot fail, so this is the opposite of `informational`.
const SENDS_STATUS: &str = "send_build_status";

pub fn router() -> Router<App> {
    let of_repo = || get(read).put(change).delete(delete);
    Router::new()
        .route("/api/repos", post(create))
        .route("/api/v1/repos", post(create))
        .route("/api/repos/{forge}/{*repo_path}", of_repo())
        .route("/api/v1/repos/{forge}/{*repo_path}", of_repo())
}

/// By a token in the header or the query. A cookie does not count, since a reply can hold a secret.
struct Caller(Viewer);

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Login {
            access_token: Option<String>,
        }
        let Query(login) = Query::<Login>::from_request_parts(parts, app).await?;
        match token(&parts.headers).or(login.access_token.as_deref()) {
            Some(token) => Viewer::with_token(app, token).await.map(Self),
            None => app.throttle.stranger().map(|()| Self(Viewer::Stranger)),
        }
    }
}

/// The repository in the address. Reading gives its token, so even that is for maintainers whom the forge confirms now.
struct Named(ManagedRepo);

impl FromRequestParts<App> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Caller(viewer) = Caller::from_request_parts(parts, app).await?;
        let Path((forge, path)) = Path::<(String, String)>::from_request_parts(parts, app).await?;
        let repo = repos::by_name(app.store.pool(), &forge, path.trim_matches('/')).await?;
        ManagedRepo::check_for(Intent::Change, app, viewer, repo).await.map(Self)
    }
}

#[derive(Deserialize)]
struct Body {
    repo: Map<String, Value>,
}

impl Body {
    /// A field that is left out changes nothing.
    fn changes(&self) -> RepoChanges {
        let given = SETTINGS.iter().filter_map(|(field, key)| Some(((*key).to_owned(), self.value(field)?)));
        let opposite = |value: Value| value.as_bool().map_or(value, |sends| json!(!sends));
        let informational = self.value(SENDS_STATUS).map(|value| ("informational".to_owned(), opposite(value)));
        RepoChanges { settings: given.chain(informational).collect(), default_branch: None }
    }

    /// A shell script often quotes a number or a boolean.
    fn value(&self, field: &str) -> Option<Value> {
        let value = self.repo.get(field)?;
        Some(value.as_str().and_then(|text| text.parse::<Value>().ok()).unwrap_or_else(|| value.clone()))
    }

    fn text(&self, field: &str) -> Result<&str> {
        let missing = || Error::Invalid(format!("The body has a mistake in `repo`: `{field}` is required."));
        self.repo.get(field).and_then(Value::as_str).ok_or_else(missing)
    }
}

async fn describe(app: &App, repo: &Repo) -> Result<Value> {
    let db = app.store.pool();
    let own = repos::settings(db, repo.id).await?;
    let settings = owners::inherited(db, &repo.forge, &repo.path).await?.resolve([&own]);
    let last_change = audit::page(db, Log::Repo(repo.id), None).await?.entries.first().map(|entry| entry.at);
    let mut described = json!({"id": repo.id, "service": repo.forge, "name": repo.path, "created_at": repo.created_at,
        "updated_at": last_change.unwrap_or(repo.created_at), SENDS_STATUS: !settings.informational});
    let settings = json!(settings);
    for (field, key) in SETTINGS {
        described[field] = settings[key].clone();
    }
    Ok(described)
}

/// As on Coveralls, the repository is public if it is on the forge.
async fn create(
    State(app): State<App>,
    Caller(viewer): Caller,
    body: Result<Json<Body>>,
) -> Result<(StatusCode, Json<Value>)> {
    if !matches!(viewer, Viewer::Administrator | Viewer::Person(_)) {
        return Err(viewer.refusal("Only the administrator or a repository's maintainer can add it."));
    }
    let Json(body) = body?;
    let (forge, path, changes) = (body.text("service")?, body.text("name")?, body.changes());
    // A wrong setting must not leave a repository behind.
    Layer::default().patched(changes.settings.clone())?;
    check_name(forge, path)?;
    let is_public =
        adding::find(&app, forge, path).await.is_some_and(|it| it.visibility == coverline_forge::Visibility::Public);
    let visibility = if is_public { Visibility::Public } else { Visibility::Private };
    let (repo, _token) =
        manage::add_repo(&app, &viewer, forge, path, visibility, None).await.map_err(|error| match error {
            // Clients look for this status and these words.
            Error::Conflict(message) => Error::Invalid(format!("The name has already been taken. {message}")),
            other => other,
        })?;
    manage::change_repo(&app, repo.id, changes, viewer.name()).await?;
    Ok((StatusCode::CREATED, Json(json!({ "repo": describe(&app, &repo).await? }))))
}

async fn read(State(app): State<App>, Named(repo): Named) -> Result<Json<Value>> {
    let token = manage::repeatable_upload_token(&app, repo.item.id, repo.viewer.name()).await?;
    let mut described = describe(&app, &repo.item).await?;
    described["token"] = token.into();
    Ok(Json(described))
}

async fn change(State(app): State<App>, Named(repo): Named, Json(body): Json<Body>) -> Result<Json<Value>> {
    manage::change_repo(&app, repo.item.id, body.changes(), repo.viewer.name()).await?;
    Ok(Json(json!({ "repo": describe(&app, &repo.item).await? })))
}

async fn delete(State(app): State<App>, Named(repo): Named) -> Result<StatusCode> {
    manage::delete_repo(&app, repo.item.id, repo.viewer.name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
