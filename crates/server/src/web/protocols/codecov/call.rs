//! What a call says about its commit and its job. Each field has a name in the JSON calls and one in the legacy query.

use std::collections::BTreeSet;

use coverline_core::upload::{CommitFacts, JobFacts, NamedBase, PullFacts};
use coverline_core::{BranchName, Label, PullNumber, Sha};
use coverline_store::picked_bases;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::form_urlencoded;

use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::web::protocols::branch;
use crate::web::protocols::loose::Loose;

/// They travel in the address of the `PUT`.
const MAX_FLAGS: usize = 20;
const MAX_URL_BYTES: usize = 1000;

#[derive(Deserialize)]
pub struct Call(Loose);

impl Call {
    pub fn from_query(query: &str) -> Self {
        let (flags, others): (Vec<_>, Vec<_>) =
            form_urlencoded::parse(query.as_bytes()).into_owned().partition(|(name, _)| name == "flags");
        let mut fields: Map<_, _> = others.into_iter().map(|(name, text)| (name, text.into())).collect();
        fields.insert("flags".to_owned(), flags.into_iter().map(|(_, flag)| flag).collect());
        Self(Loose(fields.into()))
    }

    pub fn token(&self) -> Option<String> {
        self.0.text("/token")
    }

    pub fn sha(&self) -> Result<Sha> {
        self.0.first(&["/commitid", "/commit"], Sha::parse).ok_or_else(no_commit)
    }

    pub fn is_forced(&self) -> bool {
        self.0.0.get("should_force") == Some(&Value::Bool(true))
    }

    pub fn slug(&self) -> Option<String> {
        self.0.text("/slug")
    }

    pub fn pull(&self) -> Option<PullNumber> {
        self.0.first(&["/pullid", "/pr", "/cli_args/pull_request_number"], PullNumber::parse)
    }

    pub fn commit(&self, sha: Sha) -> CommitFacts {
        CommitFacts {
            sha: Some(sha),
            branch: self.0.first(&["/branch", "/cli_args/branch"], BranchName::parse),
            pull_request: self.pull().map(PullFacts::numbered),
            base: self.0.first(&["/parent_commit_id", "/parent"], Sha::parse).map(NamedBase::Commit),
            ..CommitFacts::default()
        }
    }

    /// The same with what the CLI gets wrong mended, and with the base that was picked for its pull request.
    pub async fn checked_commit(&self, app: &App, sender: &Sender) -> Result<CommitFacts> {
        let mut commit = self.commit(self.sha()?);
        branch::drop_tag(app, sender, &mut commit).await?;
        branch::restore_queue(app, sender, &mut commit).await;
        if let (Some(pull), None) = (self.pull(), &commit.base) {
            commit.base = picked_bases::get(app.store.pool(), sender.repo.id, pull).await?.map(NamedBase::Commit);
        }
        Ok(commit)
    }

    pub fn run(&self) -> Option<Label> {
        self.0.first(&["/cli_args/build_code", "/build"], Label::parse)
    }

    /// Without a flag: see [`Self::flags`].
    pub fn job(&self) -> JobFacts {
        JobFacts {
            run: self.run(),
            name: self.chosen_name(),
            leg: self.0.first(&["/job_code", "/job"], Label::parse),
            service: self.0.first(&["/ci_service", "/service"], Label::parse),
            url: self.0.first(&["/ci_url", "/build_url"], |url| (url.len() <= MAX_URL_BYTES).then(|| url.to_owned())),
            ..JobFacts::default()
        }
    }

    /// Unasked, the CLI names an upload after its run, or its workflow and job. A matrix's legs share those, and jobs of
    /// one name replace each other.
    fn chosen_name(&self) -> Option<Label> {
        let name = self.0.text("/name")?;
        let workflow = self.0.text("/job_code").or(self.0.text("/job"));
        let is_of_workflow =
            workflow.is_some_and(|workflow| name == workflow || name.starts_with(&format!("{workflow} - ")));
        Label::parse(&name).filter(|name| !is_of_workflow && Some(name) != self.run().as_ref())
    }

    /// An upload can have several, also as one `a,b`.
    pub fn flags(&self) -> Result<BTreeSet<Label>> {
        let listed = self.0.0.get("flags").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let flags: BTreeSet<_> = listed.flat_map(|flags| flags.split(',')).filter_map(Label::parse).collect();
        if flags.len() > MAX_FLAGS {
            return Err(Error::Invalid(format!("An upload can have {MAX_FLAGS} flags at most. Give it fewer.")));
        }
        Ok(flags)
    }
}

pub fn no_commit() -> Error {
    Error::Invalid("The call names no commit. Run the uploader in a git checkout, or pass it `--sha`.".to_owned())
}
