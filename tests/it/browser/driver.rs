//! Just enough of WebDriver to use a page in Chromium.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use coverline_forge::testing::spare_address;
use reqwest::Client;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{eventually, json_of};

pub const ENTER: &str = "\u{E007}";
pub const ESCAPE: &str = "\u{E00C}";
pub const DOWN: &str = "\u{E015}";
pub const TAB: &str = "\u{E004}";
const SHIFT: &str = "\u{E008}";
/// The key under which WebDriver gives an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const PATIENCE_MS: u32 = 120_000;

const ARGUMENTS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    client: Client,
    session: String,
    site: String,
    _driver: Driver,
}

/// chromedriver and the browser under it, as one process group.
struct Driver {
    process: Child,
    folder: TempDir,
}

impl Driver {
    /// Also returns its port.
    async fn start() -> (Self, u16) {
        let folder = TempDir::new().unwrap();
        let log = folder.path().join("log");
        let mut command = Command::new("chromedriver");
        // Given port 0, it takes one that is free for IPv6, and exits if another test has it for IPv4.
        let port = spare_address().port();
        command.arg(format!("--port={port}")).env("TMPDIR", folder.path()).process_group(0);
        command.stdout(fs::File::create(&log).unwrap()).stderr(Stdio::null());
        let process = command.spawn().expect("chromedriver is not on PATH: run scripts/test-tools");
        let mut driver = Self { process, folder };
        eventually(async || {
            let printed = fs::read_to_string(&log).unwrap();
            assert!(driver.process.try_wait().unwrap().is_none(), "chromedriver exited: {printed}");
            printed.contains("started successfully").then_some(())
        })
        .await;
        (driver, port)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.process), Signal::KILL).ok();
        self.process.wait().ok();
    }
}

impl Browser {
    /// A new profile, for the server at `site`.
    pub async fn start(site: &str) -> Self {
        let (driver, port) = Driver::start().await;
        let mut arguments = ARGUMENTS.map(str::to_owned).to_vec();
        arguments.push(format!("--user-data-dir={}", driver.folder.path().join("profile").display()));
        // Chromium refuses to start its sandbox as root.
        arguments.extend(geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let capabilities = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"args": arguments},
            "goog:loggingPrefs": {"browser": "WARNING"},
            "timeouts": {"implicit": PATIENCE_MS, "script": PATIENCE_MS},
        }}});
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let sessions = format!("http://127.0.0.1:{port}/session");
        let created = json_of(client.post(&sessions).json(&capabilities)).await;
        let session = format!("{sessions}/{}", created["value"]["sessionId"].as_str().unwrap());
        Self { client, session, site: site.to_owned(), _driver: driver }
    }

    async fn command(&self, name: &str, body: Value) -> Value {
        json_of(self.client.post(format!("{}/{name}", self.session)).json(&body)).await["value"].take()
    }

    /// A command of the DevTools protocol.
    pub async fn devtools(&self, name: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({"cmd": name, "params": parameters})).await
    }

    pub async fn open(&self, route: &str) {
        self.command("url", json!({"url": format!("{}{route}", self.site)})).await;
    }

    pub async fn back(&self) {
        self.command("back", json!({})).await;
    }

    pub async fn reload(&self) {
        self.command("refresh", json!({})).await;
    }

    /// Runs a function's body in the page, and waits for its result if that is a promise.
    pub async fn run(&self, script: &str) -> Value {
        self.command("execute/sync", json!({"script": script, "args": []})).await
    }

    /// Waits until the page has loaded and a JavaScript expression is true of it.
    pub async fn wait_until(&self, condition: &str) {
        // Shown if the test fails, which is how to tell which wait ran out.
        println!("Waiting until {condition}");
        let script =
            json!({"script": format!("return document.readyState == 'complete' && !!({condition})"), "args": []});
        eventually(async || {
            // A script fails if the page is replaced under it.
            let reply = self.client.post(format!("{}/execute/sync", self.session)).json(&script).send().await.unwrap();
            (reply.json::<Value>().await.unwrap()["value"] == true).then_some(())
        })
        .await;
    }

    /// Waits until the browser is at an address that ends so.
    pub async fn arrive(&self, ending: &str) {
        self.wait_until(&format!("location.href.endsWith({})", json!(ending))).await;
    }

    /// Waits for the element.
    async fn find(&self, using: &str, value: &str) -> String {
        self.command("element", json!({"using": using, "value": value})).await[ELEMENT].as_str().unwrap().to_owned()
    }

    pub async fn click(&self, selector: &str) {
        self.command(&format!("element/{}/click", self.find("css selector", selector).await), json!({})).await;
    }

    pub async fn shift_click(&self, selector: &str) {
        self.keyboard(vec![json!({"type": "keyDown", "value": SHIFT})]).await;
        let origin = json!({ELEMENT: self.find("css selector", selector).await});
        let steps = json!([
            {"type": "pointerMove", "origin": origin, "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]);
        self.command("actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]})).await;
        self.keyboard(vec![json!({"type": "keyUp", "value": SHIFT})]).await;
    }

    pub async fn follow(&self, link_text: &str) {
        self.command(&format!("element/{}/click", self.find("partial link text", link_text).await), json!({})).await;
    }

    /// Replaces what is in a field.
    pub async fn fill(&self, selector: &str, text: &str) {
        let field = self.find("css selector", selector).await;
        self.command(&format!("element/{field}/clear"), json!({})).await;
        self.command(&format!("element/{field}/value"), json!({"text": text})).await;
    }

    /// Presses one key, wherever the focus is.
    pub async fn press(&self, key: &str) {
        self.keyboard(["keyDown", "keyUp"].map(|step| json!({"type": step, "value": key})).into()).await;
    }

    async fn keyboard(&self, steps: Vec<Value>) {
        self.command("actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": steps}]})).await;
    }

    /// What each match shows, once there is one.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        self.find("css selector", selector).await;
        let script = format!("return Array.from(document.querySelectorAll({}), e => e.innerText)", json!(selector));
        serde_json::from_value(self.run(&script).await).unwrap()
    }

    /// The console's warnings and errors since the last call. What the CSP blocks is among them.
    pub async fn console(&self) -> Vec<String> {
        let entries = self.command("se/log", json!({"type": "browser"})).await;
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }
}
