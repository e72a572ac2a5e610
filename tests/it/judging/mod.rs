//! The judged change: what a file's syntax and its place in the repository add to the reports.

mod files;
mod functions;
mod languages;
mod recommendation;
mod statements;

use serde_json::{Value, json};

use crate::support::{Checkout, TestApp, TestRepo};

/// A checkout that uploads to a repository with the recommended gates.
struct Project {
    app: TestApp,
    repo: TestRepo,
    checkout: Checkout,
}

impl Project {
    async fn new() -> Self {
        let app = TestApp::start().await;
        let repo = app.repo("acme/shop").await;
        repo.configure(json!({"max_untested": 0, "max_lost": 0})).await;
        Self { checkout: Checkout::new().uploading_to(&repo), app, repo }
    }

    /// Writes a file whose lines may end in `@HITS`, and returns its LCOV.
    fn write(&self, path: &str, marked: &str) -> String {
        let (mut text, mut records) = (String::new(), String::new());
        for (number, line) in (1..).zip(marked.lines()) {
            let (code, hits) = line.rsplit_once(" @").map_or((line, None), |(code, hits)| (code, Some(hits)));
            text += &format!("{code}\n");
            records.extend(hits.map(|hits| format!("DA:{number},{hits}\n")));
        }
        self.checkout.write(path, &text);
        format!("SF:{path}\n{records}end_of_record\n")
    }

    /// Commits the work tree, and returns its finished build.
    fn push(&self, report: &str) -> Value {
        self.push_with(report, "")
    }

    fn push_with(&self, report: &str, arguments: &str) -> Value {
        self.checkout.write("coverage.info", report).commit();
        let command = format!("upload coverage.info --wait --json {arguments}");
        self.checkout.coverline(command.trim_end()).json()
    }

    /// Each line as `PATH:LINE KIND FUNCTION`. The kind is `edited` for a line that was already untested.
    async fn findings(&self, build: &Value) -> Vec<String> {
        let list = self.app.get(&format!("/api/v2/builds/{}/findings", build["id"])).await;
        let lines = |found: &Value| {
            let kind = if found["already_untested"] == true { &json!("edited") } else { &found["kind"] };
            let numbers = found["first"].as_u64().unwrap()..=found["last"].as_u64().unwrap();
            let line = |number| format!("{}:{number} {kind} {}", found["path"], found["function"]).replace('"', "");
            numbers.map(line).collect::<Vec<_>>()
        };
        list["findings"].as_array().unwrap().iter().flat_map(lines).collect()
    }
}
