//! `coverline serve` on loopback, in a scratch data directory.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_coverline");
/// A shorter one would be refused once the uploaders of deleted repositories have used up the limit of wrong tokens.
const ADMIN_TOKEN: &str = "the-token-of-the-benchmark's-administrator";

pub struct Server {
    process: Child,
    home: tempfile::TempDir,
    url: String,
    client: Client,
}

pub struct Repo<'a> {
    server: &'a Server,
    id: u64,
    token: String,
}

/// Where a job says that its commit is. Only a child names its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitPlace {
    /// On `main`, after the commit with the previous number.
    Child,
    /// Somewhere on `main`, which is all that most Coveralls clients say.
    Unknown,
    NewBranch,
    PullRequest,
}

impl Server {
    pub fn start() -> Result<Self> {
        let home = tempfile::tempdir()?;
        // Under root, PostgreSQL runs as another account.
        fs::set_permissions(&home, fs::Permissions::from_mode(0o755))?;
        let mut serve = Command::new(EXECUTABLE);
        serve.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(home.path().join("data"));
        let mut process = serve
            .env("COVERLINE_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("COVERLINE_LOG", "error")
            .stdout(Stdio::piped())
            .spawn()?;
        let mut greeting = String::new();
        BufReader::new(process.stdout.as_mut().context("the server has no output")?).read_line(&mut greeting)?;
        let url = greeting.split_whitespace().last().context("the server did not start")?.to_owned();
        Ok(Self { process, home, url, client: Client::builder().no_proxy().timeout(None).build()? })
    }

    /// Its pages are under `/bench/{name}`.
    pub fn repo(&self, name: &str) -> Result<Repo<'_>> {
        let fields = json!({"forge": "bench", "path": name, "visibility": "public"});
        let made =
            json_of(self.client.post(format!("{}/api/v2/repos", self.url)).bearer_auth(ADMIN_TOKEN).json(&fields))?;
        let id = made["id"].as_u64().context("the repository has no id")?;
        Ok(Repo { server: self, id, token: made["upload_token"].as_str().context("there is no token")?.to_owned() })
    }

    pub fn get(&self, route: &str) -> Result<()> {
        self.client.get(format!("{}{route}", self.url)).send()?.error_for_status()?.bytes()?;
        Ok(())
    }

    pub fn json(&self, route: &str) -> Result<Value> {
        json_of(self.client.get(format!("{}{route}", self.url)))
    }

    pub fn metric(&self, name: &str) -> Result<f64> {
        let all = self.client.get(format!("{}/metrics", self.url)).bearer_auth(ADMIN_TOKEN).send()?.text()?;
        Ok(all.lines().find_map(|line| line.strip_prefix(name)).context("there is no such metric")?.trim().parse()?)
    }

    /// A connection that has sent `bytes`, and that reads nothing.
    pub fn stall(&self, bytes: &[u8]) -> Result<TcpStream> {
        let mut connection = TcpStream::connect(self.url.trim_start_matches("http://"))?;
        connection.set_write_timeout(Some(Duration::from_millis(100)))?;
        // The server may refuse it, or stop reading, before all is sent.
        connection.write_all(bytes).ok();
        Ok(connection)
    }

    pub fn wait_for_empty_queue(&self) -> Result<()> {
        let ask = || json_of(self.client.get(format!("{}/api/v2/admin/queue", self.url)).bearer_auth(ADMIN_TOKEN));
        while ask()?["depth"] != 0 {
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }

    /// The build, once it is complete.
    pub fn wait_for(&self, build: u64) -> Result<Value> {
        loop {
            let found = json_of(self.client.get(format!("{}/api/v2/builds/{build}?wait=60", self.url)))?;
            if found["state"] != "processing" {
                ensure!(found["state"] == "complete", "the build did not complete: {found}");
                return Ok(found);
            }
        }
    }

    /// Without the write-ahead log.
    pub fn stored_bytes(&self) -> Result<u64> {
        fn size(path: &Path) -> Result<u64> {
            match fs::read_dir(path) {
                Ok(_) if path.ends_with("pg_wal") => Ok(0),
                Ok(entries) => entries.map(|entry| size(&entry?.path())).sum(),
                Err(_) => Ok(fs::metadata(path).map_or(0, |file| file.len())),
            }
        }
        size(self.home.path())
    }

    /// Linux only.
    pub fn peak_mebibytes(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if kill_process(Pid::from_child(&self.process), Signal::TERM).is_ok() {
            self.process.wait().ok();
        }
    }
}

impl Repo<'_> {
    /// Runs `coverline`, and returns its output.
    pub fn run(&self, checkout: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new(EXECUTABLE);
        command
            .args(arguments)
            .current_dir(checkout)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let ran = command.env("COVERLINE_SERVER", &self.server.url).env("COVERLINE_TOKEN", &self.token).output()?;
        ensure!(ran.status.success(), "coverline {arguments:?}: {}", String::from_utf8_lossy(&ran.stderr));
        Ok(ran.stdout)
    }

    /// The body of a Coveralls job for the `commit`th commit.
    pub fn coveralls_job(&self, commit: u64, place: CommitPlace, files: &[Value]) -> String {
        let sha = |commit: u64| coverline_core::GitBlobId::of(&commit.to_le_bytes()).to_string();
        let parents = (place == CommitPlace::Child).then(|| Vec::from_iter(commit.checked_sub(1).map(sha)));
        let branch = match place {
            CommitPlace::Child | CommitPlace::Unknown => "main".to_owned(),
            CommitPlace::NewBranch => format!("topic{commit}"),
            CommitPlace::PullRequest => format!("refs/pull/{commit}/head"),
        };
        let git = json!({"head": {"id": sha(commit), "parents": parents}, "branch": branch});
        json!({"repo_token": self.token, "service_number": commit, "git": git, "source_files": files}).to_string()
    }

    fn as_administrator(&self, method: Method) -> RequestBuilder {
        self.server
            .client
            .request(method, format!("{}/api/v2/repos/{}", self.server.url, self.id))
            .bearer_auth(ADMIN_TOKEN)
    }

    pub fn configure(&self, settings: &Value) -> Result<()> {
        json_of(self.as_administrator(Method::PATCH).json(&json!({"settings": settings}))).map(drop)
    }

    pub fn delete(&self) -> Result<()> {
        self.as_administrator(Method::DELETE).send()?.error_for_status()?;
        Ok(())
    }

    pub fn finish(&self, commit: u64) -> Result<()> {
        let call = json!({"repo_token": self.token, "payload": {"build_num": commit, "status": "done"}});
        json_of(self.server.client.post(format!("{}/webhook", self.server.url)).json(&call)).map(drop)
    }

    /// Uploads a report as it is, and returns the build's id.
    pub fn post_report(&self, report: &str) -> Result<u64> {
        let route = format!("{}/api/v2/uploads/raw?branch=main&commit={}", self.server.url, "1".repeat(40));
        let reply = json_of(self.server.client.post(route).bearer_auth(&self.token).body(report.to_owned()))?;
        reply["build_id"].as_u64().context("the reply names no build")
    }

    /// Returns the build's id.
    pub fn post(&self, job: String) -> Result<u64> {
        let request = self.server.client.post(format!("{}/api/v1/jobs", self.server.url));
        let reply = json_of(request.multipart(reqwest::blocking::multipart::Form::new().text("json_file", job)))?;
        Ok(reply["url"].as_str().and_then(|url| url.rsplit('/').next()).context("the reply has no link")?.parse()?)
    }
}

fn json_of(request: RequestBuilder) -> Result<Value> {
    Ok(request.send()?.error_for_status()?.json()?)
}
