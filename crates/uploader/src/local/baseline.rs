//! The coverage of the commit that the working tree is compared with, from reports or from a server.

use std::collections::BTreeSet;
use std::path::PathBuf;

use coverline_core::codeowners::Dialect;
use coverline_core::compare::Flips;
use coverline_core::explain::list;
use coverline_core::judge::Peaks;
use coverline_core::wire::BaselineBuild;
use coverline_core::{BuildId, Label, Report, Sha};

use super::{ServerSettings, WorkingTree};
use crate::client::Client;
use crate::console;
use crate::error::Error;
use crate::git::Earlier;
use crate::reports::{self, Matcher, PathArgs};

pub struct Baseline {
    /// The merge base or, if that has no build, its nearest ancestor that has.
    pub(super) commit: Sha,
    pub(super) commits_back: u32,
    pub(super) build: Option<BuildId>,
    pub(super) report: Report,
    /// What one flag measured, if only that flag is being checked.
    pub(super) of_flag: Option<Report>,
    pub(super) flips: Flips,
    pub(super) peaks: Peaks,
    pub(super) codeowners_dialect: Option<Dialect>,
    /// Set if the server knows which tests ran the build's lines.
    pub(super) tests_from: Option<Client>,
}

impl Baseline {
    pub(super) fn new(commit: Sha, report: Report) -> Self {
        Self {
            commit,
            commits_back: 0,
            build: None,
            report,
            of_flag: None,
            flips: Flips::default(),
            peaks: Peaks::new(),
            codeowners_dialect: None,
            tests_from: None,
        }
    }
}

impl WorkingTree {
    /// The reports are taken to be those of the merge base.
    pub fn baseline_from_reports(&self, files: &[PathBuf], paths: &PathArgs) -> Result<Baseline, Error> {
        let (edits, list) = (self.git.edits_since(&self.merge_base)?, &self.checkout.files);
        let (added, earlier): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| matches!(edit.earlier, Earlier::Absent));
        let mut known: BTreeSet<_> = list.paths().chain(earlier.iter().map(|edit| edit.path.as_str())).collect();
        for new in added.iter().map(|edit| &edit.path).chain(&list.untracked) {
            known.remove(new.as_str());
        }
        let matcher = Matcher::new(&self.checkout.root, &Vec::from_iter(known), &list.symlinks, paths);
        let merged = matcher.read_all(files)?;
        merged.warnings.iter().for_each(console::warn);
        Ok(Baseline::new(self.merge_base.clone(), merged.report))
    }

    /// Also gives the repository's settings there. `repo` is its path, which an upload token makes needless.
    pub fn baseline_from_server(
        &self,
        client: Client,
        repo: Option<&str>,
        flag: Option<&Label>,
    ) -> Result<(ServerSettings, Option<Baseline>), Error> {
        let commits: Vec<_> = self.git.ancestry(&self.merge_base).into_iter().map(|ancestor| ancestor.sha).collect();
        let found = match client.baseline(None, &commits) {
            Err(Error::Refused { status: 404, .. }) => {
                client.baseline(repo.map(str::to_owned).or_else(|| self.git.origin_path()).as_deref(), &commits)
            }
            of_upload_token => of_upload_token,
        }?;
        let settings = ServerSettings { own: found.settings, inherited: found.inherited };
        let placed = found.build.and_then(|build| Some((commits.iter().position(|sha| *sha == build.sha)?, build)));
        let Some((commits_back, BaselineBuild { id, sha, flags, flips, peaks, codeowners_dialect, has_tests_by_line })) =
            placed
        else {
            console::warn(format_args!("The server has no build of {} or of its ancestors.", self.merge_base.short()));
            return Ok((settings, None));
        };
        let export = |flag| -> Result<Report, Error> {
            let unmatched = reports::parse(format!("the export of build {id}").as_ref(), &*client.export(id, flag)?)?;
            Ok(Matcher::without_tree(&PathArgs::default()).apply(unmatched).report)
        };
        let of_flag = match flag {
            Some(flag) if flags.contains(flag) => Some(export(Some(flag))?),
            Some(_) if !flags.is_empty() => Some(Report::default()),
            None if flags.len() > 1 => {
                let flags = list(&flags);
                console::warn(format_args!(
                    "The base was measured by the flags {flags}. If you ran only one, pass --flag."
                ));
                None
            }
            _ => None,
        };
        let commits_back = u32::try_from(commits_back).unwrap_or(u32::MAX);
        let (report, tests_from) = (export(None)?, has_tests_by_line.then_some(client));
        let baseline = Baseline {
            commit: sha,
            commits_back,
            build: Some(id),
            report,
            of_flag,
            flips,
            peaks,
            codeowners_dialect,
            tests_from,
        };
        Ok((settings, Some(baseline)))
    }
}
