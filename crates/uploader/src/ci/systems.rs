//! The variables of each CI system.

use coverline_core::{BranchName, Label, PullNumber, Sha};

use super::actions::{gitea, github};
use super::{Ci, Env, Pull, Trigger};

pub struct System {
    pub name: &'static str,
    pub is_running: fn(&Env) -> bool,
    pub read: fn(&Env) -> Ci,
}

/// Order matters: Gitea and Forgejo also set GitHub's variables, and Woodpecker may set Drone's.
pub const ALL: &[System] = &[
    System { name: "forgejo-actions", is_running: |env| env.is("FORGEJO_ACTIONS", "true"), read: gitea },
    System { name: "gitea-actions", is_running: |env| env.is("GITEA_ACTIONS", "true"), read: gitea },
    System { name: "github-actions", is_running: |env| env.is("GITHUB_ACTIONS", "true"), read: github },
    System { name: "gitlab-ci", is_running: |env| env.is("GITLAB_CI", "true"), read: gitlab },
    System { name: "circleci", is_running: |env| env.is("CIRCLECI", "true"), read: circleci },
    System { name: "buildkite", is_running: |env| env.is("BUILDKITE", "true"), read: buildkite },
    System { name: "azure-pipelines", is_running: |env| env.is("TF_BUILD", "true"), read: azure },
    System { name: "travis-ci", is_running: |env| env.is("TRAVIS", "true"), read: travis },
    System { name: "woodpecker", is_running: |env| env.is("CI", "woodpecker"), read: woodpecker },
    System { name: "drone", is_running: |env| env.is("DRONE", "true"), read: drone },
    System { name: "bitbucket", is_running: |env| env.get("BITBUCKET_BUILD_NUMBER").is_some(), read: bitbucket },
    System { name: "jenkins", is_running: |env| env.get("JENKINS_URL").is_some(), read: jenkins },
];

/// The variables that describe a trigger. Of each list, the first with a usable value counts.
pub struct TriggerVariables {
    /// On a pull request, several systems put the target here.
    pub branch: &'static [&'static str],
    pub tag: &'static [&'static str],
    pub pull: &'static [&'static str],
    pub source: &'static [&'static str],
    pub target: &'static [&'static str],
    pub head: &'static [&'static str],
}

impl TriggerVariables {
    pub fn read(&self, env: &Env) -> Trigger {
        match env.first(self.pull, pull_number) {
            Some(number) => Trigger::Pull(self.read_pull(env, number)),
            None if self.tag.iter().any(|name| env.get(name).is_some()) => Trigger::OtherRef,
            None => env.first(self.branch, |name| Some(ref_trigger(name))).unwrap_or_default(),
        }
    }

    pub fn read_pull(&self, env: &Env, number: PullNumber) -> Pull {
        Pull {
            source: env.first(self.source, BranchName::parse),
            target: env.first(self.target, BranchName::parse),
            head: env.first(self.head, Sha::parse),
            ..Pull::numbered(number)
        }
    }
}

/// A number, a pull request's ref, or the address of its page.
fn pull_number(text: &str) -> Option<PullNumber> {
    let in_url = || text.contains("://").then(|| PullNumber::parse(text.rsplit('/').next()?))?;
    let in_ref = || text.starts_with("refs/").then(|| PullNumber::from_ref(text))?;
    PullNumber::parse(text).or_else(in_ref).or_else(in_url)
}

fn ref_trigger(name: &str) -> Trigger {
    BranchName::parse(name).map_or(Trigger::OtherRef, Trigger::Branch)
}

fn gitlab(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"],
        tag: &["CI_COMMIT_TAG"],
        pull: &["CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"],
        source: &["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"],
        target: &["CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"],
        // The first is set only when a merged result is tested.
        head: &["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"],
    };
    let mut trigger = variables.read(env);
    if let Trigger::Pull(pull) = &mut trigger {
        pull.merge_base = env.first(&["CI_MERGE_REQUEST_DIFF_BASE_SHA"], Sha::parse);
    }
    Ci {
        commit: env.first(&["CI_COMMIT_SHA"], Sha::parse),
        trigger,
        run: env.first(&["CI_PIPELINE_ID"], Label::parse),
        // A retried job has a new id and the same name.
        leg: env.joined(&["CI_JOB_NAME", "CI_NODE_INDEX"]).or_else(|| env.joined(&["CI_JOB_ID"])),
        workspace: env.folder("CI_PROJECT_DIR"),
        url: env.text("CI_JOB_URL"),
        repository: env.text("CI_MERGE_REQUEST_PROJECT_PATH").or_else(|| env.text("CI_PROJECT_PATH")),
        ..Ci::default()
    }
}

fn circleci(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["CIRCLE_BRANCH"],
        tag: &["CIRCLE_TAG"],
        pull: &["CIRCLE_PR_NUMBER"],
        source: &["CIRCLE_BRANCH"],
        target: &[],
        head: &["CIRCLE_SHA1"],
    };
    let repository = env.get("CIRCLE_PROJECT_USERNAME").zip(env.get("CIRCLE_PROJECT_REPONAME"));
    let repository = repository.map(|(owner, name)| format!("{owner}/{name}"));
    // The addresses are also those of pull requests that send this branch to other repositories.
    let is_here = |url: &&str| {
        repository.as_ref().is_none_or(|name| url.to_lowercase().contains(&format!("/{}/pull", name.to_lowercase())))
    };
    let guess = |urls: &str| urls.split(',').filter(is_here).find_map(pull_number);
    let trigger = match (variables.read(env), env.first(&["CIRCLE_PULL_REQUEST", "CIRCLE_PULL_REQUESTS"], guess)) {
        (Trigger::Branch(_) | Trigger::Unknown, Some(number)) => {
            Trigger::Pull(Pull { is_guessed: true, ..variables.read_pull(env, number) })
        }
        (trigger, _) => trigger,
    };
    Ci {
        commit: env.first(&["CIRCLE_SHA1"], Sha::parse),
        trigger,
        // "Rerun from failed" is a new workflow in the same workspace, and CIRCLE_BUILD_NUM differs from job to job.
        run: env.first(&["CIRCLE_WORKFLOW_WORKSPACE_ID", "CIRCLE_WORKFLOW_ID"], Label::parse),
        leg: env.joined(&["CIRCLE_JOB", "CIRCLE_NODE_INDEX"]),
        workspace: env.folder("CIRCLE_WORKING_DIRECTORY"),
        url: env.text("CIRCLE_BUILD_URL"),
        repository,
        ..Ci::default()
    }
}

fn buildkite(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["BUILDKITE_BRANCH"],
        tag: &["BUILDKITE_TAG"],
        pull: &["BUILDKITE_PULL_REQUEST"],
        source: &["BUILDKITE_BRANCH"],
        target: &["BUILDKITE_PULL_REQUEST_BASE_BRANCH"],
        head: &["BUILDKITE_COMMIT"],
    };
    let url = env.get("BUILDKITE_BUILD_URL").zip(env.get("BUILDKITE_JOB_ID"));
    Ci {
        commit: env.first(&["BUILDKITE_COMMIT"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["BUILDKITE_BUILD_ID"], Label::parse),
        attempt: env.count("BUILDKITE_RETRY_COUNT").map(|retries| retries.saturating_add(1)),
        leg: env.joined(&["BUILDKITE_JOB_ID"]),
        workspace: env.folder("BUILDKITE_BUILD_CHECKOUT_PATH"),
        url: url.map(|(build, job)| format!("{build}#{job}")),
        ..Ci::default()
    }
}

fn azure(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["BUILD_SOURCEBRANCH"],
        tag: &[],
        // For a repository on GitHub, the id is not the number that people see.
        pull: &["SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"],
        source: &["SYSTEM_PULLREQUEST_SOURCEBRANCH"],
        target: &["SYSTEM_PULLREQUEST_TARGETBRANCH"],
        head: &["SYSTEM_PULLREQUEST_SOURCECOMMITID"],
    };
    let url = || {
        let mut url = url::Url::parse(env.get("SYSTEM_TEAMFOUNDATIONCOLLECTIONURI")?).ok()?;
        url.path_segments_mut().ok()?.pop_if_empty().extend([env.get("SYSTEM_TEAMPROJECT")?, "_build", "results"]);
        url.query_pairs_mut().append_pair("buildId", env.get("BUILD_BUILDID")?);
        Some(url.into())
    };
    Ci {
        commit: env.first(&["BUILD_SOURCEVERSION"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["BUILD_BUILDID"], Label::parse),
        attempt: env.count("SYSTEM_JOBATTEMPT"),
        leg: env.joined(&["SYSTEM_JOBID"]),
        workspace: env.folder("BUILD_SOURCESDIRECTORY"),
        url: url(),
        repository: env.text("BUILD_REPOSITORY_NAME"),
        ..Ci::default()
    }
}

fn travis(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["TRAVIS_BRANCH"],
        tag: &["TRAVIS_TAG"],
        pull: &["TRAVIS_PULL_REQUEST"],
        source: &["TRAVIS_PULL_REQUEST_BRANCH"],
        target: &["TRAVIS_BRANCH"],
        head: &["TRAVIS_PULL_REQUEST_SHA"],
    };
    Ci {
        commit: env.first(&["TRAVIS_COMMIT"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["TRAVIS_BUILD_ID"], Label::parse),
        attempt: env.is("TRAVIS_JOB_RESTARTED", "true").then_some(2),
        leg: env.joined(&["TRAVIS_JOB_NUMBER"]),
        workspace: env.folder("TRAVIS_BUILD_DIR"),
        url: env.text("TRAVIS_JOB_WEB_URL"),
        repository: env.text("TRAVIS_REPO_SLUG"),
        ..Ci::default()
    }
}

fn woodpecker(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["CI_COMMIT_BRANCH"],
        tag: &["CI_COMMIT_TAG"],
        pull: &["CI_COMMIT_PULL_REQUEST"],
        source: &["CI_COMMIT_SOURCE_BRANCH"],
        target: &["CI_COMMIT_TARGET_BRANCH", "CI_COMMIT_BRANCH"],
        head: &["CI_COMMIT_SHA"],
    };
    Ci {
        commit: env.first(&["CI_COMMIT_SHA"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["CI_PIPELINE_NUMBER"], Label::parse),
        attempt: Some(env.count("CI_PIPELINE_RERUNS").unwrap_or(0).saturating_add(1)),
        leg: env.joined(&["CI_WORKFLOW_NUMBER", "CI_STEP_NAME"]),
        workspace: env.folder("CI_WORKSPACE"),
        url: env.text("CI_STEP_URL"),
        repository: env.text("CI_REPO"),
        ..Ci::default()
    }
}

fn drone(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["DRONE_BRANCH"],
        tag: &["DRONE_TAG"],
        pull: &["DRONE_PULL_REQUEST"],
        source: &["DRONE_SOURCE_BRANCH"],
        target: &["DRONE_TARGET_BRANCH", "DRONE_BRANCH"],
        head: &["DRONE_COMMIT_SHA"],
    };
    Ci {
        commit: env.first(&["DRONE_COMMIT_SHA"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["DRONE_BUILD_NUMBER"], Label::parse),
        leg: env.joined(&["DRONE_STAGE_NUMBER", "DRONE_STEP_NUMBER"]),
        workspace: env.folder("DRONE_WORKSPACE"),
        url: env.text("DRONE_BUILD_LINK"),
        repository: env.text("DRONE_REPO"),
        ..Ci::default()
    }
}

fn bitbucket(env: &Env) -> Ci {
    let variables = TriggerVariables {
        branch: &["BITBUCKET_BRANCH"],
        tag: &["BITBUCKET_TAG"],
        pull: &["BITBUCKET_PR_ID"],
        source: &["BITBUCKET_BRANCH"],
        target: &["BITBUCKET_PR_DESTINATION_BRANCH"],
        head: &["BITBUCKET_COMMIT"],
    };
    let page = env.get("BITBUCKET_REPO_FULL_NAME").zip(env.get("BITBUCKET_BUILD_NUMBER"));
    Ci {
        commit: env.first(&["BITBUCKET_COMMIT"], Sha::parse),
        trigger: variables.read(env),
        run: env.first(&["BITBUCKET_BUILD_NUMBER"], Label::parse),
        attempt: env.count("BITBUCKET_STEP_RUN_NUMBER"),
        leg: env.joined(&["BITBUCKET_STEP_UUID"]),
        workspace: env.folder("BITBUCKET_CLONE_DIR"),
        url: page.map(|(name, run)| format!("https://bitbucket.org/{name}/addon/pipelines/home#!/results/{run}")),
        repository: env.text("BITBUCKET_REPO_FULL_NAME"),
        ..Ci::default()
    }
}

fn jenkins(env: &Env) -> Ci {
    let variables = TriggerVariables {
        // On a pull request this is `PR-24`.
        branch: &["BRANCH_NAME"],
        tag: &["TAG_NAME"],
        pull: &["CHANGE_ID", "ghprbPullId"],
        source: &["CHANGE_BRANCH", "ghprbSourceBranch"],
        target: &["CHANGE_TARGET", "ghprbTargetBranch"],
        head: &["ghprbActualCommit", "GIT_COMMIT"],
    };
    let trigger = match (variables.read(env), env.get("GIT_BRANCH")) {
        (Trigger::Unknown, Some(name)) => ref_trigger(without_remote(name)),
        (trigger, _) => trigger,
    };
    // Each job counts its builds from 1.
    let with_job = |number: &str| match env.get("JOB_NAME") {
        Some(job) => Label::parse(&format!("{job}#{number}")),
        None => Label::parse(number),
    };
    Ci {
        commit: env.first(&["GIT_COMMIT"], Sha::parse),
        trigger,
        run: env.first(&["BUILD_NUMBER"], with_job),
        leg: env.joined(&["STAGE_NAME", "NODE_NAME", "WORKSPACE"]),
        workspace: env.folder("WORKSPACE"),
        url: env.text("BUILD_URL"),
        ..Ci::default()
    }
}

fn without_remote(name: &str) -> &str {
    name.strip_prefix("refs/remotes/origin/").or_else(|| name.strip_prefix("origin/")).unwrap_or(name)
}
