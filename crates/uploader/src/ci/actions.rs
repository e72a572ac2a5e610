//! GitHub Actions, and Gitea's and Forgejo's, which set the same variables and write the same event file.

use coverline_core::{BranchName, Label, PullNumber, Sha};
use serde_json::Value;

use super::systems::TriggerVariables;
use super::{Ci, Env, Pull, Trigger};

pub fn github(env: &Env) -> Ci {
    read(env, "GITHUB_RUN_ID")
}

pub fn gitea(env: &Env) -> Ci {
    read(env, "GITHUB_RUN_NUMBER")
}

/// `page_variable` names the run in the address of its page.
fn read(env: &Env, page_variable: &str) -> Ci {
    let url = || {
        let (server, repository) = (env.get("GITHUB_SERVER_URL")?, env.get("GITHUB_REPOSITORY")?);
        Some(format!("{server}/{repository}/actions/runs/{}", env.get(page_variable)?))
    };
    let read_event = |path: &str| serde_json::from_slice::<Value>(&std::fs::read(path).ok()?).ok();
    let event = env.first(&["GITHUB_EVENT_PATH"], read_event).unwrap_or_default();
    let ci = Ci {
        commit: env.first(&["GITHUB_SHA"], Sha::parse),
        trigger: trigger(env, &event["pull_request"]),
        run: env.first(&["GITHUB_RUN_ID"], Label::parse),
        attempt: env.count("GITHUB_RUN_ATTEMPT"),
        // The legs of a matrix share the first of these, and each has a runner to itself.
        leg: env.joined(&["GITHUB_JOB", "RUNNER_OS", "RUNNER_NAME", "RUNNER_TRACKING_ID"]),
        url: url(),
        repository: env.text("GITHUB_REPOSITORY"),
        workspace: env.folder("GITHUB_WORKSPACE"),
        ..Ci::default()
    };
    if env.is("GITHUB_EVENT_NAME", "workflow_run") { following(&event["workflow_run"], ci) } else { ci }
}

fn trigger(env: &Env, in_event: &Value) -> Trigger {
    const VARIABLES: TriggerVariables = TriggerVariables {
        branch: &["GITHUB_REF", "GITHUB_REF_NAME"],
        tag: &[],
        pull: &["GITHUB_REF"],
        source: &["GITHUB_HEAD_REF"],
        target: &["GITHUB_BASE_REF"],
        head: &[],
    };
    let runs_on_target = env.is("GITHUB_EVENT_NAME", "pull_request_target");
    let pull = match (VARIABLES.read(env), number(in_event)) {
        (Trigger::Pull(pull), _) => pull,
        (_, Some(number)) if runs_on_target => VARIABLES.read_pull(env, number),
        (other, _) => return other,
    };
    let unrelated_commit = env.first(&["GITHUB_SHA"], Sha::parse).filter(|_| runs_on_target);
    Trigger::Pull(completed(Pull { unrelated_commit, ..pull }, in_event))
}

fn number(pull: &Value) -> Option<PullNumber> {
    pull["number"].as_i64()?.try_into().ok()
}

fn completed(pull: Pull, in_event: &Value) -> Pull {
    let (head, base) = (&in_event["head"], &in_event["base"]);
    Pull {
        source: pull.source.or_else(|| BranchName::parse(head["ref"].as_str()?)),
        target: pull.target.or_else(|| BranchName::parse(base["ref"].as_str()?)),
        head: head["sha"].as_str().and_then(Sha::parse),
        target_commit: base["sha"].as_str().and_then(Sha::parse),
        ..pull
    }
}

/// A follow-up workflow's variables all describe the default branch. Only the event tells of the `run` that it follows.
fn following(run: &Value, ci: Ci) -> Ci {
    let commit = run["head_sha"].as_str().and_then(Sha::parse);
    let branch = run["head_branch"].as_str().and_then(BranchName::parse);
    // The list is empty for a fork's pull request, and also has those that forks have opened with this branch.
    let mut pulls = run["pull_requests"].as_array().into_iter().flatten();
    let own = pulls.find(|pull| pull["base"]["repo"]["id"] == run["repository"]["id"]);
    let trigger = match own.and_then(|pull| Some(completed(Pull::numbered(number(pull)?), pull))) {
        _ if !run["event"].as_str().is_some_and(|event| event.starts_with("pull_request")) => {
            branch.map_or(Trigger::OtherRef, Trigger::Branch)
        }
        // The list gives the head as it is now, and the run the head that it tested.
        Some(pull) => Trigger::Pull(Pull { head: commit.clone(), ..pull }),
        None => Trigger::UnnumberedPull(branch),
    };
    Ci {
        commit,
        trigger,
        is_follow_up: true,
        run: run["id"].as_u64().and_then(|id| Label::parse(&id.to_string())).or(ci.run),
        attempt: run["run_attempt"].as_u64().and_then(|attempt| attempt.try_into().ok()),
        ..ci
    }
}
