//! The settings that judge a build.

use coverline_core::settings::{Layer, SettingsFile};
use coverline_core::wire::SETTINGS_FILE;
use coverline_core::{BranchName, BuildId};
use coverline_store::builds::results::Inputs;
use coverline_store::builds::{Status, facts};
use coverline_store::settings_files::JudgingFiles;
use coverline_store::{Locked, settings_files};

use super::base;
use super::reconfigure::{self, Changed};
use crate::app::error::Result;

/// How many other texts the search for one that parses tries on each branch.
const MAX_EARLIER_FILES: usize = 20;
const AFTER_ALL: BuildId = BuildId(i64::MAX);

/// A push is judged by its own files, and a pull request by its target's, so that it cannot loosen its own gates.
pub async fn resolve(tx: &mut Locked, inputs: &Inputs) -> Result<Status> {
    let (build, default_branch) = (&inputs.stored.build, inputs.stored.repo.default_branch.as_ref());
    let own = SettingsFile::read(inputs.settings_file.as_deref().unwrap_or_default());
    if build.pull_request.is_none() {
        let layer = last_that_parsed(tx, &own, build.branch.iter().chain(default_branch).collect(), build.id).await?;
        let problems = own.mistakes.iter().map(ToString::to_string).collect();
        let codeowners = inputs.codeowners.clone().unwrap_or_default();
        return Ok(Status { codeowners, ..status(inputs, &layer, problems) });
    }

    let branches: Vec<_> = base::target(inputs).into_iter().chain(default_branch).collect();
    let files = settings_files::of_branches(tx, &branches).await?;
    let codeowners = files.codeowners.unwrap_or_default();
    let of_target = SettingsFile::read(&files.settings_file.unwrap_or_default());
    let layer = last_that_parsed(tx, &of_target, branches, AFTER_ALL).await?;
    // A pull request that left the file alone may still have a mistake that its target has mended since.
    let edits_file = inputs.changed_paths.as_ref().is_none_or(|paths| paths.iter().any(|path| path == SETTINGS_FILE));
    let brought = own.mistakes_since(&of_target).filter(|_| edits_file).map(ToString::to_string);
    let inherited = of_target.mistakes.iter().map(|mistake| format!("{mistake} (on the target branch)"));
    let status = status(inputs, &layer, brought.chain(inherited).collect());
    let settings_check = own.check_since(&of_target, status.settings.informational).filter(|_| edits_file);
    Ok(Status { settings_check, codeowners, ..status })
}

fn status(inputs: &Inputs, file: &Layer, problems: Vec<String>) -> Status {
    let settings = inputs.inherited.resolve([file, &inputs.settings]);
    let warnings = problems.iter().map(|problem| format!("A setting was not applied. {problem}"));
    let warnings = warnings.chain(inputs.inherited.overruled(file)).collect();
    Status { settings, settings_problems: problems, warnings, ..Status::default() }
}

/// The file's own keys or, if it is not TOML, those of the last file on one of `branches` that was.
async fn last_that_parsed(
    tx: &mut Locked,
    file: &SettingsFile,
    branches: Vec<&BranchName>,
    before: BuildId,
) -> Result<Layer> {
    if let Some(layer) = &file.layer {
        return Ok(layer.clone());
    }
    for branch in branches {
        let mut broken = Vec::new();
        while broken.len() < MAX_EARLIER_FILES
            && let Some(text) = settings_files::earlier(tx, branch, before, &broken).await?
        {
            match SettingsFile::read(&text).layer {
                Some(layer) => return Ok(layer),
                None => broken.push(text),
            }
        }
    }
    Ok(Layer::default())
}

/// If a push changes its branch's files, the pull requests into that branch are judged again.
pub async fn pass_on_to_pull_requests(tx: &mut Locked, inputs: &Inputs) -> Result<()> {
    let files = JudgingFiles { settings_file: inputs.settings_file.clone(), codeowners: inputs.codeowners.clone() };
    if !inputs.stored.build.is_push || files == JudgingFiles::default() {
        return Ok(());
    }
    for branch in settings_files::follow(tx, inputs.stored.build.id, &files).await? {
        let is_default = inputs.stored.repo.default_branch.as_ref() == Some(&branch);
        let mut judged = settings_files::judged_by(tx, &branch, is_default).await?;
        judged.retain(|&other| other != inputs.stored.build.id);
        if judged.len() > reconfigure::BATCH {
            reconfigure::enqueue(tx, Changed::Settings).await?;
        } else {
            facts::recompute(tx, &judged).await?;
        }
    }
    Ok(())
}
