//! Webhooks of every forge, correctly signed so that the body is read. Nothing is contacted.
#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aws_lc_rs::hmac;
use coverline_forge::{ForgeConfig, Forges, WebhookError};
use coverline_fuzz::sow;
use http::HeaderMap;
use serde_json::json;

const SECRET: &str = "secret";

static FORGES: LazyLock<Forges> = LazyLock::new(|| {
    let table = |kind| json!({"kind": kind, "url": "http://127.0.0.1:9", "token": "unused", "webhook_secret": SECRET});
    let tables = json!({"github": table("github"), "gitlab": table("gitlab"), "gitea": table("gitea")});
    Forges::new(&serde_json::from_value::<BTreeMap<String, ForgeConfig>>(tables).unwrap()).unwrap()
});

fn seeds() -> [String; 3] {
    let sha = "a".repeat(40);
    let repository = json!({"id": 1, "full_name": "acme/shop", "private": false, "default_branch": "main"});
    let side = json!({"sha": sha, "ref": "main", "repo": repository});
    let pull = json!({"number": 1, "state": "open", "title": "t", "head": side, "base": side});
    let project =
        json!({"id": 1, "path_with_namespace": "acme/shop", "default_branch": "main", "visibility_level": 20});
    let request =
        json!({"iid": 1, "action": "update", "target_branch": "main", "last_commit": {"id": sha}, "oldrev": sha});
    [
        json!({"repository": repository, "action": "edited", "changes": {"base": {}}, "pull_request": pull, "ref": "refs/heads/main", "after": sha}),
        json!({"object_kind": "push", "project": project, "ref": "refs/heads/main", "after": sha}),
        json!({"object_kind": "merge_request", "project": project, "object_attributes": request}),
    ]
    .map(|body| body.to_string())
}

libfuzzer_sys::fuzz_target!(init: sow("webhook", seeds()), |body: &[u8]| {
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), body);
    let mut headers = HeaderMap::new();
    headers.insert("x-hub-signature-256", format!("sha256={}", hex::encode(signature)).parse().unwrap());
    headers.insert("x-gitlab-token", SECRET.parse().unwrap());
    for (event, (_, forge)) in ["pull_request", "push", "repository"].into_iter().cycle().skip(body.len() % 3).zip(FORGES.iter()) {
        headers.insert("x-github-event", event.parse().unwrap());
        assert!(matches!(forge.read_webhook(&headers, body), Ok(_) | Err(WebhookError::Unreadable(_))));
    }
});
