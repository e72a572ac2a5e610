//! The badge. A public repository's usually takes one query, and is never stale.

mod look;
pub mod owner;
pub mod token;

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use coverline_core::figures::Summary;
use coverline_core::gates::Scope;
use coverline_core::series::Series;
use coverline_core::{BranchName, Count};
use coverline_store::repos::Repo;
use coverline_store::{branches, outside_names};

pub use self::look::{Options, Thresholds};
use crate::app::error::{Error, Result};
use crate::app::{App, links, secrets};
use crate::forges::privacy;
use crate::views::insights::OnBranch;
use crate::web::input::{Path, Query};

const HEADERS: [(axum::http::HeaderName, &str); 3] = [
    (CONTENT_TYPE, "image/svg+xml; charset=utf-8"),
    (CACHE_CONTROL, "no-cache, max-age=0"),
    // Some styles bring a style sheet.
    (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'"),
];

pub fn router() -> Router<App> {
    Router::new().route("/repos/{*address}", get(badge))
}

/// The badge's address on this server, with the token if it needs one.
pub async fn address(app: &App, repo: &Repo, options: Options) -> Result<String> {
    address_under(&links::repo(repo), &Options { token: token::of(app, repo).await?, ..options })
}

/// `page` is the repository's or the owner's own.
fn address_under(page: &links::Link, options: &Options) -> Result<String> {
    let query = serde_urlencoded::to_string(options).map_err(anyhow::Error::from)?;
    Ok(format!("/repos{page}/badge.svg{}{query}", if query.is_empty() { "" } else { "?" }))
}

/// A repository whose badge the request may see.
struct Shown {
    repo: Repo,
    summary: Option<Summary>,
}

impl Shown {
    async fn count(self, app: &App, series: &Series, options: &Options) -> Result<Option<Count>> {
        Ok(match (self.summary.filter(|_| options.tag.is_none()), &series.scope) {
            // A flag that does not run on every push, such as a nightly suite, keeps its last figure.
            (Some(summary), Scope::Flag(flag)) if !summary.flags.contains_key(flag) => {
                let on_branch = OnBranch::new(app, &self.repo, options.branch.clone());
                on_branch.recent(series, 1).await?.pop().map(|(_, count)| count)
            }
            (summary, _) => summary.and_then(|summary| series.count(&summary)),
        })
    }
}

async fn badge(
    State(app): State<App>,
    Path(address): Path<String>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Result<Response> {
    // A badge's token is published with its address, so it does not lift the limit.
    app.throttle.stranger()?;
    // An old README has Coveralls' `.png` address, and a browser goes by the reply's type.
    let name =
        address.strip_suffix("/badge.svg").or(address.strip_suffix("/badge.png")).ok_or(Error::NotFound("page"))?;
    let series = options.series()?;
    let count = match find(&app, name, &options).await? {
        Some(shown) => shown.count(&app, &series, &options).await?,
        None => match owner::find(&app, name, &options).await? {
            // An owner has only its repositories' default branches.
            Some(standing) => standing.count(&series).filter(|_| options.branch.is_none() && options.tag.is_none()),
            None => return Ok((StatusCode::NOT_FOUND, HEADERS, options.render(&series, None)).into_response()),
        },
    };
    let image = options.render(&series, count);
    let tag = format!("\"{}\"", hex::encode(&secrets::hash(&image).0[..12]));
    Ok(match is_cached(&headers, &tag) {
        true => (StatusCode::NOT_MODIFIED, HEADERS, [(ETAG, tag)]).into_response(),
        false => (HEADERS, [(ETAG, tag)], image).into_response(),
    })
}

/// `name` is `forge/path` or, in an older address, the path alone.
async fn find(app: &App, name: &str, options: &Options) -> Result<Option<Shown>> {
    if let Some((forge, path)) = name.split_once('/')
        && let Some(shown) = find_on(app, forge, path, options).await?
    {
        return Ok(Some(shown));
    }
    for forge in outside_names::forges_with(app.store.pool(), name).await? {
        if options.service.as_ref().is_none_or(|service| *service == forge)
            && let Some(shown) = find_on(app, &forge, name, options).await?
        {
            return Ok(Some(shown));
        }
    }
    Ok(None)
}

async fn find_on(app: &App, forge: &str, path: &str, options: &Options) -> Result<Option<Shown>> {
    let branch = options.branch.as_ref().map(BranchName::as_str);
    let Some((repo, summary)) = branches::badge(app.store.pool_for_lookups(), forge, path, branch).await? else {
        return Ok(None);
    };
    let open = privacy::is_listed(app, &repo)
        || token::opens(app, repo.id, options.token.as_deref()).await?
        || privacy::is_public(app, &repo).await;
    Ok(open.then_some(Shown { repo, summary }))
}

/// A proxy that compresses the image marks its tag as weak.
fn is_cached(headers: &HeaderMap, tag: &str) -> bool {
    let lists = headers.get_all(IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|held| held.trim().trim_start_matches("W/") == tag)
}
