//! GitLab's REST API, with the limits and refusals of its source. Replies have only the fields that Coverline reads.

use coverline_core::compare::PathChange;
use serde_json::{Value, json};

use super::message::{Answer, Reply, Request, found, require};
use super::pipelines;
use super::world::{Comment, Delivery, Happening, Pull, Repo, World, account_id};
use crate::testing::git::Commit;
use crate::testing::{Person, WEBHOOK_SECRET};
use crate::{ChangedPath, PullChange, Visibility};

const MAX_DIFF_FILES: usize = 1000;

pub fn answer(world: &mut World, request: &Request, route: &[&str]) -> Answer {
    let caller = world.caller(request)?;
    let mut visible = world.repos.iter_mut().filter(|repo| caller.sees(repo));
    let (name, tail) = match route {
        ["user"] => return Ok(Reply::ok(account(caller.person))),
        ["projects"] => {
            let enough = access_level(caller.person) >= request.param("min_access_level").parse().ok();
            return Ok(request.page(visible.filter(|_| enough).map(|repo| project(repo, caller.person))));
        }
        ["projects", name, tail @ ..] => (*name, tail),
        _ => return Err(Reply::not_found()),
    };
    let has_moved = |repo: &Repo| repo.old_path.as_deref() == Some(name);
    let repo = found(visible.find(|repo| repo.id.to_string() == name || repo.path == name || has_moved(repo)))?;
    match request.method.as_str() {
        "GET" if tail.is_empty() => Ok(Reply::ok(project(repo, caller.person))),
        "GET" => read(repo, request, tail),
        _ if has_moved(repo) => Err(Reply::refusal(405, "Non GET methods are not allowed for moved projects")),
        _ => write(repo, request, tail),
    }
}

fn read(repo: &Repo, request: &Request, tail: &[&str]) -> Answer {
    Ok(match tail {
        ["merge_requests", number] => Reply::ok(detailed_merge_request(repo, &repo.pull(number)?)),
        ["merge_requests", number, "diffs"] => {
            require(request.param("per_page").parse().unwrap_or(20) <= 30, 500, "500 Internal Server Error")?;
            let pull = repo.pull(number)?;
            request.page(found(repo.git.changes(&pull.target, &pull.branch))?.iter().take(MAX_DIFF_FILES).map(diff))
        }
        ["merge_requests", number, "notes"] => {
            request.page(repo.comments_on(repo.pull(number)?.number).map(|(id, comment)| note(id, comment)))
        }
        ["repository", "commits"] => {
            let commits = repo.git.log(request.param("ref_name")).unwrap_or_default();
            request.page(commits.iter().map(commit))
        }
        ["repository", "commits", sha, "merge_requests"] => {
            request.page(repo.pulls_with(&found(repo.git.resolve(sha))?).map(|pull| merge_request(repo, pull)))
        }
        ["repository", "commits", sha] => Reply::ok(commit(&found(repo.git.log(sha))?[0])),
        ["repository", kind @ ("branches" | "tags"), name] => {
            let folder = if *kind == "tags" { "tags" } else { "heads" };
            Reply::ok(json!({ "commit": { "id": found(repo.git.resolve(&format!("refs/{folder}/{name}")))? } }))
        }
        ["members", "all", id] => {
            let member = found(Person::ALL.into_iter().find(|&person| account_id(person).to_string() == *id))?;
            Reply::ok(json!({ "access_level": found(access_level(member))? }))
        }
        ["repository", "merge_base"] => match &request.query[..] {
            [(_, one), (_, other)] => match [one, other].into_iter().find(|name| repo.git.resolve(name).is_none()) {
                Some(unknown) => Reply::refusal(400, &format!("Could not find ref: {unknown}")),
                None => Reply::ok(json!({ "id": found(repo.git.merge_base(one, other))? })),
            },
            _ => Reply::refusal(400, "Provide at least 2 refs"),
        },
        ["repository", "compare"] => {
            let changes = found(repo.git.changes(request.param("from"), request.param("to")))?;
            let diffs: Vec<_> = changes.iter().take(MAX_DIFF_FILES).map(diff).collect();
            Reply::ok(json!({ "diffs": diffs, "compare_timeout": changes.len() > MAX_DIFF_FILES }))
        }
        ["repository", "files", path, "raw"] => repo.file(request.param("ref"), path)?,
        _ => pipelines::read(repo, request, tail)?,
    })
}

fn write(repo: &mut Repo, request: &Request, tail: &[&str]) -> Answer {
    let body = request.field("body");
    require(body.chars().count() <= 1_000_000, 400, "Note is too long")?;
    require(!body.lines().any(|line| line.starts_with('/')), 400, "GitLab would run a quick action here")?;
    match (request.method.as_str(), tail) {
        ("POST", ["statuses", sha]) => pipelines::set_status(repo, request, sha),
        ("POST", ["merge_requests", number, "notes"]) => {
            let new = Comment { pull: repo.pull(number)?.number, author: Person::Bot, body: body.to_owned() };
            Ok(Reply::created(note(repo.add_comment(new.clone()), &new)))
        }
        ("PUT", ["merge_requests", _, "notes", id]) => {
            repo.edit_comment(id, body).map(|(id, edited)| Reply::ok(note(id, &edited)))
        }
        _ => Err(Reply::not_found()),
    }
}

/// `None` for what a project's webhooks do not announce.
pub fn delivery(repo: &Repo, happening: &Happening) -> Option<Delivery> {
    let mut body = match happening {
        Happening::Renamed | Happening::DefaultBranchChanged => return None,
        Happening::Push { branch } => {
            json!({ "object_kind": "push", "ref": format!("refs/heads/{branch}"), "after": repo.git.resolve(branch) })
        }
        Happening::Pull { pull, change } => {
            let (action, changes) = match change {
                PullChange::Opened => ("open", json!({})),
                PullChange::NewHead => ("update", json!({})),
                PullChange::Retargeted => ("update", json!({ "target_branch": { "current": pull.target } })),
                PullChange::Closed => ("close", json!({})),
            };
            let attributes = json!({
                "iid": pull.number,
                "action": action,
                "target_branch": pull.target,
                "last_commit": { "id": repo.git.resolve(&pull.branch) },
                "oldrev": repo.git.resolve(&format!("{}~", pull.branch)).filter(|_| *change == PullChange::NewHead),
            });
            json!({ "object_kind": "merge_request", "object_attributes": attributes, "changes": changes })
        }
    };
    body["project"] = json!({
        "id": repo.id,
        "path_with_namespace": repo.path,
        "default_branch": repo.default_branch,
        "visibility_level": if repo.visibility == Visibility::Public { 20 } else { 0 },
    });
    Some((vec![("x-gitlab-token", WEBHOOK_SECRET.to_owned())], body))
}

fn account(person: Person) -> Value {
    json!({ "id": account_id(person), "username": person.login() })
}

fn access_level(person: Person) -> Option<u8> {
    match person {
        Person::Maintainer => Some(40),
        Person::Bot => Some(30),
        Person::Reader => Some(20),
        Person::Stranger => None,
    }
}

fn project(repo: &Repo, viewer: Person) -> Value {
    let access = access_level(viewer).filter(|_| !repo.is_shared).map(|level| json!({ "access_level": level }));
    json!({
        "id": repo.id,
        "path_with_namespace": repo.path,
        "default_branch": repo.default_branch,
        "visibility": if repo.visibility == Visibility::Public { "public" } else { "private" },
        "repository_access_level": "enabled",
        "permissions": { "project_access": null, "group_access": access },
    })
}

fn merge_request(repo: &Repo, pull: &Pull) -> Value {
    json!({
        "iid": pull.number,
        "title": format!("Merge {}", pull.branch),
        "state": if pull.open { "opened" } else { "closed" },
        "sha": repo.git.resolve(&pull.branch),
        "source_project_id": pull.source,
        "target_project_id": repo.id,
        "source_branch": pull.branch,
        "target_branch": pull.target,
    })
}

fn detailed_merge_request(repo: &Repo, pull: &Pull) -> Value {
    let mut request = merge_request(repo, pull);
    request["diff_refs"] = json!({
        "base_sha": repo.git.merge_base(&pull.target, &pull.branch),
        "head_sha": repo.git.resolve(&pull.branch),
        "start_sha": repo.git.resolve(&pull.target),
    });
    let changes = repo.git.changes(&pull.target, &pull.branch).unwrap_or_default().len();
    request["changes_count"] =
        if changes > MAX_DIFF_FILES { format!("{MAX_DIFF_FILES}+") } else { changes.to_string() }.into();
    request
}

fn diff(change: &ChangedPath) -> Value {
    json!({
        "new_path": change.path,
        "old_path": change.renamed_from.as_ref().unwrap_or(&change.path),
        "new_file": change.change == PathChange::Added,
        "deleted_file": change.change == PathChange::Removed,
    })
}

fn commit(commit: &Commit) -> Value {
    json!({
        "id": commit.sha,
        "parent_ids": commit.parents,
        "author_name": commit.author,
        "committed_date": commit.committed_at,
    })
}

fn note(id: usize, comment: &Comment) -> Value {
    json!({ "id": id, "body": comment.body, "author": account(comment.author) })
}
