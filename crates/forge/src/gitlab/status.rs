//! Statuses. GitLab makes each a job in a pipeline, and only the merge request's own pipeline can block it.

use coverline_core::{PullNumber, Sha};
use serde_json::{Value, json};

use super::{GitLab, PAGE_SIZE, wire};
use crate::error::{OrAbsent, Result};
use crate::report::cut;
use crate::{ForgeError, ForgeRepoId, Pipeline, RepoRef, Status, StatusPlace, StatusState, TestRun};

const MAX_FIELD_CHARS: usize = 255;
/// How many of a merge request's test merges are looked at, newest first, for one of the right head.
const MAX_TEST_MERGES: usize = 5;
/// What may have started a pipeline that takes statuses. Child pipelines and security scans take none.
const CI_SOURCES: [&str; 11] = [
    "unknown",
    "push",
    "web",
    "trigger",
    "schedule",
    "api",
    "external",
    "pipeline",
    "chat",
    "merge_request_event",
    "external_pull_request_event",
];

impl GitLab {
    pub(super) async fn find_place(&self, repo: &RepoRef, run: TestRun<'_>) -> Result<StatusPlace> {
        let Some(number) = run.pull else {
            let pipeline = self.pipeline_of_push(repo, run).await?;
            return Ok(StatusPlace { pipeline, git_ref: run.branch.map(ToString::to_string) });
        };
        let request = self.merge_request(repo, number, &[])?.json::<wire::MergeRequest>().await.or_absent()?;
        let Some(request) = request else {
            return Ok(StatusPlace { pipeline: self.pipeline_of_push(repo, run).await?, git_ref: None });
        };
        let project = request.target_project_id;
        // A fork's branch may be called `main`, and a pipeline of that name would pass for this project's.
        let git_ref = match request.source_project_id == Some(project) {
            true => request.source_branch,
            false => format!("refs/merge-requests/{number}/head"),
        };
        let pipeline = self.pipeline_of_request(repo, number, run).await?;
        Ok(StatusPlace { pipeline: pipeline.map(|found| found.read(Some(project))), git_ref: Some(git_ref) })
    }

    /// GitLab lists them in the order in which it chooses the one that decides.
    async fn pipeline_of_request(
        &self,
        repo: &RepoRef,
        number: PullNumber,
        run: TestRun<'_>,
    ) -> Result<Option<wire::Pipeline>> {
        let call = self.merge_request(repo, number, &["pipelines"])?.query(&[PAGE_SIZE]);
        let mut pipelines: Vec<wire::Pipeline> = call.json().await?;
        if run.tested != run.head
            && let Some(at) = pipelines.iter().position(|pipeline| pipeline.sha == *run.tested)
        {
            return Ok(Some(pipelines.swap_remove(at)));
        }
        let mut test_merges = 0;
        for pipeline in pipelines {
            if pipeline.sha == *run.head {
                return Ok(Some(pipeline));
            }
            if pipeline.tests_a_merge() && test_merges < MAX_TEST_MERGES {
                test_merges += 1;
                let commit = self.at(repo, &["repository", "commits", pipeline.sha.as_str()])?.json::<wire::Commit>();
                if commit.await.or_absent()?.is_some_and(|commit| commit.parent_ids.get(1) == Some(run.head)) {
                    return Ok(Some(pipeline));
                }
            }
        }
        Ok(None)
    }

    /// The one that uploaded, or else the branch's newest.
    async fn pipeline_of_push(&self, repo: &RepoRef, run: TestRun<'_>) -> Result<Option<Pipeline>> {
        let call = self.at(repo, &["pipelines"])?.query(&[("sha", run.tested.as_str()), PAGE_SIZE]);
        let mut pipelines: Vec<wire::Pipeline> = call.json().await?;
        pipelines.retain(|pipeline| pipeline.source.as_deref().is_none_or(|source| CI_SOURCES.contains(&source)));
        let is_numbered = |pipeline: &&wire::Pipeline| {
            run.number.is_some_and(|number| pipeline.id == number || pipeline.iid == Some(number))
        };
        let mut found = pipelines.iter().find(is_numbered);
        if found.is_none()
            && pipelines.len() > 1
            && let Some(ran) = self.pipeline_of_job_or_child(repo, run).await?
        {
            // A child has its parent's ref and a later id.
            found = pipelines.iter().find(|pipeline| pipeline.git_ref == ran.git_ref && pipeline.id <= ran.id);
        }
        let is_on_branch = |pipeline: &&wire::Pipeline| run.branch.is_none_or(|name| name.as_str() == pipeline.git_ref);
        Ok(found.or(pipelines.iter().find(is_on_branch)).or(pipelines.first()).map(|found| found.read(None)))
    }

    /// For a run's number that is a job's id or a child pipeline's, neither of which the list of pipelines shows.
    async fn pipeline_of_job_or_child(&self, repo: &RepoRef, run: TestRun<'_>) -> Result<Option<wire::Pipeline>> {
        let Some(number) = run.number.map(|number| number.to_string()) else { return Ok(None) };
        let is_of_commit = |pipeline: &wire::Pipeline| pipeline.sha == *run.tested;
        let job = self.at(repo, &["jobs", &number])?.json::<wire::Job>().await.or_absent()?;
        if let Some(pipeline) = job.map(|job| job.pipeline).filter(is_of_commit) {
            return Ok(Some(pipeline));
        }
        Ok(self.at(repo, &["pipelines", &number])?.json().await.or_absent()?.filter(is_of_commit))
    }

    pub(super) async fn post_status(&self, repo: &RepoRef, sha: &Sha, status: &Status) -> Result<()> {
        if let Some(Pipeline { id, sha, fork }) = &status.place.pipeline {
            let project = RepoRef { id: fork.or(repo.id), ..repo.clone() };
            match self.post_job(&project, sha, status, ("pipeline_id", json!(id))).await {
                // The pipeline was deleted, or is in a fork where the account has no rights.
                Err(ForgeError::NotFound(_)) => {}
                Err(ForgeError::Forbidden(_)) if fork.is_some() => {}
                outcome => return outcome,
            }
        }
        self.post_job(repo, sha, status, ("ref", json!(status.place.git_ref))).await
    }

    /// `place` says which pipeline the status joins.
    async fn post_job(&self, repo: &RepoRef, sha: &Sha, status: &Status, place: (&str, Value)) -> Result<()> {
        let state = match status.state {
            StatusState::Pending => "pending",
            StatusState::Success => "success",
            StatusState::Failure | StatusState::Error => "failed",
        };
        let fields = [
            ("name", json!(cut(&status.name, MAX_FIELD_CHARS))),
            ("state", json!(state)),
            ("description", json!(cut(&status.description, MAX_FIELD_CHARS))),
            ("target_url", json!(Some(&status.url).filter(|url| url.len() <= MAX_FIELD_CHARS))),
            ("coverage", json!(status.coverage)),
            place,
        ];
        let body = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
        match self.at(repo, &["statuses", sha.as_str()])?.post(body).done().await {
            // It is pending already.
            Err(ForgeError::Permanent(message)) if message.contains("Cannot transition status") => Ok(()),
            outcome => outcome,
        }
    }
}

impl wire::Pipeline {
    /// True for merged results and merge trains.
    fn tests_a_merge(&self) -> bool {
        self.git_ref.starts_with("refs/merge-requests/") && !self.git_ref.ends_with("/head")
    }

    /// `target` is given for a merge request's pipeline, which may have run in a fork.
    fn read(&self, target: Option<ForgeRepoId>) -> Pipeline {
        let fork = self.project_id.filter(|&project| target.is_some_and(|target| target != project));
        Pipeline { id: self.id, sha: self.sha.clone(), fork }
    }
}
