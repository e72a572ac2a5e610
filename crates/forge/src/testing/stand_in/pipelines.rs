//! GitLab's pipelines, and the rules by which a status joins one.

use std::collections::HashMap;

use coverline_core::{PullNumber, Sha};
use serde_json::{Value, json};

use super::StandIn;
use super::message::{Answer, Reply, Request, found, require};
use super::world::Repo;
use crate::testing::{ShownStatus, TestRepo};
use crate::{ForgeRepoId, StatusState};

const CHILD: &str = "parent_pipeline";
const MERGE_REQUEST: &str = "merge_request_event";

/// What starts a pipeline.
#[derive(Clone, Copy)]
pub enum Trigger<'a> {
    Push(&'a str),
    /// With merged results unless the commit is the head. It runs in the fork, if there is one.
    MergeRequest(PullNumber),
    Parent(&'a TestPipeline),
}

#[derive(Clone, Debug)]
pub struct TestPipeline {
    pub id: u64,
    pub iid: u64,
    /// Of its one job.
    pub job_id: u64,
    pub git_ref: String,
    /// By their names.
    pub statuses: HashMap<String, StatusState>,
    project: ForgeRepoId,
    sha: Sha,
    source: &'static str,
}

impl StandIn {
    pub fn run_pipeline(&self, repo: &TestRepo, sha: &Sha, trigger: Trigger<'_>) -> TestPipeline {
        let mut shared = self.lock();
        let repo = shared.world.repo(repo.id);
        let (project, git_ref, source) = match trigger {
            Trigger::Push(branch) => (repo.id, branch.to_owned(), "push"),
            Trigger::Parent(parent) => (parent.project, parent.git_ref.clone(), CHILD),
            Trigger::MergeRequest(number) => {
                let pull = &repo.pulls[number.get() as usize - 1];
                let kind = if repo.git.resolve(&pull.branch).as_ref() == Some(sha) { "head" } else { "merge" };
                (pull.source, format!("refs/merge-requests/{number}/{kind}"), MERGE_REQUEST)
            }
        };
        let at = create(repo, project, sha, git_ref, source);
        repo.pipelines[at].clone()
    }

    /// Oldest first, with those that statuses have made.
    pub fn pipelines(&self, repo: &TestRepo) -> Vec<TestPipeline> {
        self.lock().world.repo(repo.id).pipelines.clone()
    }
}

fn create(repo: &mut Repo, project: ForgeRepoId, sha: &Sha, git_ref: String, source: &'static str) -> usize {
    let at = repo.pipelines.len();
    let (iid, statuses) = (at as u64 + 1, HashMap::new());
    let (id, job_id) = (9000 + iid, 70_000 + iid);
    repo.pipelines.push(TestPipeline { id, iid, job_id, git_ref, statuses, project, sha: sha.clone(), source });
    at
}

impl TestPipeline {
    fn json(&self) -> Value {
        let Self { id, iid, project, sha, git_ref, source, .. } = self;
        json!({ "id": id, "iid": iid, "project_id": project, "sha": sha, "ref": git_ref, "source": source })
    }

    fn is_listed_for(&self, project: ForgeRepoId, sha: &str) -> bool {
        self.project == project && self.source != CHILD && self.sha.as_str() == sha
    }
}

pub fn read(repo: &Repo, request: &Request, tail: &[&str]) -> Answer {
    let mut newest_first = repo.pipelines.iter().rev();
    Ok(match tail {
        ["pipelines"] => {
            let listed = newest_first.filter(|known| known.is_listed_for(repo.id, request.param("sha")));
            request.page(listed.map(TestPipeline::json))
        }
        ["pipelines", id] => Reply::ok(found(newest_first.find(|known| known.id.to_string() == *id))?.json()),
        ["jobs", id] => {
            Reply::ok(json!({ "pipeline": found(newest_first.find(|known| known.job_id.to_string() == *id))?.json() }))
        }
        ["merge_requests", number, "pipelines"] => {
            let (pull, prefix) = (repo.pull(number)?, format!("refs/merge-requests/{number}/"));
            let own = newest_first.clone().filter(|known| known.source == MERGE_REQUEST);
            let of_branch = newest_first.filter(|known| known.source != CHILD && known.project == pull.source);
            let own = own.filter(|known| known.git_ref.starts_with(&prefix));
            request.page(own.chain(of_branch.filter(|known| known.git_ref == pull.branch)).map(TestPipeline::json))
        }
        _ => return Err(Reply::not_found()),
    })
}

/// It joins the newest pipeline that fits all that the request names. With none, it makes one.
pub fn set_status(repo: &mut Repo, request: &Request, sha: &str) -> Answer {
    let sha = found(repo.git.resolve(sha))?;
    let fits = ["ref", "target_url", "description"].iter().all(|name| request.field(name).chars().count() <= 255);
    require(fits, 400, "is too long (maximum is 255 characters)")?;
    let state = match request.field("state") {
        "pending" | "running" => StatusState::Pending,
        "success" => StatusState::Success,
        "failed" => StatusState::Failure,
        _ => return Err(Reply::refusal(400, "state does not have a valid value")),
    };
    let (id, git_ref) = (request.body["pipeline_id"].as_u64(), request.body["ref"].as_str());
    let joined = repo.pipelines.iter().rposition(|known| {
        known.is_listed_for(repo.id, sha.as_str())
            && id.is_none_or(|id| id == known.id)
            && git_ref.is_none_or(|name| name == known.git_ref)
    });
    require(joined.is_some() || id.is_none(), 404, "404 Pipeline for pipeline_id, sha and ref Not Found")?;
    let at = match joined {
        Some(at) => at,
        None => {
            let branches = repo.git.run(&["branch", "--format=%(refname:short)", "--contains", sha.as_str()]);
            create(repo, repo.id, &sha, found(git_ref.or(branches.lines().next()))?.to_owned(), "external")
        }
    };
    let (name, description) = (request.field("name").to_owned(), request.field("description").to_owned());
    let before = repo.pipelines[at].statuses.insert(name.clone(), state);
    let is_still_pending = state == StatusState::Pending && before == Some(state);
    require(!is_still_pending, 400, "Cannot transition status via :enqueue from :pending")?;
    repo.statuses.insert((sha, name.clone()), ShownStatus { name, state, description });
    Ok(Reply::created(json!({ "id": 1 })))
}
