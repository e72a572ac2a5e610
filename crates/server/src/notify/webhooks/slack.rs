//! A build as a Slack message.
//!
//! Slack's markup has no escape for `*`, `_` or a backtick, so users' text goes only where no markup is read.

use coverline_core::gates::CheckState;
use coverline_core::judge::{BuildResult, markdown};
use coverline_core::names::one_line;
use coverline_core::webhooks::Event;
use coverline_store::builds::{Build, FullBuild, Trust};
use serde_json::{Value, json};

/// Slack refuses a text of over 3,000 characters, and an escape takes up to five.
const MAX_LINE_CHARS: usize = 500;
const MAX_SUBJECT_CHARS: usize = 200;
const MAX_CHECKS: usize = 10;

pub fn message(event: Event, full: &FullBuild, result: &BuildResult, url: &str) -> Value {
    let headline = match event {
        Event::BuildCompleted => markdown::headline(result),
        _ => format!("{}. {}", event.description(), markdown::headline(result)),
    };
    let link =
        json!({"type": "mrkdwn", "verbatim": true, "text": format!("*<{}|{}>*", escape(url), escape(&headline))});
    let unmet = result.checks.iter().filter(|check| matches!(check.state, CheckState::Failed | CheckState::Error));
    let unmet = unmet.filter(|check| !check.informational).take(MAX_CHECKS);
    let lines =
        result.failure.clone().into_iter().chain(unmet.map(|check| format!("{}: {}", check.name, check.summary)));

    let mut blocks = vec![json!({"type": "section", "text": link})];
    blocks.extend(lines.map(|line| json!({"type": "section", "text": plain(&line)})));
    let context = [full.repo.path.clone()].into_iter().chain(provenance(&full.build));
    blocks.push(json!({"type": "context", "elements": [plain(&context.collect::<Vec<_>>().join(" · "))]}));
    // `text` is what a notification shows.
    json!({"text": escape(&format!("{}: {headline}", full.repo.path)), "mrkdwn": false, "blocks": blocks})
}

fn provenance(build: &Build) -> impl Iterator<Item = String> {
    let parts = [
        (build.trust == Trust::Unverified).then(|| "unverified".to_owned()),
        build.pull_request.map(|number| format!("pull request {number}")),
        build.branch.as_ref().map(ToString::to_string),
        build.head().map(|sha| sha.short().to_owned()),
        build.message.as_deref().map(|message| one_line(message, MAX_SUBJECT_CHARS)),
        build.written_by().map(|name| format!("by {name}")),
    ];
    parts.into_iter().flatten()
}

fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "emoji": false, "text": escape(&one_line(text, MAX_LINE_CHARS))})
}

/// Mentions and links are written in angle brackets.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
