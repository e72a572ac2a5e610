//! OAuth as GitHub and GitLab do it: codes work once, PKCE is checked, and a refresh revokes the old tokens.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;
use url::Url;

use super::message::{Reply, Request};
use super::world::Caller;
use crate::testing::{Person, Setup};

pub const CLIENT_ID: &str = "demo-client";
pub const CLIENT_SECRET: &str = "demo-client-secret";

#[derive(Default)]
pub struct SignIn {
    pub redirect: Option<Url>,
    issued: u32,
    /// With their PKCE challenges.
    codes: HashMap<String, (Caller, String)>,
    /// By access token. Its refresh token is the same with `refresh-` in front.
    grants: HashMap<String, Caller>,
}

pub fn personal_token(person: Person) -> String {
    format!("demo-token-of-{}", person.login())
}

impl SignIn {
    pub fn caller(&self, token: &str) -> Option<Caller> {
        let owner = Person::ALL.into_iter().find(|person| personal_token(*person) == token);
        owner.map(|person| Caller { person, sees_private: true }).or_else(|| self.grants.get(token).copied())
    }

    pub fn authorize(&mut self, setup: Setup, url: &Url, person: Person) -> Url {
        let query: HashMap<_, _> = url.query_pairs().collect();
        let (path, scope) = match setup {
            Setup::GitLab => ("/oauth/authorize", Some("read_api")),
            _ => ("/login/oauth/authorize", None),
        };
        let mut back = self.redirect.clone().unwrap();
        assert_eq!((url.path(), query.get("scope").map(AsRef::as_ref)), (path, scope));
        let sent = ["client_id", "redirect_uri", "response_type", "code_challenge_method"].map(|name| &query[name]);
        assert_eq!(sent, [CLIENT_ID, back.as_str(), "code", "S256"]);

        let code = self.issue("code");
        back.query_pairs_mut().append_pair("code", &code).append_pair("state", &query["state"]);
        let caller = Caller { person, sees_private: setup != Setup::GitHub };
        self.codes.insert(code, (caller, query["code_challenge"].to_string()));
        back
    }

    pub fn grant(&mut self, setup: Setup, request: &Request) -> Reply {
        let Some(caller) = self.redeem(request) else {
            let mut refusal = Reply::ok(json!({ "error": "invalid_grant" }));
            refusal.status = if setup == Setup::GitLab { 400 } else { 200 };
            return refusal;
        };
        let token = self.issue("access");
        self.grants.insert(token.clone(), caller);
        Reply::ok(json!({ "access_token": token, "refresh_token": format!("refresh-{token}"), "expires_in": 7200 }))
    }

    fn redeem(&mut self, request: &Request) -> Option<Caller> {
        if [request.field("client_id"), request.field("client_secret")] != [CLIENT_ID, CLIENT_SECRET] {
            return None;
        }
        if request.field("grant_type") == "refresh_token" {
            return self.grants.remove(request.field("refresh_token").strip_prefix("refresh-")?);
        }
        let (caller, challenge) = self.codes.remove(request.field("code"))?;
        let proof = URL_SAFE_NO_PAD.encode(digest(&SHA256, request.field("code_verifier").as_bytes()));
        (proof == challenge && request.field("redirect_uri") == self.redirect.as_ref()?.as_str()).then_some(caller)
    }

    fn issue(&mut self, kind: &str) -> String {
        self.issued += 1;
        format!("demo-{kind}-{}", self.issued)
    }
}
