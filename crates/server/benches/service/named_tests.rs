//! What tests by line cost: two commits whose report names the tests, beside the same two with the same hits and no names.

use std::fmt::Write as _;
use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::project::{Checkout, File, LINES_PER_FUNCTION, roll};
use crate::scenarios::{check_lines, show, timed};
use crate::server::{Repo, Server};

const TESTS_PER_FILE: usize = 4;
/// Every test runs one of the first few files, as real ones share their helpers.
const SHARED_FILES: u64 = 20;
const ROUNDS: usize = 5;

/// A test runs its file's first function and a share of the others, and the first function of a shared file and of one
/// more. The second commit adds a test to each file that it edits.
fn report(files: usize, commit: usize) -> Result<String> {
    let mut lcov = String::new();
    for file in (0..files).map(|number| File { number, commit }) {
        for case in 0..TESTS_PER_FILE + usize::from(file.is_edited()) {
            let (number, seed) = (file.number, roll((file.number, case)));
            writeln!(lcov, "TN:area{}_unit{number}_test_weighs_{}_items_in_case_{case}", number / 200, seed % 1000)?;
            file.write_lcov_of(0, &mut lcov, |at| {
                at < LINES_PER_FUNCTION || at / LINES_PER_FUNCTION % TESTS_PER_FILE == case
            })?;
            for other in [seed % SHARED_FILES, roll(seed)] {
                File { number: other as usize % files, commit }
                    .write_lcov_of(0, &mut lcov, |at| at < LINES_PER_FUNCTION)?;
            }
        }
    }
    Ok(lcov)
}

struct Cost {
    build: Value,
    bytes: u64,
    time: Duration,
}

fn upload(server: &Server, repo: &Repo, checkout: &Checkout, report: &str) -> Result<Cost> {
    let before = server.stored_bytes()?;
    let (output, time) = timed(|| repo.run(checkout.path(), &["upload", report, "--wait", "--json"]))?;
    Ok(Cost { build: serde_json::from_slice(&output)?, bytes: server.stored_bytes()?.saturating_sub(before), time })
}

/// The round whose time is the median.
fn typical(mut rounds: Vec<Cost>) -> Cost {
    rounds.sort_by_key(|cost| cost.time);
    rounds.swap_remove(rounds.len() / 2)
}

pub fn beside_a_plain_build(files: usize) -> Result<()> {
    let (server, checkout) = (Server::start()?, Checkout::new(files)?);
    let repos = |name| (0..ROUNDS).map(|round| server.repo(&format!("{name}-{round}"))).collect::<Result<Vec<_>>>();
    let (warm, plain, named, sectioned) = (server.repo("warm")?, repos("plain")?, repos("named")?, repos("sectioned")?);
    for (commit, title) in ["first commit, with its source", "second commit"].into_iter().enumerate() {
        checkout.commit(commit)?;
        let lcov = report(files, commit)?;
        let unnamed: String = lcov.split_inclusive('\n').filter(|row| !row.starts_with("TN:")).collect();
        fs::write(checkout.path().join("named.info"), lcov)?;
        fs::write(checkout.path().join("unnamed.info"), unnamed)?;
        warm.run(checkout.path(), &["merge", "named.info", "--format", "lcov", "--output", "plain.info"])?;
        // Whatever comes first pays for cold caches and for the tables' first pages.
        upload(&server, &warm, &checkout, "plain.info")?;
        let [mut without, mut with, mut in_sections] = [const { Vec::new() }; 3];
        for round in 0..ROUNDS {
            without.push(upload(&server, &plain[round], &checkout, "plain.info")?);
            with.push(upload(&server, &named[round], &checkout, "named.info")?);
            // A section for each test makes a report longer, and slower to read, whether or not they have names.
            in_sections.push(upload(&server, &sectioned[round], &checkout, "unnamed.info")?);
        }
        let [without, with, in_sections] = [without, with, in_sections].map(typical);
        let lines = check_lines(&with.build, checkout.files(commit))?;
        ensure!(with.build["lines"] == without.build["lines"]);
        let in_shared_file = |number| {
            let route =
                format!("/api/v2/builds/{}/line?path={}&number=2", with.build["id"], File { number, commit }.path());
            anyhow::Ok(server.json(&route)?["tests"].as_array().map_or(0, Vec::len))
        };
        let most = (0..SHARED_FILES as usize).map(in_shared_file).collect::<Result<Vec<_>>>()?.into_iter().max();
        ensure!(most > Some(TESTS_PER_FILE), "a shared line has {most:?} tests");

        println!("  {title}: {lines} lines, {} tests", files * TESTS_PER_FILE);
        show("plain, on disk", without.bytes as f64 / 1e6, "MB");
        show("with tests by line, on disk", with.bytes as f64 / 1e6, "MB");
        show("ratio of bytes (at most 3)", with.bytes as f64 / without.bytes as f64, "");
        show("plain, to the verdict", without.time.as_secs_f64(), "s");
        show("with tests by line, to the verdict", with.time.as_secs_f64(), "s");
        show("ratio of times (at most 2)", with.time.div_duration_f64(without.time), "");
        show("the same sections without names, to the verdict", in_sections.time.as_secs_f64(), "s");
        show("ratio of times to that", with.time.div_duration_f64(in_sections.time), "");
    }
    Ok(())
}
