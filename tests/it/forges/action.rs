//! The scripts behind action.yml, run as a runner would.

use std::fs;
use std::path::Path;
use std::process::Output;

use serde_json::json;
use tokio::process::Command;

use crate::support::{TestApp, assert_has, count};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

async fn bash(folder: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Output {
    let mut command = Command::new("bash");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(variables.iter().copied());
    command.args(arguments).current_dir(folder).output().await.unwrap()
}

#[tokio::test]
async fn inputs_reach_the_uploader_as_text() {
    let app = TestApp::start().await;
    let (repo, checkout) = (app.repo("acme/shop").await, tempfile::tempdir().unwrap());
    let prepare =
        "echo one > a.py; printf 'SF:a.py\\nDA:1,1\\nend_of_record\\n' > './-my report.info'; git init -qb main
                   git add a.py; git -c user.name=Demo -c user.email=demo@example.test commit -qm Start";
    assert!(bash(checkout.path(), &["-ec", prepare], &[]).await.status.success());
    let run = async |inputs: &[(&str, &str)]| {
        let always = [
            ("INPUT_EXECUTABLE", env!("CARGO_BIN_EXE_coverline")),
            ("INPUT_SERVER", &app.url),
            ("INPUT_TOKEN", &repo.token),
            ("INPUT_PR", "7"),
            ("INPUT_BRANCH", "topic"),
            ("INPUT_TARGET", "release"),
        ];
        bash(checkout.path(), &[&format!("{ROOT}/scripts/action/run")], &[&always, inputs].concat()).await
    };

    let flag = "--x $(touch ran); \"*\"";
    let sent =
        run(&[("INPUT_FLAG", flag), ("INPUT_REPORTS", "\n  -my report.info\n"), ("INPUT_PARALLEL", "true")]).await;
    assert!(sent.status.success(), "{sent:?}");
    let finished = run(&[("INPUT_COMMAND", "finish"), ("INPUT_WAIT", "true")]).await;
    assert!(finished.status.success(), "{finished:?}");
    let build = app.get(&format!("/api/v2/builds/{}", repo.builds("").await[0]["id"])).await;
    assert_has(&build, &json!({"state": "complete", "lines": count(1, 1), "jobs": [{"flag": flag}]}));
    assert_has(&build, &json!({"pull_request": 7, "branch": "topic", "target": "release"}));
    assert!(!checkout.path().join("ran").exists());
    for wrong in [("INPUT_COMMAND", "serve"), ("INPUT_WAIT", "yes")] {
        assert_eq!(run(&[wrong]).await.status.code(), Some(2));
    }
}

#[tokio::test]
async fn a_download_is_used_only_if_it_matches_its_digest() {
    let folder = tempfile::tempdir().unwrap();
    let (path, name) = (folder.path().to_str().unwrap(), "coverline-x86_64-unknown-linux-musl");
    let release = format!("echo uploader > {name}; sha256sum {name} > SHA256SUMS");
    assert!(bash(folder.path(), &["-ec", &release], &[]).await.status.success());
    let (url, output) = (format!("file://{path}"), format!("{path}/output"));
    let runner = [("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("RUNNER_TEMP", path), ("GITHUB_OUTPUT", &output)];
    let variables = [&runner[..], &[("GITHUB_ACTION_PATH", ROOT), ("RELEASE_URL", &url)]].concat();
    let install = async || bash(folder.path(), &[&format!("{ROOT}/scripts/action/install")], &variables).await;

    assert!(install().await.status.success());
    let expected = format!("executable={path}/coverline-{}/{name}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(fs::read_to_string(&output).unwrap(), expected);
    fs::write(folder.path().join(name), "something else").unwrap();
    assert!(String::from_utf8(install().await.stderr).unwrap().contains("does not match"));
}
