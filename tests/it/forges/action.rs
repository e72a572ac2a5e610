//! The scripts behind action.yml, run as a runner would.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Output;

use aws_lc_rs::digest;
use axum::http::{HeaderMap, StatusCode, Uri};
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

const VERSION: &str = env!("CARGO_PKG_VERSION");
const RELEASED: &str = "coverline-x86_64-unknown-linux-musl";
const RELEASE_TOKEN: &str = "reads-the-private-copy";

/// A forge with the action in `acme/open` and, privately, in `acme/closed`, and a Coverline server, at one address.
/// Each executable prints where it came from.
async fn serve_downloads() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let asset = |name: &str, id: u8| json!({"name": name, "url": format!("{url}/api/assets/{id}")});
    let release = json!({"assets": [asset("SHA256SUMS", 1), asset(RELEASED, 2)]}).to_string();
    let mut files = HashMap::from([(format!("/api/repos/acme/closed/releases/tags/v{VERSION}"), release)]);
    let open = format!("/acme/open/releases/download/v{VERSION}");
    for (source, name, route, digest_route) in [
        ("release", RELEASED, &*format!("{open}/{RELEASED}"), &*format!("{open}/SHA256SUMS")),
        ("api", RELEASED, "/api/assets/2", "/api/assets/1"),
        ("server", "coverline", "/-/download/coverline", "/-/download/coverline.sha256"),
    ] {
        let program = format!("#!/bin/sh\necho {source}\n");
        let digest = hex::encode(digest::digest(&digest::SHA256, program.as_bytes()));
        files.extend([(route.to_owned(), program), (digest_route.to_owned(), format!("{digest}  {name}\n"))]);
    }
    let answer = move |address: Uri, headers: HeaderMap| {
        let has = |name: &str, value: &str| headers.get(name).is_some_and(|sent| sent == value);
        let path = address.path();
        let is_allowed = path.starts_with("/api/") == has("authorization", &format!("token {RELEASE_TOKEN}"))
            && (!path.starts_with("/api/assets/") || has("accept", "application/octet-stream"));
        std::future::ready(files.get(path).filter(|_| is_allowed).cloned().ok_or(StatusCode::NOT_FOUND))
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

/// What the installed executable prints, or else the script's complaint. `origin` is that of the action's clone.
async fn install_from(url: &str, origin: Option<&str>, inputs: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    fs::copy(format!("{ROOT}/Cargo.toml"), folder.path().join("Cargo.toml")).unwrap();
    if let Some(origin) = origin {
        let clone = format!("git init -q && git remote add origin {url}/{origin}.git");
        assert!(bash(folder.path(), &["-ec", &clone], &[]).await.status.success());
    }
    let (api, output) = (format!("{url}/api"), format!("{path}/output"));
    let runner = [("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("RUNNER_TEMP", path), ("GITHUB_OUTPUT", &output)];
    let forge = [("GITHUB_ACTION_PATH", path), ("GITHUB_SERVER_URL", url), ("GITHUB_API_URL", &api)];
    let script = format!("{ROOT}/scripts/action/install && . ./output && $executable");
    let ran = bash(folder.path(), &["-c", &script], &[&runner[..], &forge, inputs].concat()).await;
    String::from_utf8(if ran.status.success() { ran.stdout } else { ran.stderr }).unwrap().trim().to_owned()
}

#[tokio::test]
#[ignore = "needs jq"]
async fn a_private_copy_or_another_forge_still_gives_an_uploader() {
    let url = &serve_downloads().await;
    let (open, closed) = (("ACTION_REPOSITORY", "acme/open"), ("ACTION_REPOSITORY", "acme/closed"));
    let (server, gitea) = (("INPUT_SERVER", url.as_str()), ("GITEA_ACTIONS", "true"));
    assert_eq!(install_from(url, None, &[open, server]).await, "release");
    assert_eq!(install_from(url, None, &[closed, server, ("RELEASE_TOKEN", RELEASE_TOKEN)]).await, "api");
    assert_eq!(install_from(url, None, &[closed, server]).await, "server");
    assert_eq!(install_from(url, None, &[closed, server, ("RELEASE_TOKEN", "expired")]).await, "server");
    assert!(install_from(url, None, &[closed]).await.contains("set the input 'release-token'"));

    // A repository of the action's name on the workflow's own forge may be anyone's.
    assert_eq!(install_from(url, None, &[gitea, open, server]).await, "server");
    assert_eq!(install_from(url, Some("acme/open"), &[gitea, closed, server]).await, "release");
}
