//! Asking `origin` for what a shallow or partial clone lacks. Any of it may fail, and the upload then goes on without.

use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::{Duration, Instant};

use coverline_core::{BranchName, GitBlobId, Sha};

use super::Git;

const PATIENCE: Duration = Duration::from_secs(60);
/// Keeps a command line within what Windows allows.
const TEXTS_PER_FETCH: usize = 600;

impl Git {
    /// How many commits the clone has from `HEAD` on, if that is not all of them.
    pub fn shallow_depth(&self) -> Option<u32> {
        self.ask(&["rev-parse", "--is-shallow-repository"]).filter(|answer| answer.trim() == "true")?;
        self.ask(&["rev-list", "--count", "--first-parent", "HEAD"])?.trim().parse().ok()
    }

    /// Fetches `depth` commits from each of `commits` on, and as many of `branch`. Returns whether that worked.
    pub fn fetch(&self, depth: u32, commits: &[Sha], branch: Option<&BranchName>) -> bool {
        let depth = format!("--depth={depth}");
        let branch = branch.map(|name| format!("+refs/heads/{name}:refs/remotes/origin/{name}"));
        let fetch = ["-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", &depth, "origin"];
        let wanted = commits.iter().map(Sha::as_str).chain(branch.as_deref());
        self.ask_origin(&fetch.into_iter().chain(wanted).collect::<Vec<_>>()).is_some()
    }

    /// Gets the texts that a blobless clone left on `origin`. Returns whether the clone now has all that it can.
    pub fn fetch_texts(&self, ids: &[GitBlobId]) -> bool {
        let is_partial =
            || self.ask(&["config", "--bool", "remote.origin.promisor"]).is_some_and(|set| set.trim() == "true");
        let fetch = "-c gc.auto=0 -c fetch.negotiationAlgorithm=noop fetch --quiet --no-tags --no-write-fetch-head \
                     --no-recurse-submodules --filter=blob:none origin";
        let fetch_some = |ids: &[GitBlobId]| {
            let ids: Vec<_> = ids.iter().map(GitBlobId::to_string).collect();
            self.ask_origin(&fetch.split(' ').chain(ids.iter().map(String::as_str)).collect::<Vec<_>>()).is_some()
        };
        ids.is_empty() || !is_partial() || ids.chunks(TEXTS_PER_FETCH).all(fetch_some)
    }

    /// Where `origin` has the branch now.
    pub fn tip_on_origin(&self, branch: &BranchName) -> Option<Sha> {
        let name = format!("refs/heads/{branch}");
        let listed = self.ask_origin(&["ls-remote", "origin", &name])?;
        listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|row| row.1 == name)
            .and_then(|row| Sha::parse(row.0))
    }

    fn ask_origin(&self, arguments: &[&str]) -> Option<String> {
        let mut output = tempfile::tempfile().ok()?;
        let mut command = self.command();
        command.args(arguments).env("GCM_INTERACTIVE", "never");
        let mut git =
            command.stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null()).spawn().ok()?;
        let started = Instant::now();
        while git.try_wait().ok()?.is_none() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        git.kill().and_then(|()| git.wait()).ok().filter(|status| status.success())?;
        let mut printed = String::new();
        output.rewind().and_then(|()| output.read_to_string(&mut printed)).ok().map(|_| printed)
    }
}
