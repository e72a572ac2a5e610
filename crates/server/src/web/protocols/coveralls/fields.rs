//! What a job or a finish call says about itself. Any field may be missing, null, empty or of another type.

use coverline_core::upload::{Ancestor, Carry, CommitFacts, FinishFacts, JobFacts, NamedBase, PullFacts};
use coverline_core::{BranchName, Label, PullNumber, Sha};
use serde_json::{Map, Value};

use crate::accounts::{Destination, Sender};
use crate::app::App;
use crate::app::error::Result;
use crate::web::protocols::branch;
use crate::web::protocols::loose::Loose;

/// What CI says is better than what a client makes of a detached checkout.
const REFS: [&str; 2] = ["/service_branch", "/git/branch"];

pub struct Fields(Loose);

impl Fields {
    pub fn new(fields: Map<String, Value>) -> Self {
        Self(Loose(fields.into()))
    }

    pub fn token(&self) -> Option<String> {
        self.0.text("/repo_token")
    }

    /// `owner/name`. Some clients tell it only by a remote's address, `https://host/owner/name` or `git@host:owner/name`.
    pub fn repository(&self) -> Option<String> {
        let remotes = self.0.0.pointer("/git/remotes").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let remote = remotes.iter().find(|remote| remote["name"] == "origin").or(remotes.first());
        self.0.text("/repo_name").or_else(|| {
            let address = remote?["url"].as_str()?;
            let (_, path) =
                address.split_once("://").map_or(address.split_once(':'), |(_, rest)| rest.split_once('/'))?;
            Some(path.trim_matches('/').trim_end_matches(".git").to_owned())
        })
    }

    pub fn destination(&self, bytes: u64) -> Destination {
        Destination { repository: self.repository(), pull: self.commit().pull_request.map(|pull| pull.number), bytes }
    }

    pub fn commit(&self) -> CommitFacts {
        let sha = self.0.first(&["/commit_sha", "/git/head/id"], Sha::parse);
        let pull =
            self.0.first(&REFS, PullNumber::from_ref).or(self.0.first(&["/service_pull_request"], PullNumber::parse));
        let is_tag = REFS.iter().filter_map(|at| self.0.text(at)).any(|name| name.starts_with("refs/tags/"));
        let branch = |name: &str| BranchName::parse(name).filter(|_| !is_tag && PullNumber::from_ref(name).is_none());
        let base_commit = self.0.first(&["/compare_sha"], Sha::parse).map(NamedBase::Commit);
        CommitFacts {
            ancestry: self.head().into_iter().collect(),
            sha,
            branch: self.0.first(&REFS, branch),
            pull_request: pull.map(PullFacts::numbered),
            base: base_commit.or(self.0.first(&["/compare_ref"], BranchName::parse).map(NamedBase::Branch)),
            message: self.0.text("/git/head/message"),
            author: self.0.text("/git/head/author_name"),
            committed_at: self.0.first(&["/git/head/committed_at"], |date| date.parse().ok()),
            committer: self.0.text("/git/head/committer_name").or(self.0.text("/git/head/author_name")),
            committer_email: self.0.text("/git/head/committer_email").or(self.0.text("/git/head/author_email")),
            ..CommitFacts::default()
        }
    }

    /// The same, without a tag that was sent by its bare name, or a pull request that CircleCI has only guessed.
    pub async fn checked_commit(&self, app: &App, sender: &Sender) -> Result<CommitFacts> {
        let mut commit = self.commit();
        branch::drop_guessed_pull(sender, self.0.text("/service_name").as_deref(), &mut commit);
        if !REFS.iter().filter_map(|at| self.0.text(at)).any(|name| name.starts_with("refs/heads/")) {
            branch::drop_tag(app, sender, &mut commit).await?;
        }
        Ok(commit)
    }

    /// A job has no name, because the legs of a matrix share their `service_job_id` and would replace each other.
    pub fn job(&self, warnings: Vec<String>) -> JobFacts {
        JobFacts {
            run: self.label(&["/service_number", "/service_job_id"]),
            run_alias: self.label(&["/service_number"]).and(self.label(&["/service_job_id"])),
            attempt: self.0.first(&["/service_attempt"], |text| text.parse().ok().filter(|&attempt| attempt > 0)),
            flag: self.label(&["/flag_name"]),
            more_flags: Vec::new(),
            name: None,
            leg: self.label(&["/service_job_id"]),
            parallel: self.is_on("/parallel"),
            service: self.label(&["/service_name"]),
            url: self
                .0
                .first(&["/service_job_url", "/service_build_url"], |url| self.unless_secret(url).map(Into::into)),
            warnings,
        }
    }

    pub fn finish(&self) -> FinishFacts {
        let carry = |at| serde_json::from_value::<Carry>(self.0.0.pointer(at)?.clone()).ok();
        FinishFacts {
            run: self.label(&["/payload/build_num", "/build_num", "/service_number", "/service_job_id"]),
            carryforward: carry("/carryforward").or(carry("/payload/carryforward")).unwrap_or_default(),
            nothing_to_measure: false,
        }
    }

    /// A list of parents with one that is unreadable says nothing, since their order matters.
    fn head(&self) -> Option<Ancestor> {
        let parents = self.0.0.pointer("/git/head/parents")?.as_array()?;
        let parents = parents.iter().map(|parent| Sha::parse(parent.as_str()?)).collect::<Option<_>>()?;
        Some(Ancestor { sha: self.0.first(&["/git/head/id", "/commit_sha"], Sha::parse)?, parents })
    }

    fn label(&self, places: &[&str]) -> Option<Label> {
        self.0.first(places, |text| Label::parse(self.unless_secret(text)?))
    }

    /// One client sends the token as its job's id.
    fn unless_secret<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.token().is_none_or(|token| !text.contains(&token)).then_some(text)
    }

    fn is_on(&self, at: &str) -> bool {
        let is_yes = |text: String| ["true", "1", "yes", "on"].contains(&text.to_lowercase().as_str());
        self.0.0.pointer(at) == Some(&Value::Bool(true)) || self.0.text(at).is_some_and(is_yes)
    }
}
