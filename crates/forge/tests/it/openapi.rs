//! Holds the GitHub client and its stand-in to GitHub's own description, `@octokit/openapi`.

use std::collections::BTreeSet;

use coverline_forge::StatusState;
use coverline_forge::testing::{Exchange, Person, Setup};
use serde_json::{Map, Value, json};

use crate::reporting::check_run;
use crate::scene::{Scene, status};
use crate::webhooks::Inbox;

struct Spec(Value);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Request,
    /// The stand-in leaves fields out, but may not make any up.
    Reply,
}

impl Spec {
    fn load() -> Self {
        let path = std::env::var("COVERLINE_TEST_GITHUB_OPENAPI").expect("the path of api.github.com.json");
        Self(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
    }

    fn follow<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |target| self.follow(self.0.pointer(&target[1..]).unwrap()))
    }

    /// The template with the most fixed segments that fits. A last `{path}` or `{ref}` takes the rest.
    fn operation(&self, method: &str, path: &str) -> (&str, &Value) {
        let fits = |template: &str| {
            let count = template.split('/').count();
            let open_ended = template.ends_with("contents/{path}") || template.ends_with("ref/{ref}");
            (path.split('/').count() == count || (open_ended && path.split('/').count() > count))
                && template.split('/').zip(path.split('/')).all(|(want, got)| want == got || want.starts_with('{'))
        };
        let paths = self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        let operations = paths.filter_map(|(template, item)| Some((template.as_str(), item.get(method)?)));
        operations.min_by_key(|(template, _)| template.matches('{').count()).expect(path)
    }

    /// OpenAPI 3.0 as JSON Schema, with references filled in.
    fn schema(&self, node: &Value, side: Side) -> Value {
        let mut schema = self.follow(node).as_object().cloned().unwrap_or_default();
        for part in schema.remove("allOf").iter().flat_map(|parts| parts.as_array().unwrap()) {
            let properties = schema.entry("properties").or_insert(json!({})).as_object_mut().unwrap();
            properties.extend(self.follow(part)["properties"].as_object().cloned().unwrap_or_default());
        }
        if let Some(choices) = schema.remove("oneOf").or_else(|| schema.remove("anyOf")) {
            let choices = choices.as_array().unwrap().iter().map(|choice| self.schema(choice, side));
            schema.insert("anyOf".into(), choices.collect());
        }
        if let Some(items) = schema.get_mut("items") {
            *items = self.schema(items, side);
        }
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.values_mut().for_each(|property| *property = self.schema(property, side));
            schema.entry("additionalProperties").or_insert(false.into());
        }
        if side == Side::Reply {
            schema.remove("required");
        }
        let nullable = schema.get("nullable") == Some(&json!(true));
        let schema = Map::from_iter(
            schema.into_iter().filter(|(key, value)| key != "additionalProperties" || value.is_boolean()),
        );
        if nullable { json!({ "anyOf": [schema, { "type": "null" }] }) } else { schema.into() }
    }

    fn fault(&self, message: &Value, body: &Value, side: Side) -> Option<String> {
        let schema = self.follow(message)["content"]["application/json"].get("schema").expect("a JSON body");
        let outcome = jsonschema::draft4::validate(&self.schema(schema, side), body);
        outcome.err().map(|error| error.to_string())
    }

    /// Gives the name of the operation.
    fn check(&self, call: &Exchange) -> String {
        let (template, operation) = self.operation(&call.method.to_lowercase(), &call.path["/api/v3".len()..]);
        let name = format!("{} {template}", call.method);
        for (key, _) in &call.query {
            let known = operation["parameters"].as_array().unwrap();
            assert!(known.iter().any(|parameter| self.follow(parameter)["name"] == *key), "{name}: {key}");
        }
        if !call.request.is_null() {
            assert_eq!(self.fault(&operation["requestBody"], &call.request, Side::Request), None, "{name}");
        }
        let reply = operation["responses"].get(call.status.to_string()).expect(&name);
        if !call.reply.is_null() {
            assert_eq!(self.fault(reply, &call.reply, Side::Reply), None, "{name}");
        }
        name
    }
}

/// Makes every call that the client has.
async fn use_everything(scene: &Scene) {
    let (pull, head) = scene.open_pull().await;
    let Scene { forge, name, root, site, .. } = scene;
    forge.repository(name).await.unwrap();
    forge.pull_request(name, pull).await.unwrap();
    forge.open_pull_with_head(name, &head).await.unwrap();
    forge.pull_paths(name, pull).await.unwrap();
    forge.branch_head(name, &"feature/x".parse().unwrap()).await.unwrap();
    forge.ancestry(name, &head).await.unwrap();
    forge.changed_paths(name, root, &head).await.unwrap();
    forge.file(name, &head, "a.py", 100).await.unwrap();
    forge.set_status(name, &head, &status(StatusState::Error, "Never finished")).await.unwrap();
    for _ in 0..2 {
        forge.put_comment(name, pull, "<!-- demo -->", "<!-- demo -->").await.unwrap();
        forge.publish_check_run(name, &head, &check_run(60)).await.unwrap();
    }
    forge.permission(&site.token(Person::Stranger), name).await.unwrap();
    forge.administered_repositories(&site.token(Person::Maintainer)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs GitHub's OpenAPI description"]
async fn every_call_and_reply_fits_githubs_description() {
    let (spec, scene) = (Spec::load(), Scene::new(Setup::GitHubApp).await);
    use_everything(&scene).await;
    let calls = scene.site.stand_in().take_exchanges();
    let operations: BTreeSet<_> = calls.iter().map(|call| spec.check(call)).collect();
    assert_eq!(operations.len(), 20, "{operations:#?}");

    // The check itself can fail.
    let posted = calls.iter().find(|call| call.path.contains("statuses")).unwrap();
    let (_, operation) = spec.operation("post", &posted.path["/api/v3".len()..]);
    assert!(spec.fault(&operation["requestBody"], &json!({ "state": "failed" }), Side::Request).is_some());
    assert!(spec.fault(&operation["responses"]["201"], &json!({ "made_up": 1 }), Side::Reply).is_some());
}

#[tokio::test]
#[ignore = "needs GitHub's OpenAPI description"]
async fn every_webhook_fits_githubs_description() {
    let (spec, mut scene) = (Spec::load(), Scene::new(Setup::GitHub).await);
    let mut inbox = Inbox::of(&scene.repo).await;
    let (pull, _) = scene.open_pull().await;
    scene.repo.commit("feature/x", &[]).await;
    scene.repo.retarget(pull, "main").await;
    scene.repo.close(pull).await;
    scene.repo.set_default_branch("feature/x").await;
    scene.repo.rename().await;

    let mut seen = BTreeSet::new();
    while let Ok((headers, body)) = inbox.0.try_recv() {
        let body: Value = serde_json::from_slice(&body).unwrap();
        let parts = [headers["x-github-event"].to_str().ok(), body["action"].as_str()];
        let name = parts.into_iter().flatten().collect::<Vec<_>>().join("-").replace('_', "-");
        assert_eq!(spec.fault(&spec.0["x-webhooks"][&name]["post"]["requestBody"], &body, Side::Reply), None, "{name}");
        seen.insert(name);
    }
    assert_eq!(seen.len(), 7, "{seen:?}");
}
