//! Any order of the same uploads and finish calls ends in the same builds, where the contract lets order matter nowhere:
//! ancestry is known, attempts are stated, and a finish call follows its run's first job.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, TestRepo, file, json_of, numbered};

const HISTORIES: usize = 4;
const ORDERS: usize = 3;
const COMMITS: usize = 6;

#[derive(Clone, Debug)]
struct Commit {
    parent: prop::sample::Index,
    is_pull_request: bool,
    /// The hits of a `unit` job, of its re-run, and of an `e2e` job.
    hits: [Vec<u64>; 3],
    is_rerun: bool,
    skips_e2e: bool,
}

#[derive(Clone, Debug)]
enum Call {
    Upload(Box<Job>),
    Finish(String),
}

fn any_commit() -> impl Strategy<Value = Commit> {
    let hits = (3..5usize).prop_flat_map(|lines| prop::array::uniform3(prop::collection::vec(0..2u64, lines)));
    (any::<prop::sample::Index>(), prop::bool::weighted(0.3), hits, any::<bool>(), prop::bool::weighted(0.3)).prop_map(
        |(parent, is_pull_request, hits, is_rerun, skips_e2e)| Commit {
            parent,
            is_pull_request,
            hits,
            is_rerun,
            skips_e2e,
        },
    )
}

/// Pushes form the line of `main`, and each pull request grows from some earlier commit.
fn calls(history: &[Commit]) -> Vec<Call> {
    let (mut calls, mut tip) = (Vec::new(), None);
    for (index, commit) in history.iter().enumerate() {
        let name = format!("c{index}");
        let is_pull_request = commit.is_pull_request && index > 0;
        let parent =
            if is_pull_request { Some(format!("c{}", commit.parent.index(index))) } else { tip.replace(name.clone()) };
        let mut upload = |flag, attempt, hits: &[u64]| {
            let files = [numbered("a.py", hits), file(&format!("{flag}.py"), &format!("steady=1 racy={}", hits[0]))];
            let job = Job::new(&name, files).parents(parent.as_deref().as_slice()).flag(flag).parallel();
            let job = if is_pull_request { job.pull(index as i64) } else { job };
            calls.push(Call::Upload(job.with(|job| job.facts.attempt = Some(attempt)).into()));
        };
        upload("unit", 1, &commit.hits[0]);
        // Without a re-run, this is a retry.
        upload("unit", 1 + u32::from(commit.is_rerun), &commit.hits[usize::from(commit.is_rerun)]);
        if !commit.skips_e2e {
            upload("e2e", 1, &commit.hits[2]);
        }
        calls.push(Call::Finish(name));
    }
    calls
}

async fn play(repo: &TestRepo, calls: Vec<Call>) {
    let mut early = Vec::new();
    for call in calls {
        match call {
            Call::Upload(job) => drop(repo.upload(*job).await),
            Call::Finish(run) => {
                let request = || repo.finish_request(None, json!({"run": run, "carryforward": "all"}));
                if !request().send().await.unwrap().status().is_success() {
                    early.push(request());
                }
            }
        }
    }
    for request in early {
        json_of(request).await;
    }
}

/// A build without its ids and times.
fn outcome(mut build: Value) -> Value {
    let job = |job: &Value| json!([job["flag"], job["lines"], job["carried_from"].is_null()]).to_string();
    let mut jobs: Vec<_> = build["jobs"].as_array().unwrap().iter().map(job).collect();
    jobs.sort();
    if let Some(base) = build.pointer_mut("/comparison/base/id") {
        base.take();
    }
    let kept = ["state", "verdict", "lines", "hits_per_line", "flags", "comparison", "checks", "warnings"];
    json!([jobs, kept.map(|key| build[key].take())])
}

#[tokio::test]
async fn the_order_of_uploads_and_finish_calls_makes_no_difference() {
    let app = TestApp::start().await;
    let mut seeded = TestRunner::deterministic();
    for history in 0..HISTORIES {
        let calls =
            calls(prop::collection::vec(any_commit(), COMMITS).new_tree(&mut seeded).unwrap().current().as_slice());
        let mut outcomes = Vec::new();
        for order in 0..=ORDERS {
            let shuffled = Just(calls.clone()).prop_shuffle().new_tree(&mut seeded).unwrap().current();
            let repo = app.repo(&format!("history{history}/order{order}")).await;
            repo.configure(json!({"max_drop": 0, "min_patch": 80, "max_lost": 0})).await;
            play(&repo, if order == 0 { calls.clone() } else { shuffled }).await;
            let mut builds = Vec::new();
            for index in 0..COMMITS {
                builds.push(outcome(repo.expect(&format!("c{index}"), json!({})).await));
            }
            outcomes.push(builds);
        }
        for (order, builds) in outcomes.iter().enumerate() {
            assert_eq!(builds, &outcomes[0], "history {history}, order {order}");
        }
    }
}
