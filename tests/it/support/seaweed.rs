//! Real S3: one SeaweedFS on loopback for all the tests of a process, and a prefix for each test.

use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs};

use coverline_forge::testing::spare_address;
use coverline_store::bucket::Bucket;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::eventually;

pub const S3_SECRET: &str = "a-secret-key-for-tests";
/// A static is never dropped, so a shell waits for this process to close its pipe, and then clears up.
const SUPERVISOR: &str = r#""$0" "$@" & read -r _; kill -9 $!; wait; rm -rf "$HOME""#;
const PORTS: [&str; 8] = [
    "s3.port",
    "filer.port",
    "master.port",
    "volume.port",
    "s3.port.grpc",
    "filer.port.grpc",
    "master.port.grpc",
    "volume.port.grpc",
];
const OPTIONS: &str = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -dir=. -s3 -s3.config=s3.json \
    -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock -master.peers=none \
    -master.volumeSizeLimitMB=64 -volume.max=32 -volume.minFreeSpace=10MiB";
/// A request that meets SeaweedFS while it starts may never be answered.
const ANSWER_TIME: Duration = Duration::from_secs(30);

static SEAWEED: OnceCell<Seaweed> = OnceCell::const_new();

struct Seaweed {
    s3: SocketAddr,
    filer: SocketAddr,
    master: SocketAddr,
    _supervisor: Child,
}

impl Seaweed {
    fn spawn() -> Self {
        let program = env::var_os("COVERLINE_TEST_WEED").expect("COVERLINE_TEST_WEED names SeaweedFS's `weed`");
        let home = tempfile::tempdir().unwrap().keep();
        let key = json!({"accessKey": "coverline", "secretKey": S3_SECRET});
        let actions = ["Admin", "Read", "Write", "List"];
        let identity = json!({"name": "coverline", "credentials": [key], "actions": actions});
        fs::write(home.join("s3.json"), json!({"identities": [identity]}).to_string()).unwrap();
        let addresses = PORTS.map(|_| spare_address());

        let mut shell = Command::new("/bin/sh");
        shell.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", &home).current_dir(&home);
        shell.args(["-c", SUPERVISOR]).arg(program).args(OPTIONS.split_whitespace());
        shell.args(PORTS.iter().zip(addresses).map(|(option, address)| format!("-{option}={}", address.port())));
        let _supervisor = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { s3: addresses[0], filer: addresses[1], master: addresses[2], _supervisor }
    }

    /// Its parts find each other one by one, and a write that comes before they have stalls or fails. So one caller
    /// goes through them in order, and ends with what the product itself asks of a bucket.
    async fn start() -> Self {
        let (seaweed, client) = (Self::spawn(), client());
        let get = async |url: String| client.get(url).send().await.ok();
        eventually(async || {
            let status: Value = get(format!("http://{}/dir/status", seaweed.master)).await?.json().await.ok()?;
            status.pointer("/Topology/DataCenters/0/Racks/0/DataNodes/0").map(drop)
        })
        .await;
        eventually(async || get(format!("http://{}/", seaweed.s3)).await).await;
        // The first write creates the bucket.
        let first = format!("http://{}/buckets/coverage/ready", seaweed.filer);
        eventually(async || client.put(&first).body("ready").send().await.ok()?.error_for_status().ok()).await;
        let bucket = Bucket::new(&toml::from_str(&seaweed.settings("ready")).unwrap()).unwrap();
        eventually(async || timeout(ANSWER_TIME, bucket.probe()).await.ok()?.ok()).await;
        seaweed
    }

    fn settings(&self, prefix: &str) -> String {
        format!(
            "bucket = 'coverage'\nprefix = '{prefix}'\nendpoint = 'http://{}'\n\
             access_key_id = 'coverline'\nsecret_access_key = '{S3_SECRET}'\n",
            self.s3
        )
    }
}

/// Keeps no connection, since after one slow request the filer cancels every later one on that connection.
fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).timeout(ANSWER_TIME).build().unwrap()
}

/// One test's part of the bucket.
pub struct TestBucket {
    seaweed: &'static Seaweed,
    prefix: String,
    client: Client,
}

impl TestBucket {
    pub async fn new() -> Self {
        static CREATED: AtomicU32 = AtomicU32::new(0);

        let prefix = format!("test-{}", CREATED.fetch_add(1, Ordering::Relaxed));
        Self { seaweed: SEAWEED.get_or_init(Seaweed::start).await, prefix, client: client() }
    }

    pub fn address(&self) -> SocketAddr {
        self.seaweed.s3
    }

    /// The `[storage]` table.
    pub fn config(&self) -> String {
        format!("[storage]\n{}", self.seaweed.settings(&self.prefix))
    }

    /// The repository's objects as SeaweedFS itself lists them, each as `REPO/NAME`.
    pub async fn objects(&self, repo: i64) -> Vec<String> {
        let request = self.filer(Method::GET, &format!("{repo}/?limit=10000")).header("accept", "application/json");
        let reply = request.send().await.unwrap();
        if reply.status() == 404 {
            return Vec::new();
        }
        let listing: Value = reply.json().await.unwrap();
        let name =
            |entry: &Value| format!("{repo}/{}", entry["FullPath"].as_str().unwrap().rsplit('/').next().unwrap());
        listing["Entries"].as_array().into_iter().flatten().map(name).collect()
    }

    pub async fn delete(&self, object: &str) {
        self.filer(Method::DELETE, object).send().await.unwrap().error_for_status().unwrap();
    }

    fn filer(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}/buckets/coverage/{}/{path}", self.seaweed.filer, self.prefix))
    }
}
