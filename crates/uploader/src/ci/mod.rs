//! What a CI system's environment says about the job.

mod actions;
mod systems;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;

use coverline_core::{BranchName, Label, PullNumber, Sha};

/// Environment variables. One that is blank counts as unset.
pub struct Env(HashMap<String, String>);

impl Env {
    pub fn current() -> Self {
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    /// The first of the variables that `parse` accepts.
    fn first<T>(&self, names: &[&str], parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        names.iter().find_map(|name| parse(self.get(name)?))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    /// The values of those that are set, as one.
    fn joined(&self, names: &[&str]) -> Option<Label> {
        Label::parse(&names.iter().filter_map(|name| self.get(name)).collect::<Vec<_>>().join(" "))
    }

    /// CircleCI leaves `~` as it was written.
    fn folder(&self, name: &str) -> Option<PathBuf> {
        let path = self.get(name)?;
        Some(match path.strip_prefix("~/") {
            Some(below) => PathBuf::from(self.get("HOME")?).join(below),
            None => path.into(),
        })
    }

    fn count(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// What the CI system was started for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Trigger {
    /// The system does not say, so git is asked.
    #[default]
    Unknown,
    Branch(BranchName),
    /// A tag, or another ref that is no branch.
    OtherRef,
    Pull(Pull),
    /// A pull request from this branch, whose number the system does not give.
    UnnumberedPull(Option<BranchName>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: PullNumber,
    pub source: Option<BranchName>,
    pub target: Option<BranchName>,
    /// Perhaps shortened.
    pub head: Option<Sha>,
    /// A commit of the target, for a clone that has no ref for it.
    pub target_commit: Option<Sha>,
    pub merge_base: Option<Sha>,
    /// The commit that the system checks out unless told otherwise, if that is the target's and not the pull request's.
    pub unrelated_commit: Option<Sha>,
    /// The run is a push's, and the system has only found a pull request that has to do with its branch.
    pub is_guessed: bool,
}

impl Pull {
    pub fn numbered(number: PullNumber) -> Self {
        Self {
            number,
            source: None,
            target: None,
            head: None,
            target_commit: None,
            merge_base: None,
            unrelated_commit: None,
            is_guessed: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ci {
    /// `None` outside CI.
    pub service: Option<Label>,
    /// The commit that `trigger` is about, which a job need not have checked out.
    pub commit: Option<Sha>,
    pub trigger: Trigger,
    /// The job uploads for an earlier run, which `commit`, `trigger` and `run` describe.
    pub is_follow_up: bool,
    pub run: Option<Label>,
    /// From 1.
    pub attempt: Option<u32>,
    /// See [`coverline_core::upload::JobFacts::leg`].
    pub leg: Option<Label>,
    /// The folder that the system gives the job for its checkout.
    pub workspace: Option<PathBuf>,
    pub url: Option<String>,
    /// `owner/name`; for a pull request, of the repository that it is sent to.
    pub repository: Option<String>,
}

impl Ci {
    pub fn detect(env: &Env) -> Self {
        let Some(system) = systems::ALL.iter().find(|system| (system.is_running)(env)) else {
            return Self::default();
        };
        let ci = (system.read)(env);
        Self { service: Label::parse(system.name), attempt: ci.attempt.filter(|&attempt| attempt > 0), ..ci }
    }
}
