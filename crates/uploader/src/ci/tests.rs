use super::*;

/// `NAME=value` pairs apart by spaces, read and put in one line: service, trigger, run and attempt.
fn detect(variables: &str) -> String {
    let ci = Ci::detect(&env(variables));
    let show = |value: Option<String>| value.unwrap_or_else(|| "-".to_owned());
    let trigger = match ci.trigger {
        Trigger::Unknown => "unknown".to_owned(),
        Trigger::OtherRef => "no branch".to_owned(),
        Trigger::UnnumberedPull(_) => "some pull request".to_owned(),
        Trigger::Branch(name) => format!("branch {name}"),
        Trigger::Pull(pull) => {
            let [source, target] = [pull.source, pull.target].map(|name| show(name.map(|name| name.to_string())));
            format!("#{} {source} into {target} at {}", pull.number, show(pull.head.map(|sha| sha.to_string())))
        }
    };
    let [service, run] = [ci.service, ci.run].map(|label| show(label.map(|label| label.to_string())));
    format!("{service}, {trigger}, run {run}.{}", show(ci.attempt.map(|attempt| attempt.to_string())))
}

fn env(variables: &str) -> Env {
    variables.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect()
}

fn check(cases: &[(&str, &str)]) {
    for (variables, expected) in cases {
        assert_eq!(detect(variables), *expected, "{variables}");
    }
}

#[test]
fn pushes() {
    check(&[
        ("CI=true GITHUB_ACTIONS=", "-, unknown, run -.-"),
        (
            "GITHUB_ACTIONS=true GITHUB_REF=refs/heads/fix/7 GITHUB_HEAD_REF= GITHUB_RUN_ID=5 GITHUB_RUN_ATTEMPT=2",
            "github-actions, branch fix/7, run 5.2",
        ),
        ("GITHUB_ACTIONS=true GITEA_ACTIONS=true GITHUB_REF=refs/heads/main", "gitea-actions, branch main, run -.-"),
        ("GITLAB_CI=true CI_COMMIT_REF_NAME=main CI_PIPELINE_ID=5 CI_JOB_ID=9", "gitlab-ci, branch main, run 5.-"),
        ("CIRCLECI=true CIRCLE_BRANCH=main CIRCLE_WORKFLOW_ID=w CIRCLE_BUILD_NUM=9", "circleci, branch main, run w.-"),
        (
            "BUILDKITE=true BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=false BUILDKITE_BUILD_ID=b BUILDKITE_RETRY_COUNT=0",
            "buildkite, branch main, run b.1",
        ),
        (
            "TF_BUILD=True BUILD_SOURCEBRANCH=refs/heads/a/b BUILD_BUILDID=5 SYSTEM_JOBATTEMPT=3",
            "azure-pipelines, branch a/b, run 5.3",
        ),
        (
            "TRAVIS=true TRAVIS_BRANCH=main TRAVIS_PULL_REQUEST=false TRAVIS_BUILD_ID=5 TRAVIS_JOB_RESTARTED=true",
            "travis-ci, branch main, run 5.2",
        ),
        ("CI=woodpecker DRONE=true CI_COMMIT_BRANCH=main CI_PIPELINE_NUMBER=5", "woodpecker, branch main, run 5.1"),
        ("DRONE=true DRONE_BRANCH=main DRONE_BUILD_NUMBER=5", "drone, branch main, run 5.-"),
        (
            "BITBUCKET_BUILD_NUMBER=5 BITBUCKET_BRANCH=main BITBUCKET_STEP_RUN_NUMBER=1",
            "bitbucket, branch main, run 5.1",
        ),
        ("JENKINS_URL=x GIT_BRANCH=origin/a/b JOB_NAME=shop BUILD_NUMBER=5", "jenkins, branch a/b, run shop#5.-"),
        ("JENKINS_URL=x BUILD_NUMBER=5", "jenkins, unknown, run 5.-"),
    ]);
}

#[test]
fn a_tag_is_no_branch() {
    for variables in [
        "GITHUB_ACTIONS=true GITHUB_REF=refs/tags/v1 GITHUB_REF_NAME=v1",
        "GITLAB_CI=true CI_COMMIT_REF_NAME=v1 CI_COMMIT_TAG=v1",
        "CIRCLECI=true CIRCLE_TAG=v1",
        "BUILDKITE=true BUILDKITE_BRANCH=v1 BUILDKITE_TAG=v1",
        "TF_BUILD=True BUILD_SOURCEBRANCH=refs/tags/v1",
        "TRAVIS=true TRAVIS_BRANCH=v1 TRAVIS_TAG=v1",
        "CI=woodpecker CI_COMMIT_BRANCH=main CI_COMMIT_TAG=v1",
        "DRONE=true DRONE_BRANCH=main DRONE_TAG=v1",
        "BITBUCKET_BUILD_NUMBER=5 BITBUCKET_TAG=v1",
        "JENKINS_URL=x BRANCH_NAME=v1 TAG_NAME=v1 GIT_BRANCH=v1",
    ] {
        assert_eq!(Ci::detect(&env(variables)).trigger, Trigger::OtherRef, "{variables}");
    }
}

#[test]
fn a_pull_requests_target_never_poses_as_its_branch() {
    check(&[
        (
            "GITHUB_ACTIONS=true FORGEJO_ACTIONS=true GITHUB_REF=refs/pull/7/head GITHUB_HEAD_REF=topic GITHUB_BASE_REF=main",
            "forgejo-actions, #7 topic into main at -, run -.-",
        ),
        (
            "GITLAB_CI=true CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic CI_COMMIT_SHA=bbbbbbb
             CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=aaaaaaa",
            "gitlab-ci, #7 topic into main at aaaaaaa, run -.-",
        ),
        (
            "CIRCLECI=true CIRCLE_BRANCH=topic CIRCLE_PULL_REQUEST=https://example.com/a/b/pull/7 CIRCLE_SHA1=aaaaaaa",
            "circleci, #7 topic into - at aaaaaaa, run -.-",
        ),
        (
            "BUILDKITE=true BUILDKITE_BRANCH=topic BUILDKITE_PULL_REQUEST=7 BUILDKITE_COMMIT=HEAD
             BUILDKITE_PULL_REQUEST_BASE_BRANCH=main",
            "buildkite, #7 topic into main at -, run -.-",
        ),
        (
            "TF_BUILD=True BUILD_SOURCEBRANCH=refs/pull/7/merge SYSTEM_PULLREQUEST_PULLREQUESTID=99123
             SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=7 SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/topic
             SYSTEM_PULLREQUEST_TARGETBRANCH=main SYSTEM_PULLREQUEST_SOURCECOMMITID=aaaaaaa",
            "azure-pipelines, #7 topic into main at aaaaaaa, run -.-",
        ),
        ("TRAVIS=true TRAVIS_BRANCH=main TRAVIS_PULL_REQUEST=7", "travis-ci, #7 - into main at -, run -.-"),
        (
            "CI=woodpecker CI_COMMIT_BRANCH=main CI_COMMIT_SOURCE_BRANCH=topic CI_COMMIT_PULL_REQUEST=7 CI_PIPELINE_RERUNS=1",
            "woodpecker, #7 topic into main at -, run -.2",
        ),
        ("DRONE=true DRONE_BRANCH=main DRONE_PULL_REQUEST=7", "drone, #7 - into main at -, run -.-"),
        (
            "BITBUCKET_BUILD_NUMBER=5 BITBUCKET_BRANCH=topic BITBUCKET_PR_ID=7 BITBUCKET_PR_DESTINATION_BRANCH=main",
            "bitbucket, #7 topic into main at -, run 5.-",
        ),
        (
            "JENKINS_URL=x BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_BRANCH=topic CHANGE_TARGET=main",
            "jenkins, #7 topic into main at -, run -.-",
        ),
    ]);
}

#[test]
fn githubs_event_file_names_the_head() {
    let event = tempfile::NamedTempFile::new().unwrap();
    let pull =
        r#"{"number": 7, "head": {"sha": "aaaaaaa", "ref": "topic"}, "base": {"sha": "bbbbbbb", "ref": "main"}}"#;
    std::fs::write(&event, format!(r#"{{"pull_request": {pull}}}"#)).unwrap();
    let common = format!("GITHUB_ACTIONS=true GITHUB_SHA=ccccccc GITHUB_EVENT_PATH={}", event.path().display());
    let merge = format!("{common} GITHUB_EVENT_NAME=pull_request GITHUB_REF=refs/pull/7/merge");
    assert_eq!(detect(&merge), "github-actions, #7 topic into main at aaaaaaa, run -.-");

    let on_target = format!("{common} GITHUB_EVENT_NAME=pull_request_target GITHUB_REF=refs/heads/main");
    let Trigger::Pull(pull) = Ci::detect(&env(&on_target)).trigger else { panic!("no pull request") };
    assert_eq!((pull.head, pull.unrelated_commit), (Sha::parse("aaaaaaa"), Sha::parse("ccccccc")));
}

#[test]
fn an_azure_project_name_is_escaped_in_the_link() {
    let variables = [
        ("TF_BUILD", "True"),
        ("SYSTEM_TEAMFOUNDATIONCOLLECTIONURI", "https://example.com/acme/"),
        ("SYSTEM_TEAMPROJECT", "Web Shop"),
        ("BUILD_BUILDID", "5"),
    ];
    let url = Ci::detect(&variables.into_iter().collect()).url;
    assert_eq!(url.unwrap(), "https://example.com/acme/Web%20Shop/_build/results?buildId=5");
}

#[test]
fn circleci_keeps_its_run_in_a_rerun_and_names_pull_requests_to_other_repositories() {
    let circle = |more| {
        detect(&format!(
            "CIRCLECI=true CIRCLE_BRANCH=topic CIRCLE_PROJECT_USERNAME=acme CIRCLE_PROJECT_REPONAME=shop {more}"
        ))
    };
    assert_eq!(
        circle("CIRCLE_WORKFLOW_ID=second CIRCLE_WORKFLOW_WORKSPACE_ID=first"),
        "circleci, branch topic, run first.-"
    );
    assert_eq!(
        circle("CIRCLE_PULL_REQUEST=https://example.com/not-acme/shop/pull/9"),
        "circleci, branch topic, run -.-"
    );
    assert_eq!(
        circle("CIRCLE_PULL_REQUESTS=https://example.com/fork/shop/pull/9,https://example.com/Acme/shop/pull/7"),
        "circleci, #7 topic into - at -, run -.-"
    );
}

#[test]
fn a_follow_up_workflow_speaks_of_the_run_that_it_follows() {
    let following = |event: &str, sent_to: u32| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let pull = serde_json::json!({"number": 7, "head": {"ref": "topic", "sha": "bbbbbbb"},
            "base": {"ref": "main", "repo": {"id": sent_to}}});
        let run = serde_json::json!({"id": 41, "run_attempt": 2, "event": event, "head_sha": "aaaaaaa",
            "head_branch": "topic", "repository": {"id": 1}, "pull_requests": [pull]});
        std::fs::write(&file, serde_json::json!({"workflow_run": run}).to_string()).unwrap();
        let own = "GITHUB_ACTIONS=true GITHUB_EVENT_NAME=workflow_run GITHUB_REF=refs/heads/main GITHUB_RUN_ID=42";
        detect(&format!("{own} GITHUB_EVENT_PATH={}", file.path().display()))
    };
    assert_eq!(following("push", 1), "github-actions, branch topic, run 41.2");
    assert_eq!(following("pull_request", 1), "github-actions, #7 topic into main at aaaaaaa, run 41.2");
    assert_eq!(following("pull_request", 2), "github-actions, some pull request, run 41.2");
}
