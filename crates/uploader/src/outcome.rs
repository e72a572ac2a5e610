//! What follows an accepted call: the link, and with `--wait` the verdict.

use std::fmt::Display;
use std::time::{Duration, Instant};

use coverline_core::base::Base;
use coverline_core::wire::Receipt;
use coverline_core::{Count, Sha, explain};
use serde::Deserialize;

use crate::client::{Answer, Client};
use crate::console::{self, counted, covered};
use crate::error::{Error, Status};

/// Short, so that a user soon learns what the build is waiting for.
const FIRST_POLL: Duration = Duration::from_secs(2);
const LATER_POLL: Duration = Duration::from_secs(30);
/// A server that is shutting down answers a poll at once.
const POLL_SPACING: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(next_help_heading = "Result")]
pub struct OutcomeArgs {
    /// Wait for the verdict; exit with 1 if a gate fails and with 4 if there is no verdict
    #[arg(long)]
    wait: bool,
    /// How long --wait waits. The default outlasts a build's default timeout
    #[arg(long, default_value_t = 3900, value_name = "SECONDS")]
    wait_timeout: u32,
    /// Print the receipt, or with --wait the build, as JSON; all else goes to the standard error
    #[arg(long)]
    pub json: bool,
    /// Exit with 0 if the server cannot be reached
    #[arg(long)]
    soft_fail: bool,
}

impl OutcomeArgs {
    pub fn soften(&self, result: Result<Status, Error>) -> Result<Status, Error> {
        match result {
            Err(error @ Error::Unreachable { .. }) if self.soft_fail => {
                console::warn(format_args!("{error}. Going on because of --soft-fail."));
                Ok(Status::Done)
            }
            result => result,
        }
    }

    pub fn say(&self, text: impl Display) {
        if self.json { console::note(text) } else { console::print(text) }
    }

    /// `told` are the warnings that the user has seen already.
    pub fn report(&self, client: &Client, receipt: Answer<Receipt>, told: &[String]) -> Result<Status, Error> {
        let Answer { value: receipt, json } = receipt;
        receipt.warnings.iter().filter(|warning| !told.contains(warning)).for_each(console::warn);
        self.say(format_args!("{}\n{}", receipt.message, receipt.url));
        let (status, json) = if self.wait {
            let Answer { value: build, json } = self.settled_build(client, receipt.build_id)?;
            let is_news = |warning: &&String| !told.contains(warning) && !receipt.warnings.contains(warning);
            build.warnings.iter().filter(is_news).for_each(console::warn);
            self.say(build.summary().join("\n"));
            (build.status(), json)
        } else {
            (Status::Done, json)
        };
        if self.json {
            console::print_json(&json);
        }
        Ok(status)
    }

    fn settled_build(&self, client: &Client, id: i64) -> Result<Answer<Build>, Error> {
        let deadline = Instant::now() + Duration::from_secs(self.wait_timeout.into());
        let mut told = None;
        loop {
            let asked = Instant::now();
            let patience = if told.is_none() { FIRST_POLL } else { LATER_POLL };
            let answer = client.build::<Build>(id, patience.min(deadline - asked))?;
            let Some(waiting) = answer.value.waiting() else { return Ok(answer) };
            if Instant::now() >= deadline {
                return Err(Error::TimedOut { seconds: self.wait_timeout, waiting });
            }
            if told.as_ref() != Some(&waiting) {
                console::note(format_args!("The build is {waiting}."));
            }
            told = Some(waiting);
            std::thread::sleep(POLL_SPACING.saturating_sub(asked.elapsed()));
        }
    }
}

/// The part of the API's build that the summary needs.
#[derive(Deserialize)]
struct Build {
    state: State,
    verdict: Verdict,
    #[serde(default)]
    awaited_flags: Vec<String>,
    #[serde(default)]
    warnings: Vec<String>,
    failure: Option<String>,
    lines: Option<Count>,
    comparison: Option<Comparison>,
    #[serde(default)]
    checks: Vec<Check>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    Processing,
    Complete,
    Incomplete,
    Failed,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Passed,
    Waived,
    Failed,
    Pending,
    Error,
}

#[derive(Deserialize)]
struct Comparison {
    base: Base,
    delta: Option<f64>,
    patch: Option<Count>,
    lost: Option<Lost>,
}

#[derive(Deserialize)]
struct Lost {
    lines: u64,
}

#[derive(Deserialize)]
struct Check {
    name: String,
    state: String,
    summary: String,
}

impl Build {
    /// Ends the sentence "the build is". `None` once it has a verdict.
    fn waiting(&self) -> Option<String> {
        match (self.state, self.awaited_flags.as_slice()) {
            (State::Open, []) => {
                Some("waiting for more jobs, or for `coverline finish` to close a parallel run".into())
            }
            (State::Open, flags) => Some(format!("waiting for jobs that its base had: {}", flags.join(", "))),
            (State::Processing, _) => Some("being computed".into()),
            (State::Complete, _) if self.verdict == Verdict::Pending => Some("waiting for a check".into()),
            (State::Complete | State::Incomplete | State::Failed, _) => None,
        }
    }

    fn status(&self) -> Status {
        match self.verdict {
            Verdict::Passed | Verdict::Waived => Status::Done,
            Verdict::Failed => Status::GateFailed,
            Verdict::Pending | Verdict::Error => Status::NoVerdict,
        }
    }

    fn summary(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.lines.map(|count| format!("Build: {}", covered(count, "relevant lines"))));
        lines.extend(self.comparison.iter().flat_map(Comparison::summary));
        lines.extend(self.checks.iter().map(|check| format!("{} {}: {}", check.name, check.state, check.summary)));
        let verdict = match (self.verdict, &self.failure) {
            (Verdict::Passed, _) => "passed".to_owned(),
            (Verdict::Waived, _) => "waived".to_owned(),
            (Verdict::Failed, _) => "failed".to_owned(),
            (_, Some(failure)) => format!("error: {failure}"),
            (_, None) if self.state == State::Incomplete => "error: a parallel run was never finished".to_owned(),
            (_, None) => "error".to_owned(),
        };
        lines.push(format!("Verdict: {verdict}"));
        lines
    }
}

impl Comparison {
    fn summary(&self) -> impl Iterator<Item = String> {
        let commit = self.base.sha.as_ref().map_or("the base", Sha::short);
        let base = format!("{commit}, {}", explain::base(&self.base));
        let change = self.delta.map(|delta| match delta.abs() {
            0.0 => format!("Change: none since {base}"),
            ..0.005 => format!("Change: less than 0.01 points since {base}"),
            _ => format!("Change: {delta:+.2} points since {base}"),
        });
        let patch = self.patch.filter(|patch| patch.total > 0);
        let lost = self.lost.as_ref().filter(|lost| lost.lines > 0);
        let patch = patch.map(|patch| format!("Patch: {}", covered(patch, "new or added lines")));
        let lost = lost.map(|lost| format!("Lost: {} now uncovered", counted(lost.lines, "existing line")));
        [change, patch, lost].into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::client::stand_in::{client, serve};

    fn build(json: serde_json::Value) -> Build {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn the_summary_gives_the_figures_and_the_reason() {
        let failed = build(json!({
            "state": "complete", "verdict": "failed", "lines": {"covered": 2, "total": 3},
            "comparison": {
                "base": {"id": 1, "sha": "0123456789", "reason": "parent", "commits_back": 0},
                "delta": -0.001, "patch": {"covered": 0, "total": 1}, "lost": {"lines": 1},
            },
            "checks": [{"name": "min_patch", "state": "failed", "summary": "0% is below 80%"}],
        }));
        let expected = [
            "Build: 2 of 3 relevant lines covered (66.67%)",
            "Change: less than 0.01 points since 0123456, its parent",
            "Patch: 0 of 1 new or added lines covered (0%)",
            "Lost: 1 existing line now uncovered",
            "min_patch failed: 0% is below 80%",
            "Verdict: failed",
        ];
        assert_eq!(failed.summary(), expected);
    }

    #[test]
    fn each_verdict_has_its_exit_status() {
        let status = |verdict| build(json!({"state": "complete", "verdict": verdict})).status() as u8;
        assert_eq!(["passed", "waived", "failed", "error"].map(status), [0, 0, 1, 4]);
    }

    #[test]
    fn the_wait_ends_with_a_verdict_or_says_what_is_awaited() {
        let open = r#"{"state": "open", "verdict": "pending", "awaited_flags": ["e2e"]}"#;
        let complete = r#"{"state": "complete", "verdict": "passed", "coverage": 50.000}"#;
        let wait = |wait_timeout| {
            let (url, _) = serve(&[("200 OK", open), ("200 OK", complete)]);
            OutcomeArgs { wait: true, wait_timeout, json: true, soft_fail: false }.settled_build(&client(&url), 12)
        };
        assert_eq!(wait(600).unwrap().json, complete.as_bytes());
        assert!(matches!(wait(0), Err(Error::TimedOut { waiting, .. }) if waiting.ends_with("e2e")));
    }
}
