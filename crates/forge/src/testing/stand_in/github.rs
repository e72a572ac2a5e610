//! GitHub's REST API, with its documented limits. Replies have only the fields that Coverline reads.

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use super::message::{Answer, Reply, Request, found, require};
use super::world::{Comment, Delivery, Happening, Pull, Repo, World, account_id};
use super::{keys, sign_in};
use crate::testing::git::Commit;
use crate::testing::{Person, Setup, ShownStatus, WEBHOOK_SECRET};
use crate::{ChangedPath, PullChange, Visibility};

pub const APP_ID: u64 = 77;

pub fn answer(world: &mut World, request: &Request, route: &[&str]) -> Answer {
    require(!request.header("user-agent").is_empty(), 403, "Requests need a User-Agent header")?;
    require(request.header("x-github-api-version") == "2022-11-28", 400, "Unsupported API version")?;
    if let ["repos", owner, name, "installation"] = route {
        let path = format!("{owner}/{name}");
        found(world.repos.iter().find(|repo| repo.path == path || repo.old_path.as_ref() == Some(&path)))?;
    }
    if let ["repos", _, _, "installation"] | ["app", "installations", "1", "access_tokens"] = route {
        return as_app(request);
    }
    let (caller, setup) = (world.caller(request)?, world.setup);
    let mut visible = world.repos.iter_mut().filter(|repo| caller.sees(repo));
    let (repo, tail) = match route {
        ["user"] if setup == Setup::GitHubApp && caller.person == Person::Bot => {
            return Err(Reply::refusal(403, "Resource not accessible by integration"));
        }
        ["user"] => return Ok(Reply::ok(account(caller.person))),
        ["user", "repos"] => return Ok(request.page(visible.map(|repo| repository(repo, caller.person)))),
        ["repositories", id, tail @ ..] => (found(visible.find(|repo| repo.id.to_string() == *id))?, tail),
        ["repos", owner, name, tail @ ..] => {
            let path = format!("{owner}/{name}");
            let repo = found(visible.find(|repo| repo.path == path || repo.old_path.as_ref() == Some(&path)))?;
            if repo.path != path {
                return Err(moved(request, repo, tail));
            }
            (repo, tail)
        }
        _ => return Err(Reply::not_found()),
    };
    match request.method.as_str() {
        "GET" if tail.is_empty() => Ok(Reply::ok(repository(repo, caller.person))),
        "GET" => read(setup, repo, request, tail),
        _ => write(setup, repo, request, tail),
    }
}

fn as_app(request: &Request) -> Answer {
    let claims = keys::verify(request.token()).unwrap_or_default();
    let brief = claims["exp"].as_u64().is_some_and(|end| end <= jsonwebtoken::get_current_timestamp() + 600);
    require(
        brief && claims["iss"].as_str() == Some(&APP_ID.to_string()),
        401,
        "A JSON web token could not be decoded",
    )?;
    Ok(match request.method.as_str() {
        "GET" => Reply::ok(json!({ "id": 1 })),
        _ => Reply::created(json!({ "token": sign_in::personal_token(Person::Bot) })),
    })
}

fn moved(request: &Request, repo: &Repo, tail: &[&str]) -> Reply {
    let location = [&["/api/v3/repositories", repo.id.to_string().as_str()], tail].concat().join("/");
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&request.query).finish();
    let status = if request.method == "GET" { 301 } else { 307 };
    Reply::refusal(status, "Moved Permanently").with("location", format!("{location}?{query}"))
}

fn read(setup: Setup, repo: &Repo, request: &Request, tail: &[&str]) -> Answer {
    Ok(match tail {
        ["pulls", number] => Reply::ok(pull_request(repo, &repo.pull(number)?)),
        ["pulls", number, "files"] => {
            let pull = repo.pull(number)?;
            request.page(found(repo.git.changes(&pull.target, &pull.branch))?.iter().take(3000).map(file))
        }
        ["commits"] => request.page(found(repo.git.log(request.param("sha")))?.iter().map(commit)),
        ["commits", sha, "pulls"] => {
            let sha = repo.git.resolve(sha).ok_or_else(|| Reply::refusal(422, "No commit found for SHA"))?;
            request.page(repo.pulls_with(&sha).filter(|pull| pull.open).map(|pull| pull_request(repo, pull)))
        }
        ["commits", sha, "check-runs"] => {
            let asked = |run: &Value| run["head_sha"] == *sha && run["name"] == request.param("check_name");
            let latest = repo.check_runs.iter().rposition(asked).map(|id| check_run(repo, id));
            Reply::ok(json!({ "check_runs": Vec::from_iter(latest) }))
        }
        ["compare", range] => {
            let (base, head) = found(range.split_once("..."))?;
            let files: Vec<_> = found(repo.git.changes(base, head))?.iter().take(300).map(file).collect();
            Reply::ok(json!({ "merge_base_commit": { "sha": repo.git.merge_base(base, head) }, "files": files }))
        }
        ["git", "ref", name @ ..] => {
            Reply::ok(json!({ "object": { "sha": found(repo.git.resolve(&format!("refs/{}", name.join("/"))))? } }))
        }
        ["contents", path @ ..] if request.header("accept") == "application/vnd.github.raw+json" => {
            repo.file(request.param("ref"), &path.join("/"))?
        }
        ["issues", number, "comments"] => {
            request.page(repo.comments_on(repo.pull(number)?.number).map(|(id, found)| comment(setup, id, found)))
        }
        ["collaborators", login, "permission"] => {
            let granted = [("maintainer", "admin"), ("reader", "read")].into_iter().find(|(name, _)| name == login);
            Reply::ok(json!({ "permission": granted.map_or("none", |(_, permission)| permission) }))
        }
        _ => return Err(Reply::not_found()),
    })
}

fn write(setup: Setup, repo: &mut Repo, request: &Request, tail: &[&str]) -> Answer {
    let body = request.field("body");
    require(body.chars().count() <= 65_536, 422, "Body is too long (maximum is 65536 characters)")?;
    match (request.method.as_str(), tail) {
        ("POST", ["statuses", sha]) => set_status(repo, request, sha),
        ("POST", ["issues", number, "comments"]) => {
            let new = Comment { pull: repo.pull(number)?.number, author: Person::Bot, body: body.to_owned() };
            Ok(Reply::created(comment(setup, repo.add_comment(new.clone()), &new)))
        }
        ("PATCH", ["issues", "comments", id]) => {
            repo.edit_comment(id, body).map(|(id, edited)| Reply::ok(comment(setup, id, &edited)))
        }
        ("POST", ["check-runs"]) => {
            annotations(setup, request)?;
            repo.check_runs.push(request.body.clone());
            Ok(Reply::created(check_run(repo, repo.check_runs.len() - 1)))
        }
        ("PATCH", ["check-runs", id]) => {
            let id: usize = found(id.parse().ok())?;
            let known = &mut found(repo.check_runs.get_mut(id))?["output"]["annotations"];
            known.as_array_mut().unwrap().extend(annotations(setup, request)?);
            Ok(Reply::ok(check_run(repo, id)))
        }
        _ => Err(Reply::not_found()),
    }
}

fn set_status(repo: &mut Repo, request: &Request, sha: &str) -> Answer {
    let sha = repo.git.resolve(sha).ok_or_else(|| Reply::refusal(422, "No commit found for SHA"))?;
    let (name, description) = (request.field("context").to_owned(), request.field("description").to_owned());
    require(description.chars().count() <= 140, 422, "description is too long (maximum is 140 characters)")?;
    require(description.chars().all(|c| c <= '\u{FFFF}'), 422, "description doesn't accept 4-byte Unicode")?;
    let state = serde_json::from_value(request.body["state"].clone()).map_err(|_| Reply::refusal(422, "Bad state"))?;
    repo.statuses.insert((sha, name.to_lowercase()), ShownStatus { name, state, description });
    Ok(Reply::created(json!({ "id": 1 })))
}

fn annotations(setup: Setup, request: &Request) -> Result<Vec<Value>, Reply> {
    require(setup == Setup::GitHubApp, 403, "You must authenticate via a GitHub App")?;
    let output = &request.body["output"];
    require(output["summary"].as_str().is_some_and(|text| text.len() <= 65_535), 422, "Bad summary")?;
    let batch = output["annotations"].as_array().cloned().unwrap_or_default();
    require(batch.len() <= 50, 422, "No more than 50 annotations are allowed").map(|()| batch)
}

pub fn delivery(repo: &Repo, happening: &Happening) -> Delivery {
    let (event, mut body) = match happening {
        Happening::Push { branch } => {
            ("push", json!({ "ref": format!("refs/heads/{branch}"), "after": repo.git.resolve(branch) }))
        }
        Happening::Renamed => ("repository", json!({ "action": "renamed" })),
        Happening::DefaultBranchChanged => ("repository", json!({ "action": "edited" })),
        Happening::Pull { pull, change } => {
            let mut body = match change {
                PullChange::Opened => json!({ "action": "opened" }),
                PullChange::NewHead => json!({ "action": "synchronize" }),
                PullChange::Retargeted => json!({ "action": "edited", "changes": { "base": { "ref": {} } } }),
                PullChange::Closed => json!({ "action": "closed" }),
            };
            body["pull_request"] = pull_request(repo, pull);
            ("pull_request", body)
        }
    };
    body["repository"] = repository(repo, Person::Bot);
    let key = hmac::Key::new(hmac::HMAC_SHA256, WEBHOOK_SECRET.as_bytes());
    let signature = format!("sha256={}", hex::encode(hmac::sign(&key, body.to_string().as_bytes())));
    (vec![("x-github-event", event.to_owned()), ("x-hub-signature-256", signature)], body)
}

fn account(person: Person) -> Value {
    json!({ "id": account_id(person), "login": person.login() })
}

fn repository(repo: &Repo, viewer: Person) -> Value {
    json!({
        "id": repo.id,
        "full_name": repo.path,
        "default_branch": repo.default_branch,
        "private": repo.visibility == Visibility::Private,
        "permissions": {
            "admin": viewer == Person::Maintainer,
            "push": matches!(viewer, Person::Maintainer | Person::Bot),
            "pull": true,
        },
    })
}

fn pull_request(repo: &Repo, pull: &Pull) -> Value {
    let side = |branch: &str, id| json!({ "ref": branch, "sha": repo.git.resolve(branch), "repo": { "id": id } });
    json!({
        "number": pull.number,
        "title": format!("Merge {}", pull.branch),
        "state": if pull.open { "open" } else { "closed" },
        "head": side(&pull.branch, pull.source),
        "base": side(&pull.target, repo.id),
    })
}

fn commit(commit: &Commit) -> Value {
    json!({
        "sha": commit.sha,
        "parents": Vec::from_iter(commit.parents.iter().map(|sha| json!({ "sha": sha }))),
        "commit": { "author": { "name": commit.author }, "committer": { "date": commit.committed_at } },
    })
}

fn file(change: &ChangedPath) -> Value {
    match &change.renamed_from {
        Some(old) => json!({ "filename": change.path, "status": "renamed", "previous_filename": old }),
        None => json!({ "filename": change.path, "status": change.change }),
    }
}

fn comment(setup: Setup, id: usize, comment: &Comment) -> Value {
    let app = (setup == Setup::GitHubApp && comment.author == Person::Bot).then(|| json!({ "id": APP_ID }));
    json!({ "id": id, "body": comment.body, "user": account(comment.author), "performed_via_github_app": app })
}

fn check_run(repo: &Repo, id: usize) -> Value {
    let run = &repo.check_runs[id];
    let count = run["output"]["annotations"].as_array().map_or(0, Vec::len);
    json!({ "id": id, "external_id": run["external_id"], "output": { "annotations_count": count } })
}
