//! What is measured. Each scenario checks that the figures it timed are right.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::project::{Checkout, File};
use crate::server::{CommitPlace, Repo, Server};

const JOBS: usize = 8;
const SHARDS: usize = 300;
const CLIENTS: usize = 8;
const JOBS_PER_CLIENT: usize = 500;
const BACKFILL: u64 = 500;
const HISTORY: u64 = 50_000;
const SAMPLES: usize = 101;

pub fn show(what: &str, figure: f64, unit: &str) {
    println!("  {what:<58}{figure:>10.2} {unit}");
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let started = Instant::now();
    Ok((work()?, started.elapsed()))
}

fn show_median(what: &str, mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let mut times = (0..SAMPLES).map(|_| Ok(timed(&mut work)?.1)).collect::<Result<Vec<_>>>()?;
    times.sort();
    show(what, milliseconds(times[SAMPLES / 2]), "ms");
    Ok(())
}

pub fn show_memory(server: &Server) {
    if let Some(peak) = server.peak_mebibytes() {
        show("server's peak memory", peak, "MiB");
    }
}

fn show_pages(server: &Server, repo: &str, build: u64) -> Result<()> {
    let source = File { number: 0, commit: 0 }.path();
    for (what, route) in [
        ("/healthz", "/healthz".to_owned()),
        ("badge", format!("/repos/bench/{repo}/badge.svg")),
        ("repository page", format!("/bench/{repo}")),
        ("build page", format!("/builds/{build}")),
        ("source page", format!("/builds/{build}/source?filename={source}")),
    ] {
        show_median(what, || server.get(&route))?;
    }
    Ok(())
}

/// Uploads the reports one after another, and returns the finished build.
fn upload(repo: &Repo, checkout: &Checkout, reports: &[PathBuf], flag: impl Fn(usize) -> String) -> Result<Value> {
    for (job, report) in reports.iter().enumerate() {
        repo.run(checkout.path(), &["upload", &report.to_string_lossy(), "--parallel", "--flag", &flag(job)])?;
    }
    Ok(serde_json::from_slice(&repo.run(checkout.path(), &["finish", "--wait", "--json"])?)?)
}

pub fn check_lines(build: &Value, files: impl Iterator<Item = File>) -> Result<usize> {
    let lines = files.map(File::lines).sum();
    ensure!(build["lines"]["total"] == lines, "expected {lines} lines, found {}", build["lines"]);
    Ok(lines)
}

pub fn small_job(repo: &Repo, commit: u64, place: CommitPlace) -> String {
    let files: Vec<_> = (0..3).map(|number| File { number, commit: 0 }.for_coveralls(commit as usize)).collect();
    repo.coveralls_job(commit, place, &files)
}

/// A first commit, with a small repository at work beside it; then a second one, from its first upload to its verdict.
pub fn second_commit(files: usize) -> Result<()> {
    let (server, checkout) = (Server::start()?, Checkout::new(files)?);
    let (repo, small) = (server.repo("big")?, server.repo("small")?);
    let flag = |job| format!("suite{job}");
    checkout.commit(0)?;
    let reports = checkout.reports(0, JOBS)?;
    thread::scope(|scope| {
        let first = scope.spawn(|| timed(|| upload(&repo, &checkout, &reports, flag)));
        let mut slowest = Duration::ZERO;
        for commit in (0..).take_while(|_| !first.is_finished()) {
            let page = |build| server.wait_for(build).and_then(|_| server.get(&format!("/builds/{build}")));
            slowest = slowest.max(timed(|| page(small.post(small_job(&small, commit, CommitPlace::Child))?))?.1);
            thread::sleep(Duration::from_millis(100));
        }
        show(
            "first commit with all its source, to the verdict",
            first.join().map_err(|_| anyhow!("a panic"))??.1.as_secs_f64(),
            "s",
        );
        show("meanwhile, a small upload, verdict and page at worst", milliseconds(slowest), "ms");
        anyhow::Ok(())
    })?;

    checkout.commit(1)?;
    let reports = checkout.reports(1, JOBS)?;
    show(
        "reports",
        reports.iter().map(|path| path.metadata().map_or(0, |file| file.len())).sum::<u64>() as f64 / 1e6,
        "MB",
    );
    let before = server.stored_bytes()?;
    let (build, time) = timed(|| upload(&repo, &checkout, &reports, flag))?;
    let lines = check_lines(&build, checkout.files(1))?;
    ensure!(build["comparison"]["patch"]["total"] == lines - checkout.files(0).map(File::lines).sum::<usize>());
    show("second commit, first upload to verdict", time.as_secs_f64(), "s");
    show("second commit on disk", server.stored_bytes()?.saturating_sub(before) as f64 / lines as f64, "bytes a line");
    let mut merge = vec!["merge", "--format", "lcov", "--output", "merged.info"];
    merge.extend(reports.iter().filter_map(|report| report.to_str()));
    show("`coverline merge`", timed(|| repo.run(checkout.path(), &merge))?.1.as_secs_f64(), "s");
    show_pages(&server, "big", build["id"].as_u64().context("the build has no id")?)?;
    show_memory(&server);
    Ok(())
}

/// The same files as a few jobs and as many. Plain jobs, unlike parallel ones, each ask for a verdict.
pub fn shards() -> Result<()> {
    let server = Server::start()?;
    let files: Vec<_> = (0..6000).map(|number| File { number, commit: 0 }).collect();
    for (jobs, parallel) in [(JOBS, true), (SHARDS, true), (SHARDS, false)] {
        let repo = server.repo(&format!("{jobs}-{parallel}"))?;
        let body = |shard: &[File]| {
            let job = repo.coveralls_job(
                0,
                CommitPlace::Child,
                &shard.iter().map(|file| file.for_coveralls(0)).collect::<Vec<_>>(),
            );
            job.replacen('{', &format!(r#"{{"parallel": {parallel}, "#), 1)
        };
        let bodies: Vec<_> = files.chunks(files.len() / jobs).map(body).collect();
        let (build, time) = timed(|| {
            let builds = bodies.into_iter().map(|body| repo.post(body)).collect::<Result<Vec<_>>>()?;
            repo.finish(0)?;
            server.wait_for(builds[0])
        })?;
        check_lines(&build, files.iter().copied())?;
        show(
            &format!("{jobs} {} jobs, to the verdict", if parallel { "parallel" } else { "plain" }),
            time.as_secs_f64(),
            "s",
        );
    }
    Ok(())
}

pub fn large_coveralls_job() -> Result<()> {
    let server = Server::start()?;
    let repo = server.repo("big")?;
    let files = (0..30_000).map(|number| File { number, commit: 0 });
    let body =
        repo.coveralls_job(0, CommitPlace::Child, &files.clone().map(|file| file.for_coveralls(0)).collect::<Vec<_>>());
    show("one job with its source", body.len() as f64 / 1e6, "MB");
    let (build, time) = timed(|| server.wait_for(repo.post(body)?))?;
    check_lines(&build, files)?;
    show("to the verdict", time.as_secs_f64(), "s");
    show_memory(&server);
    Ok(())
}

/// The costs with a short history and with a long one.
pub fn history() -> Result<()> {
    let server = Server::start()?;
    let repo = server.repo("busy")?;
    let mut commits = 0;
    for length in [50, HISTORY] {
        let mut last = 0;
        for commit in commits..length {
            last = repo.post(small_job(&repo, commit, CommitPlace::Child))?;
            server.wait_for(last)?;
        }
        println!("  with {length} builds");
        show_pages(&server, "busy", last)?;
        commits = length;
        for (place, reason) in [
            (CommitPlace::Child, "parent"),
            (CommitPlace::Unknown, "branch"),
            (CommitPlace::NewBranch, "branch"),
            (CommitPlace::PullRequest, "branch"),
        ] {
            show_median(&format!("a small upload to the verdict, commit: {place:?}"), || {
                let build = server.wait_for(repo.post(small_job(&repo, commits, place))?)?;
                commits += 1;
                ensure!(build["comparison"]["base"]["reason"] == reason);
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// A branch's history, sent newest first.
pub fn backfill() -> Result<()> {
    let server = Server::start()?;
    let repo = server.repo("old")?;
    let jobs: Vec<_> = (0..BACKFILL).rev().map(|commit| small_job(&repo, commit, CommitPlace::Child)).collect();
    let (builds, time) = timed(|| {
        let builds = jobs.into_iter().map(|job| repo.post(job)).collect::<Result<Vec<_>>>()?;
        server.wait_for_empty_queue().map(|()| builds)
    })?;
    for pair in builds.windows(2) {
        ensure!(server.wait_for(pair[0])?["comparison"]["base"]["id"] == pair[1]);
    }
    show(&format!("{BACKFILL} commits, to the last verdict"), time.as_secs_f64(), "s");
    show("computations for each build", server.metric("coverline_compute_seconds_count")? / BACKFILL as f64, "");
    Ok(())
}

/// Small Coveralls jobs as fast as they are taken, each a new commit of `main`.
pub fn small_jobs() -> Result<()> {
    let server = Server::start()?;
    show("one job with its source", small_job(&server.repo("sample")?, 0, CommitPlace::Child).len() as f64 / 1e3, "KB");
    for (count, place) in [
        (CLIENTS, CommitPlace::Child),
        (CLIENTS, CommitPlace::Unknown),
        (1, CommitPlace::Child),
        (1, CommitPlace::Unknown),
    ] {
        let repos =
            (0..count).map(|number| server.repo(&format!("{count}-{place:?}-{number}"))).collect::<Result<Vec<_>>>()?;
        // Made beforehand, because the clients share the server's cores.
        let commits = (CLIENTS * JOBS_PER_CLIENT / count) as u64;
        let jobs = |repo| (0..commits).map(|commit| small_job(repo, commit, place)).collect::<Vec<_>>();
        let queues: Vec<_> = repos.iter().map(|repo| (repo, jobs(repo), AtomicUsize::new(0))).collect();
        let post = |client: usize| {
            let (repo, jobs, next) = &queues[client % count];
            let builds = (0..JOBS_PER_CLIENT).map(|_| repo.post(jobs[next.fetch_add(1, Ordering::Relaxed)].clone()));
            builds.collect::<Result<Vec<_>>>()
        };
        let (builds, accepting) = timed(|| {
            thread::scope(|scope| {
                let clients: Vec<_> = (0..CLIENTS).map(|client| scope.spawn(move || post(client))).collect();
                clients
                    .into_iter()
                    .map(|client| client.join().map_err(|_| anyhow!("a panic"))?)
                    .collect::<Result<Vec<_>>>()
            })
        })?;
        // A build waits for its base, so the last ones are complete only once all are.
        let mut lasts = builds.iter().filter_map(|builds| builds.last());
        let ((), judging) = timed(|| lasts.try_for_each(|&build| server.wait_for(build).map(drop)))?;
        let rate = |time: Duration| (CLIENTS * JOBS_PER_CLIENT) as f64 / time.as_secs_f64();
        println!("  {CLIENTS} clients, repositories: {count}, commits: {place:?}");
        show("accepted", rate(accepting), "a second");
        show("accepted and judged", rate(accepting + judging), "a second");
    }
    Ok(())
}
