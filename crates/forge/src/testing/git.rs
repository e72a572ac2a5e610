//! A scratch git repository.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use coverline_core::Sha;
use coverline_core::compare::PathChange;
use tempfile::TempDir;

use crate::ChangedPath;

pub struct Commit {
    pub sha: Sha,
    pub parents: Vec<Sha>,
    pub author: String,
    /// In RFC 3339.
    pub committed_at: String,
}

#[derive(Clone)]
pub struct Git(Arc<TempDir>);

impl Git {
    pub fn init() -> Self {
        let git = Self(Arc::new(TempDir::new().unwrap()));
        git.run(&["init", "-q", "-b", "main"]);
        git
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn run(&self, args: &[&str]) -> String {
        self.text(args).unwrap_or_else(|| panic!("git {} failed", args[0]))
    }

    /// `None` if git fails.
    pub fn bytes(&self, args: &[&str]) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.folder());
        let output = git.args(["-c", "user.name=Demo", "-c", "user.email=demo@example.test"]).args(args).output();
        output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
    }

    fn text(&self, args: &[&str]) -> Option<String> {
        self.bytes(args).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn resolve(&self, revision: &str) -> Option<Sha> {
        Sha::parse(&self.text(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")])?)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<Sha> {
        Sha::parse(&self.text(&["merge-base", one, other])?)
    }

    pub fn log(&self, revision: &str) -> Option<Vec<Commit>> {
        let log = self.text(&["log", "--format=%H %P%x09%an%x09%cI", revision, "--"])?;
        let commit = |line: &str| {
            let mut fields = line.split('\t');
            let mut shas = fields.next()?.split(' ').filter_map(Sha::parse);
            let (author, committed_at) = (fields.next()?.to_owned(), fields.next()?.to_owned());
            Some(Commit { sha: shas.next()?, parents: shas.collect(), author, committed_at })
        };
        log.lines().map(commit).collect()
    }

    /// Since the merge base.
    pub fn changes(&self, base: &str, head: &str) -> Option<Vec<ChangedPath>> {
        let listing = self.text(&["diff", "--name-status", "-M", "-z", &format!("{base}...{head}")])?;
        let mut fields = listing.split_terminator('\0').map(str::to_owned);
        let mut changes = Vec::new();
        while let Some(status) = fields.next() {
            let renamed_from = if status.starts_with('R') { fields.next() } else { None };
            let change = PathChange::between(status != "A", status != "D")?;
            changes.push(ChangedPath { path: fields.next()?, renamed_from, change });
        }
        Some(changes)
    }
}
