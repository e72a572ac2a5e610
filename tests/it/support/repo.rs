//! A repository on the test server, uploaded to through Coverline's own protocol.

use std::collections::BTreeMap;

use coverline_core::blob::{Blob, compress};
use coverline_core::tree::Tree;
use coverline_core::wire::{self, Content, NewJob};
use coverline_core::{GitBlobId, Report, chunk};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Api, Job, assert_has, json_of, sha};

#[derive(Clone)]
pub struct TestRepo {
    pub api: Api,
    pub id: i64,
    /// `github/acme/shop`
    pub slug: String,
    pub token: String,
}

impl TestRepo {
    pub(super) fn new(api: Api, created: &Value) -> Self {
        let text = |key: &str| created[key].as_str().unwrap().to_owned();
        Self {
            api,
            id: created["id"].as_i64().unwrap(),
            slug: format!("{}/{}", text("forge"), text("path")),
            token: text("upload_token"),
        }
    }

    /// With the upload token.
    pub fn post(&self, route: &str) -> RequestBuilder {
        self.api.request(Method::POST, route).bearer_auth(&self.token)
    }

    /// Returns once the job is accepted, which may be before its build is computed.
    pub async fn upload(&self, job: Job) -> Value {
        let (content, job) = encode(job);
        json_of(self.post(wire::CONTENT_ROUTE).body(content.encode())).await;
        json_of(self.post(wire::JOB_ROUTE).json(&job)).await
    }

    /// `call` holds the fields of a finish call.
    pub fn finish_request(&self, commit: Option<&str>, call: Value) -> RequestBuilder {
        self.post(wire::FINISH_ROUTE)
            .json(&json!({"commit": {"sha": commit.map(sha), "branch": "main"}, "finish": call}))
    }

    pub async fn finish(&self, run: &str) {
        json_of(self.finish_request(None, json!({"run": run}))).await;
    }

    pub async fn configure(&self, settings: Value) {
        let route = format!("/api/v2/repos/{}", self.id);
        json_of(self.api.admin(Method::PATCH, &route).json(&json!({"settings": settings}))).await;
    }

    /// `query` is such as `branch=main`.
    pub async fn builds(&self, query: &str) -> Vec<Value> {
        let list = self.api.get(&format!("/api/v2/repos/{}/builds?{query}", self.id)).await;
        list["builds"].as_array().unwrap().clone()
    }

    /// The commit's newest build, once the queue is drained.
    pub async fn build(&self, commit: &str) -> Value {
        self.api.drain().await;
        let listed = self.builds(&format!("commit={}", sha(commit))).await;
        self.api.get(&format!("/api/v2/builds/{}", listed[0]["id"])).await
    }

    /// Asserts that the commit's build has `fields`, and is complete unless they say otherwise.
    pub async fn expect(&self, commit: &str, mut fields: Value) -> Value {
        let build = self.build(commit).await;
        fields.as_object_mut().unwrap().entry("state").or_insert("complete".into());
        assert_has(&build, &fields);
        build
    }

    pub async fn file(&self, build: &Value, path: &str) -> Value {
        let route = format!("/api/v2/builds/{}/file", build["id"]);
        json_of(self.api.admin(Method::GET, &route).query(&[("path", path)])).await
    }
}

/// The two requests that make up an upload.
pub fn encode(job: Job) -> (Content, NewJob) {
    let report: Report = job.files.iter().map(|file| (file.path.clone(), file.coverage.clone())).collect();
    let chunks = chunk::encode(&report);
    let tracked = job.files.iter().chain(job.also_tracked.iter().flatten());
    let tree = tracked.map(|file| (file.path.clone(), GitBlobId::of(&file.text))).collect::<Tree>().encode();
    let blobs = chunks.iter().flat_map(|chunk| [&chunk.shape, &chunk.counts]).chain(&tree);
    let texts = job.files.iter().filter(|_| job.sends_source);
    let content = Content {
        blobs: blobs.map(|blob| compress(blob.bytes()).into()).collect(),
        texts: texts.map(|file| compress(&file.text).into()).collect(),
    };
    let tree = job.also_tracked.map(|_| tree.iter().map(Blob::address).collect());
    (
        content,
        NewJob {
            commit: job.commit,
            job: job.facts,
            report: chunks.iter().map(chunk::Chunk::reference).collect(),
            tree,
            uncommitted: Vec::new(),
            attachments: BTreeMap::new(),
        },
    )
}
