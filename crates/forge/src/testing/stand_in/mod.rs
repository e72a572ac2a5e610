//! GitHub or GitLab on loopback, written from their documentation and source.

mod github;
mod gitlab;
mod keys;
mod message;
mod pipelines;
mod sign_in;
mod site;
mod world;

use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use coverline_core::{PullNumber, Sha};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::oneshot;
use url::Url;

use self::message::{Answer, Reply, Request};
pub use self::pipelines::{TestPipeline, Trigger};
use self::world::World;
use super::{Setup, TestRepo};
use crate::Secret;

/// A way for a call to go wrong.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Refused with this status.
    Status(u16),
    /// Refused with this status and message.
    Refusal(u16, &'static str),
    /// Answered by a proxy with its own page, as a 200.
    ProxyPage,
    /// Refused in this forge's way, for so many seconds.
    RateLimit(u64),
    /// Carried out, but answered with a 502.
    LostReply,
    Redirect(Url),
}

/// A call that the stand-in answered.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: String,
    /// Still encoded.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub request: Value,
    pub status: u16,
    pub reply: Value,
}

pub struct StandIn {
    shared: Arc<Mutex<Shared>>,
    app_key: NamedTempFile,
    _stop_on_drop: oneshot::Sender<()>,
}

struct Shared {
    world: World,
    faults: Vec<(String, Fault)>,
    lasting_faults: Vec<(String, Fault)>,
    exchanges: Vec<Exchange>,
}

impl StandIn {
    /// It has a thread of its own, so a test may block.
    pub(super) fn start(setup: Setup) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let world = World { setup, url, repos: Vec::new(), sign_in: Default::default() };
        let shared = Arc::new(Mutex::new(Shared {
            world,
            faults: Vec::new(),
            lasting_faults: Vec::new(),
            exchanges: Vec::new(),
        }));
        let app = axum::Router::new().fallback(serve).with_state(shared.clone());
        let (_stop_on_drop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).into_future());
                stopped.await.ok();
            });
        });
        Self { shared, app_key: NamedTempFile::new().unwrap(), _stop_on_drop }
    }

    /// Spoils the next call whose method and path, as in `POST /api/v3/repos/…`, contain `part`.
    pub fn fail_once(&self, part: &str, fault: Fault) {
        self.lock().faults.push((part.to_owned(), fault));
    }

    /// The same for every such call, until [`Self::recover`].
    pub fn keep_failing(&self, part: &str, fault: Fault) {
        self.lock().lasting_faults.push((part.to_owned(), fault));
    }

    /// Drops the faults that have not happened yet.
    pub fn recover(&self) {
        let mut shared = self.lock();
        shared.faults.clear();
        shared.lasting_faults.clear();
    }

    /// The calls since this was last asked.
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.lock().exchanges)
    }

    /// Each as it was posted to GitHub, with every annotation added since.
    pub fn check_runs(&self, repo: &TestRepo) -> Vec<Value> {
        self.lock().world.repo(repo.id).check_runs.clone()
    }

    /// Makes the pull request one from `fork`.
    pub fn move_to_fork(&self, repo: &TestRepo, pull: PullNumber, fork: &TestRepo) {
        let mut shared = self.lock();
        let pulls = &mut shared.world.repo(repo.id).pulls;
        pulls.iter_mut().find(|known| known.number == pull.get()).unwrap().source = fork.id;
    }

    /// Everyone's GitLab role comes through a group that the project is shared with from now on.
    pub fn share_with_group(&self, repo: &TestRepo) {
        self.lock().world.repo(repo.id).is_shared = true;
    }

    /// The OIDC token of run 41, for a push to `main`. `changes` is an object of claims to replace.
    pub fn ci_token(&self, repo: &TestRepo, sha: &Sha, audience: &str, changes: Value) -> Secret {
        let world = &self.lock().world;
        let (id, path, main) = (repo.id.to_string(), &repo.path, "refs/heads/main");
        let particular = match world.setup {
            Setup::GitLab => json!({
                "project_id": id, "project_path": path, "ref": "main", "ref_path": main,
                "pipeline_id": "41", "pipeline_source": "push",
            }),
            _ => json!({
                "repository_id": id, "repository": path, "ref": main,
                "run_id": "41", "run_attempt": "1", "event_name": "push",
            }),
        };
        let now = jsonwebtoken::get_current_timestamp();
        let issuer = world.url.origin().ascii_serialization();
        let common = json!({ "iss": issuer, "aud": audience, "nbf": now, "exp": now + 300, "sha": sha });
        let claims = [common, particular, changes].into_iter().flat_map(|claims| claims.as_object().cloned().unwrap());
        keys::sign(&claims.collect()).into()
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap()
    }
}

async fn serve(
    State(shared): State<Arc<Mutex<Shared>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let shared = &mut *shared.lock().unwrap();
    let call = format!("{method} {}", uri.path());
    let request = Request::new(method, &uri, headers, &body);
    let fault = shared.faults.iter().position(|(part, _)| call.contains(part)).map(|at| shared.faults.remove(at).1);
    let lasting = shared.lasting_faults.iter().find(|(part, _)| call.contains(part)).map(|(_, fault)| fault.clone());
    let reply = match fault.or(lasting) {
        None => answer(&mut shared.world, &request).unwrap_or_else(|refusal| refusal),
        Some(fault) => fail(&mut shared.world, &request, fault),
    };
    shared.exchanges.push(Exchange {
        method: request.method.to_string(),
        path: uri.path().to_owned(),
        query: request.query,
        request: request.body,
        status: reply.status,
        reply: reply.json.clone(),
    });
    reply
}

fn answer(world: &mut World, request: &Request) -> Answer {
    let route: Vec<_> = request.segments.iter().map(String::as_str).collect();
    match (world.setup, &route[..]) {
        (_, [".well-known", "openid-configuration"]) => {
            Ok(Reply::ok(json!({ "jwks_uri": world.url.join("keys").ok() })))
        }
        (_, ["keys"]) => Ok(Reply::ok(json!({ "keys": [keys::public()] }))),
        (Setup::GitLab, ["oauth", "token"])
        | (Setup::GitHub | Setup::GitHubApp, ["login", "oauth", "access_token"]) => {
            Ok(world.sign_in.grant(world.setup, request))
        }
        (Setup::GitLab, ["api", "v4", route @ ..]) => gitlab::answer(world, request, route),
        (Setup::GitHub | Setup::GitHubApp, ["api", "v3", route @ ..]) => github::answer(world, request, route),
        _ => Err(Reply::not_found()),
    }
}

fn fail(world: &mut World, request: &Request, fault: Fault) -> Reply {
    match fault {
        Fault::Status(status) => Reply::refusal(status, "Demo fault"),
        Fault::Refusal(status, message) => Reply::refusal(status, message),
        Fault::ProxyPage => {
            Reply::raw(b"<!doctype html>\n<h1>Back soon</h1>\n".into()).with("content-type", "text/html")
        }
        Fault::RateLimit(seconds) if world.setup == Setup::GitLab => {
            Reply::refusal(429, "Retry later").with("retry-after", seconds)
        }
        Fault::RateLimit(seconds) => Reply::refusal(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", jsonwebtoken::get_current_timestamp() + seconds),
        Fault::LostReply => {
            answer(world, request).map_or_else(|refusal| refusal, |_| Reply::refusal(502, "Bad Gateway"))
        }
        Fault::Redirect(url) => Reply::refusal(307, "Moved").with("location", url),
    }
}
