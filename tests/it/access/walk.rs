//! Every route, as a stranger, another repository's token, an outsider, a reader and a maintainer.
//!
//! A route that names a repository or a build is taken to be for its readers if it is a `GET`, and otherwise for its
//! maintainers. An owner's are the same, but with the administrator for maintainers. Any other route fails the walk
//! until `EXCEPTIONS` says whom it is for.

use coverline_forge::Visibility;
use coverline_forge::testing::{Person, Setup};
use reqwest::Method;
use serde_json::json;

use super::routes::{self, OWNER, REPO, Route};
use super::{Scene, job_at};
use crate::support::{Visit, Visitor, file, visible};

/// In the repository's source and in its commit's message.
const SECRET: &str = "confidential";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum For {
    Anyone,
    SignedIn,
    Uploaders,
    Readers,
    Maintainers,
    Administrator,
}

/// By the start of the pattern. The first that fits counts.
const EXCEPTIONS: &[(&str, For)] = &[
    ("/{repo}/-/audit", For::Maintainers),
    ("/{repo}/-/settings", For::Maintainers),
    ("/{repo}/-/rename", For::Maintainers),
    ("/{repo}/-/tokens", For::Maintainers),
    ("/api/v2/repos/{repo_id}/audit", For::Maintainers),
    ("/api/v2/repos/{repo_id}/upload-access", For::Maintainers),
    ("/api/v2/repos/{repo_id}/read-tokens", For::Maintainers),
    ("/{group}/-/teams", For::Readers),
    ("/{group}/-/", For::Administrator),
    ("/api/v2/owners/{owner_id}/audit", For::Administrator),
    ("/api/v2/owners/{owner_id}/read-tokens", For::Administrator),
    ("/api/v2/owners/{owner_id}/settings", For::Administrator),
    ("/{repo}/-/webhooks", For::Maintainers),
    ("/api/v2/repos/{repo_id}/webhooks", For::Maintainers),
    ("/api/v2/owners/{owner_id}/webhooks", For::Administrator),
    ("/api/v2/baseline", For::Readers),
    ("/-/account", For::SignedIn),
    ("/-/new-owner", For::Administrator),
    ("/-/new", For::SignedIn),
    ("/api/repos/", For::Maintainers),
    ("/api/repos", For::SignedIn),
    ("/api/v1/repos/", For::Maintainers),
    ("/api/v1/repos", For::SignedIn),
    ("/api/v2/account", For::SignedIn),
    ("/-/admin", For::Administrator),
    ("/api/v2/admin/", For::Administrator),
    ("/metrics", For::Administrator),
    ("/api/v1/jobs", For::Uploaders),
    ("/api/v1/{service}/", For::Uploaders),
    ("/api/v2/uploads", For::Uploaders),
    ("/api/v2/forges/{forge}/webhook", For::Uploaders),
    ("/rerun_build", For::Uploaders),
    ("/upload/", For::Uploaders),
    ("/webhook", For::Uploaders),
    ("/-/download/", For::Anyone),
    ("/-/grammars", For::Anyone),
    ("/-/login", For::Anyone),
    ("/-/logout", For::Anyone),
    ("/-/static/", For::Anyone),
    ("/api/v2/openapi.json", For::Anyone),
    ("/api/v2/settings.schema.json", For::Anyone),
    ("/healthz", For::Anyone),
];

fn audience(Route { pattern, method }: &Route) -> For {
    let owned = [REPO, "{repo_id}", "{build_id}", "{job_id}", "{commit}", "{path}", "{*address}"];
    let is_owners = pattern.contains(OWNER) || pattern.contains("{owner_id}");
    match (EXCEPTIONS.iter().find(|(start, _)| pattern.starts_with(start)), method.as_str(), pattern.as_str()) {
        (Some((_, audience)), ..) => *audience,
        (None, "GET", "/" | "/api/v2/repos") => For::Anyone,
        (None, "POST", "/api/v2/repos") => For::SignedIn,
        (None, _, "/api/v2/owners") => For::Administrator,
        (None, "GET", _) if is_owners => For::Readers,
        _ if is_owners => For::Administrator,
        _ if !owned.iter().any(|name| pattern.contains(name)) => panic!("say whom {method} {pattern} is for"),
        (None, "GET", _) => For::Readers,
        (None, ..) => For::Maintainers,
    }
}

/// What the patterns are filled with.
#[derive(Clone)]
struct Names {
    path: String,
    repo: String,
    owner: String,
    build: String,
    job: String,
    commit: String,
}

impl Names {
    fn missing() -> Self {
        let id = || "999999".to_owned();
        Self {
            path: "nobody/missing".to_owned(),
            repo: id(),
            owner: id(),
            build: id(),
            job: id(),
            commit: "0".repeat(39) + "1",
        }
    }

    fn fill(&self, pattern: &str) -> String {
        let Self { path, repo, owner, build, job, commit } = self;
        let values = [
            (REPO, &*format!("work/{path}")),
            ("{*address}", &format!("work/{path}/badge.svg")),
            (OWNER, &format!("work/{}", path.split_once('/').unwrap().0)),
            ("{owner_id}", owner),
            ("{path}", path),
            ("{*repo_path}", path),
            ("{repo_id}", repo),
            ("{build_id}", build),
            ("{job_id}", job),
            ("{commit}", commit),
            ("{sha}", commit),
            ("{forge}", "work"),
            ("{service}", "github"),
            ("{slug}", &path.replace('/', "::::")),
            ("{owner}", "acme"),
            ("{code}", "default"),
            ("{number}", "1"),
            ("{token_id}", "999999"),
            ("{webhook_id}", "999999"),
            ("{name}", "app.css"),
        ]
        .map(|(name, value)| (name, value.to_owned()));
        let address = values.iter().fold(pattern.to_owned(), |address, (name, value)| address.replace(name, value));
        assert!(!address.contains('{'), "say what to put in {address}");
        format!(
            "{address}?filename=a.py&path=a.py&number=1&line=1&base={commit}&head={commit}&repo={path}&commits={commit}"
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Stranger,
    OtherToken,
    /// Signed in, with no rights to the repository.
    Outsider,
    Reader,
    Maintainer,
}

/// People use their cookie on pages, and a personal token on the API.
struct Walker {
    role: Role,
    visitor: Visitor,
    token: Option<String>,
}

impl Walker {
    async fn person(scene: &Scene, role: Role, person: Person) -> Self {
        let mut visitor = scene.sign_in(person).await;
        let token = visitor.submit("/-/account", &[("name", "Walk")]).await.token("cvl_personal_");
        Self { role, visitor, token: Some(token) }
    }

    async fn call(&self, route: &Route, names: &Names) -> Visit {
        let (method, is_api) = (route.method.parse::<Method>().unwrap(), route.pattern.starts_with("/api/"));
        // The executable here is that of these tests, which holds the words that must not leak.
        let sent = if route.pattern == "/-/download/coverline" { Method::HEAD } else { method.clone() };
        let mut request = self.visitor.request(sent, &names.fill(&route.pattern));
        if let Some(token) = self.token.as_ref().filter(|_| is_api || self.role == Role::OtherToken) {
            request = request.bearer_auth(token);
        }
        // Enough to add a repository, which is the one route that reads its body before it asks who may.
        let body = json!({"forge": "work", "path": "acme/another", "visibility": "public"});
        request = match (method, is_api) {
            (Method::GET, _) => request,
            (_, true) => request.json(&body),
            (_, false) => request.form(&body),
        };
        self.visitor.clone().send(request).await
    }

    /// What is wrong with the answer, if anything.
    async fn check(&self, route: &Route, names: &Names, visibility: Visibility) -> Option<String> {
        let Visit { status, text, .. } = self.call(route, names).await;
        let is_person = !matches!(self.role, Role::Stranger | Role::OtherToken);
        // A private badge answers to its own token alone.
        let has_rights = matches!(self.role, Role::Reader | Role::Maintainer) && !route.pattern.contains("{*address}");
        let may_read = visibility == Visibility::Public || has_rights;
        let refused = if self.role == Role::Stranger { 401 } else { 403 };
        let is_served = matches!(status, 200..400);
        let is_right = match audience(route) {
            For::Readers | For::Maintainers if !may_read => {
                status == 404 && text == self.call(route, &Names::missing()).await.text
            }
            For::Readers => is_served,
            // The body suits few routes, so getting as far as its refusal is enough.
            For::Maintainers if self.role == Role::Maintainer => {
                let is_missing =
                    status == 404 && ["{token_id}", "{webhook_id}"].iter().any(|id| route.pattern.contains(id));
                is_served || is_missing || (route.method != "GET" && matches!(status, 409 | 422))
            }
            For::Maintainers => status == refused,
            For::Administrator => status == refused || status == 404,
            For::SignedIn if is_person => is_served || (route.method != "GET" && matches!(status, 403 | 404 | 422)),
            For::SignedIn => status == refused,
            // The other token may upload to its own repository.
            For::Uploaders if self.role == Role::OtherToken => status < 500,
            For::Uploaders => matches!(status, 400..500),
            For::Anyone => status < 500,
        };
        let leaks = !may_read && (text.contains(SECRET) || text.contains(&names.path));
        (leaks || !is_right)
            .then(|| format!("{:?}, {route:?}: {status}, leaks: {leaks}: {:.200}", self.role, visible(&text)))
    }
}

async fn walk(visibility: Visibility) {
    let scene =
        Scene::with_config(Setup::GitHubApp, "limits.failed_tokens_per_minute = 0\naccounts.add_under = ['work']")
            .await;
    let (project, other) = (scene.project(visibility).await, scene.app.repo("other/tool").await);
    project.here.upload(job_at(&project.root)).await;
    let commit = project.there.commit("main", &[("README", "A change\n")]).await;
    let job = job_at(&commit).with(|job| {
        job.files = vec![file("a.py", &format!("{SECRET}=1 missed=0"))];
        job.commit.message = Some(SECRET.to_owned());
    });
    let build_id = project.here.upload(job.clone()).await["build_id"].clone();
    for flag in ["unit", "e2e", "fuzz"] {
        project.here.upload(job.clone().flag(flag)).await;
    }
    project.here.upload(project.pull_request("topic").await).await;
    scene.app.drain().await;
    let of_build = format!("/api/v2/builds/{build_id}");
    let build = scene.app.get(&of_build).await;
    let owner = scene.app.owner_on("work", project.there.path.split_once('/').unwrap().0).await;
    let names = Names {
        owner: owner.route.rsplit('/').next().unwrap().to_owned(),
        path: project.there.path.clone(),
        repo: project.here.id.to_string(),
        build: build_id.to_string(),
        job: build["jobs"][0]["id"].to_string(),
        commit: commit.to_string(),
    };
    let mut routes = Vec::from_iter(routes::all(&scene.app, |pattern| names.fill(pattern)).await);
    // What takes something away goes after what needs it.
    routes.sort_by_key(|Route { pattern, method }| {
        let ends_all = ["/-/logout", "/api/v2/account/sessions"].contains(&&**pattern)
            || (method == "DELETE" && pattern == "/api/v2/repos/{repo_id}");
        (ends_all, method != "GET")
    });

    let of_log = format!("/api/v2/repos/{}/audit", names.repo);
    let log = scene.app.get(&of_log).await;

    let walkers = [
        Walker { role: Role::Stranger, visitor: Visitor::new(&scene.app), token: None },
        Walker { role: Role::OtherToken, visitor: Visitor::new(&scene.app), token: Some(other.token) },
        Walker::person(&scene, Role::Outsider, Person::Stranger).await,
        Walker::person(&scene, Role::Reader, Person::Reader).await,
        Walker::person(&scene, Role::Maintainer, Person::Maintainer).await,
    ];
    let (mut faults, mut jobs) = (Vec::new(), build["jobs"].as_array().unwrap().iter());
    for walker in walkers {
        if walker.role == Role::Maintainer {
            assert_eq!(scene.app.get(&of_log).await, log, "someone else made a change");
            assert_eq!(scene.app.get(&of_build).await["jobs"], build["jobs"]);
        }
        for route in &routes {
            // The repository can be deleted only once.
            if walker.role == Role::Maintainer && route.method == "DELETE" && route.pattern.contains("{*repo_path}") {
                continue;
            }
            let mut names = names.clone();
            // A job can be deleted only once.
            if walker.role == Role::Maintainer && route.method != "GET" && route.pattern.contains("{job_id}") {
                names.job = jobs.next().unwrap()["id"].to_string();
            }
            faults.extend(walker.check(route, &names, visibility).await);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let finds = |pattern: &str| routes.iter().any(|route| route.pattern == pattern);
    assert!(
        ["/", "/{repo}", "/{group}", "/{repo}/-/tokens", "/builds/{build_id}/source", "/api/v2/repos"]
            .into_iter()
            .all(finds)
    );
}

#[tokio::test]
async fn every_route_keeps_a_private_repository_to_those_who_may_see_it() {
    walk(Visibility::Private).await;
}

#[tokio::test]
async fn every_route_lets_only_maintainers_change_a_public_repository() {
    walk(Visibility::Public).await;
}
