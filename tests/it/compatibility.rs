//! What a release promises to later ones: its API and its command line.

use serde_json::json;

use crate::support::{TestApp, executable, output_of};

#[tokio::test]
async fn the_api_changes_only_on_purpose() {
    let mut document = TestApp::start().await.get("/api/v2/openapi.json").await;
    document["info"]["version"] = json!("VERSION");
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}

#[tokio::test]
async fn the_command_line_changes_only_on_purpose() {
    let help = async |command: &[&str]| {
        let mut asking = executable();
        asking.args(command).arg("--help");
        output_of(asking, 0).await
    };
    let overview = help(&[]).await;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let mut all = format!("$ coverline --help\n{overview}");
    for command in listed.map_while(|line| line.split_whitespace().next()).filter(|command| *command != "help") {
        all += &format!("\n$ coverline {command} --help\n{}", help(&[command]).await);
    }
    insta::assert_snapshot!("help", all);
}
