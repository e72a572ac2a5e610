//! Where most tests begin: a repository on a forge, whose `main` has one commit with a build.

use coverline_core::text::TextIdentity;
use coverline_core::upload::CommitFacts;
use coverline_core::{BranchName, Label, PullNumber, Sha, TextDigest};
use coverline_forge::testing::{self, Setup, ShownStatus, TestForge};
use coverline_forge::{StatusState, Visibility};
use serde_json::{Value, json};

use crate::support::forge::FORGE;
use crate::support::{File, Job, TestApp, TestRepo, eventually, file};

pub const STATUS: &str = "coverage/coverline";

pub struct Scene {
    pub app: TestApp,
    pub site: TestForge,
    /// On the forge.
    pub git: testing::TestRepo,
    pub repo: TestRepo,
    pub root: Sha,
}

/// As the official Coveralls reporter sends it: a commit, a branch and MD5 digests, with no text and no parents.
pub fn job(commit: &Sha, branch: &str, files: &[File]) -> Job {
    Job::new("", files.to_vec()).with(|job| {
        job.commit =
            CommitFacts { sha: Some(commit.clone()), branch: BranchName::parse(branch), ..CommitFacts::default() };
        job.facts.run = Label::parse(commit.as_str());
        job.sends_source = false;
        for file in &mut job.files {
            file.coverage.text = Some(TextDigest::Md5(TextIdentity::of(&file.text).md5));
        }
    })
}

/// For the first pull request.
pub fn pull_job(commit: &Sha, files: &[File]) -> Job {
    job(commit, "topic", files).pull(1)
}

pub fn first_pull() -> PullNumber {
    1.try_into().unwrap()
}

/// The root commit's one file, `a.py`, with more lines.
pub fn a_with(more: &str) -> [File; 1] {
    [file("a.py", &format!("one=1 {more}"))]
}

impl Scene {
    /// `min_patch` is 100.
    pub async fn new(setup: Setup) -> Self {
        let (app, site) = TestApp::with_forge(setup, "").await;
        let git = site.create_repo(Visibility::Public).await;
        let root = git.commit("main", &[("a.py", "one\n")]).await;
        let repo = app.repo_with(json!({"forge": FORGE, "path": git.path, "visibility": "public"})).await;
        repo.configure(json!({"min_patch": 100})).await;
        repo.upload(job(&root, "main", &a_with(""))).await;
        let scene = Self { app, site, git, repo, root };
        scene.status(&scene.root, StatusState::Success).await;
        scene
    }

    pub async fn push(&self, branch: &str, files: &[File]) -> Sha {
        let files: Vec<_> =
            files.iter().map(|file| (file.path.as_str(), str::from_utf8(&file.text).unwrap())).collect();
        self.git.commit(branch, &files).await
    }

    /// From `topic`, which starts at the root, into `main`. Returns its head.
    pub async fn open_pull(&self, files: &[File]) -> Sha {
        self.git.branch("topic", &self.root);
        let head = self.push("topic", files).await;
        self.git.open_pull("topic", "main").await;
        head
    }

    /// Waits for the commit's status to be in this state, and returns its description.
    pub async fn status(&self, commit: &Sha, state: StatusState) -> String {
        self.named_status(commit, STATUS, state).await
    }

    pub async fn named_status(&self, commit: &Sha, name: &str, state: StatusState) -> String {
        let is_it = |status: &ShownStatus| status.name == name && status.state == state;
        eventually(async || self.git.statuses(commit).await.into_iter().find(is_it)).await.description
    }

    /// Waits for the first pull request's comment to have these words, and asserts that it is the only one.
    pub async fn comment(&self, words: &str) -> String {
        let comments = eventually(async || {
            Some(self.git.comments(first_pull()).await).filter(|all| all.iter().any(|body| body.contains(words)))
        });
        let [only] = comments.await.try_into().unwrap();
        only
    }

    /// Waits until the forge has answered about the receipt's build, and everything has been sent. Returns the build.
    pub async fn settled(&self, receipt: &Value) -> Value {
        let route = format!("/api/v2/builds/{}", receipt["build_id"]);
        eventually(async || {
            let build = self.app.get(&route).await;
            let states = self.deliveries(receipt).await;
            let is_done = states.len() > 1 && states.iter().all(|exchange| exchange["state"] != "pending");
            (is_done && build["state"] != "processing" && self.app.get(&route).await == build).then_some(build)
        })
        .await
    }

    pub async fn deliveries(&self, receipt: &Value) -> Vec<Value> {
        let reply = self.app.get(&format!("/api/v2/builds/{}/deliveries", receipt["build_id"])).await;
        reply["deliveries"].as_array().unwrap().clone()
    }

    /// Uploads a job, and returns its build once that is [settled](Self::settled).
    pub async fn report(&self, job: Job) -> Value {
        self.settled(&self.repo.upload(job).await).await
    }

    /// How many calls since the last count had `part` in their method and path.
    pub fn calls(&self, part: &str) -> usize {
        let calls = self.site.stand_in().take_exchanges();
        calls.iter().filter(|call| format!("{} {}", call.method, call.path).contains(part)).count()
    }
}
