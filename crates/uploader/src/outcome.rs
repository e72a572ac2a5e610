//! What follows an accepted call: the link, and with `--wait` the verdict.

use std::fmt::Display;
use std::time::{Duration, Instant};

use coverline_core::explain::list;
use coverline_core::judge::{BuildResult, FindingList, text};
use coverline_core::life::BuildState;
use coverline_core::wire::Receipt;

use crate::ci::Env;
use crate::client::{Answer, Client};
use crate::error::{Error, Status};
use crate::{console, github};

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
            let page = build.judged_comparison().map(|_| client.findings(receipt.build_id)).transpose()?;
            let FindingList { findings, next } = page.unwrap_or(FindingList { findings: Vec::new(), next: None });
            let mut lines = Vec::from_iter(text::failed_tests_of(&build));
            lines.extend(findings.iter().map(ToString::to_string));
            lines.extend(next.map(|_| format!("More findings are at {}", receipt.url)));
            lines.extend(text::summary(&build));
            self.say(lines.join("\n"));
            let env = Env::current();
            if github::is_running(&env) {
                let commands = github::annotations(&build, &findings);
                // The runner reads commands from either stream.
                if self.json {
                    console::note_exactly(commands.as_bytes())
                } else {
                    console::print_exactly(commands.as_bytes())
                }
                github::write_summary_and_outputs(&env, &build, &findings, &receipt);
            }
            (build.headline.verdict.into(), json)
        } else {
            (Status::Done, json)
        };
        if self.json {
            console::print_json(&json);
        }
        Ok(status)
    }

    fn settled_build(&self, client: &Client, id: i64) -> Result<Answer<BuildResult>, Error> {
        let deadline = Instant::now() + Duration::from_secs(self.wait_timeout.into());
        let mut told = None;
        loop {
            let asked = Instant::now();
            let patience = if told.is_none() { FIRST_POLL } else { LATER_POLL };
            let answer = client.build(id, patience.min(deadline - asked))?;
            let Some(waiting) = waiting(&answer.value) else { return Ok(answer) };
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

/// Ends the sentence "the build is". `None` once it has a verdict.
fn waiting(build: &BuildResult) -> Option<String> {
    match (build.headline.state, build.awaited_flags.as_slice()) {
        (BuildState::Open, []) => {
            Some("waiting for more jobs, or for `coverline finish` to close a parallel run".into())
        }
        (BuildState::Open, flags) => Some(format!("waiting for jobs that its base had: {}", list(flags))),
        (BuildState::Processing, _) => Some("being computed".into()),
        (BuildState::Complete | BuildState::Incomplete | BuildState::Failed, _) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::stand_in::{client, serve};

    #[test]
    fn the_wait_ends_with_a_verdict_or_says_what_is_awaited() {
        macro_rules! build {
            ($fields:literal) => {
                concat!(
                    r#"{"lines": {"total": 2, "covered": 1}, "branches": {"total": 0, "covered": 0},
                        "functions": {"total": 0, "covered": 0}, "warnings": [], "checks": [], "#,
                    $fields
                )
            };
        }
        let open = build!(r#""state": "open", "verdict": "pending", "awaited_flags": ["e2e"]}"#);
        let complete = build!(r#""state": "complete", "verdict": "passed", "awaited_flags": [], "coverage": 50.000}"#);
        let wait = |wait_timeout| {
            let (url, _) = serve(&[("200 OK", open), ("200 OK", complete)]);
            OutcomeArgs { wait: true, wait_timeout, json: true, soft_fail: false }.settled_build(&client(&url), 12)
        };
        assert_eq!(wait(600).unwrap().json, complete.as_bytes());
        assert!(matches!(wait(0), Err(Error::TimedOut { waiting, .. }) if waiting.ends_with("e2e")));
    }
}
