//! A small repository's time from upload to verdict, idle and beside each load that another client could bring.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::project::{File, roll};
use crate::scenarios::{milliseconds, show, show_memory, small_job, timed};
use crate::server::{CommitPlace, Repo, Server};

/// A load is repeated until it has lasted this long.
const LEAST_TIME: Duration = Duration::from_secs(4);
const BETWEEN_UPLOADS: Duration = Duration::from_millis(20);
/// An unoptimised build only tries the scenario out, on a tenth of the input.
const SHRINK: u64 = if cfg!(debug_assertions) { 10 } else { 1 };

/// The small repository.
struct Probe<'a> {
    server: &'a Server,
    repo: Repo<'a>,
    commits: u64,
    idle: Option<Duration>,
}

impl Probe<'_> {
    fn upload_to_verdict(&mut self) -> Result<Duration> {
        let job = small_job(&self.repo, self.commits, CommitPlace::Child);
        let (build, time) = timed(|| self.server.wait_for(self.repo.post(job)?))?;
        ensure!(build["verdict"] == "passed" && build["files"] == 3, "the small build is wrong: {build}");
        self.commits += 1;
        Ok(time)
    }

    /// The first load is the idle one, which the others are compared with. `load` gets the number of its round.
    fn beside(&mut self, what: &str, load: impl Fn(u64) -> Result<()> + Sync) -> Result<()> {
        self.server.wait_for_empty_queue()?;
        let (started, mut times) = (Instant::now(), Vec::new());
        thread::scope(|scope| {
            let loading = scope.spawn(|| (0..).take_while(|_| started.elapsed() < LEAST_TIME).try_for_each(&load));
            while times.is_empty() || !loading.is_finished() {
                thread::sleep(BETWEEN_UPLOADS);
                times.push(self.upload_to_verdict()?);
            }
            loading.join().map_err(|_| anyhow!("a panic"))?
        })
        .with_context(|| what.to_owned())?;
        times.sort();
        let [median, slow, worst] = [50, 95, 100].map(|percentile| times[(times.len() - 1) * percentile / 100]);
        let ratio = median.div_duration_f64(*self.idle.get_or_insert(median));
        let [median, slow, worst] = [median, slow, worst].map(milliseconds);
        println!("  {what:<52}{:>8}{median:>10.1}{slow:>10.1}{worst:>10.1}{ratio:>9.1}", times.len());
        Ok(())
    }
}

pub fn small_beside_each_load() -> Result<()> {
    let server = Server::start()?;
    let mut probe = Probe { server: &server, repo: server.repo("small")?, commits: 0, idle: None };
    println!("  {:<52}{:>8}{:>10}{:>10}{:>10}{:>9}", "beside", "uploads", "median ms", "95% ms", "worst ms", "x idle");
    probe.beside("nothing", |_| stall(&server, 0, ""))?;
    stalled_clients(&server, &mut probe)?;
    costly_pages(&server, &mut probe)?;
    shuffled_files(&server, &mut probe)?;
    deletions(&server, &mut probe)?;
    show_memory(&server);
    settings_changes(&server, &mut probe)
}

fn at_once(clients: u64, work: impl Fn(u64) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let running: Vec<_> = (0..clients).map(|client| scope.spawn(move || work(client))).collect();
        running.into_iter().try_for_each(|client| client.join().map_err(|_| anyhow!("a panic"))?)
    })
}

/// For a request that the server may answer with a 4xx.
fn allow_refusal<T>(outcome: Result<T>) -> Result<()> {
    let Err(error) = outcome else { return Ok(()) };
    let status = error.downcast_ref::<reqwest::Error>().and_then(reqwest::Error::status);
    if status.is_some_and(|status| status.is_client_error()) { Ok(()) } else { Err(error) }
}

fn stall(server: &Server, clients: usize, request: &str) -> Result<()> {
    let _connections = (0..clients).map(|_| server.stall(request.as_bytes())).collect::<Result<Vec<_>>>()?;
    thread::sleep(LEAST_TIME);
    Ok(())
}

fn covered_file(path: &str, lines: u64, line: impl Fn(u64) -> String) -> Value {
    let source: String = (0..lines).map(|at| line(at) + "\n").collect();
    json!({"name": path, "source": source, "coverage": vec![1; lines as usize]})
}

fn python_file(name: &str, lines: u64) -> Value {
    covered_file(&format!("{name}.py"), lines, |at| {
        format!("value_{at} = call('{name}', [x * {at} for x in range(9)])")
    })
}

fn complete_build(server: &Server, repo: &Repo, commit: u64, files: &[Value]) -> Result<u64> {
    let build = repo.post(repo.coveralls_job(commit, CommitPlace::Child, files))?;
    server.wait_for(build).map(|_| build)
}

fn stalled_clients(server: &Server, probe: &mut Probe) -> Result<()> {
    let files = (0..5000 / SHRINK as usize).map(|number| File { number, commit: 0 }.for_coveralls(0));
    let files: Vec<_> = files.chain([python_file("long", 20_000 / SHRINK)]).collect();
    let build = complete_build(server, &server.repo("large")?, 0, &files)?;
    let get = |route: String| format!("GET {route} HTTP/1.1\r\nHost: bench\r\n\r\n");
    let export = get(format!("/api/v2/builds/{build}/export?format=cobertura"));
    probe.beside("20 stalled readers of an export", |_| stall(server, 20, &export))?;
    let source = get(format!("/builds/{build}/source?filename=long.py"));
    probe.beside("100 stalled readers of a large source page", |_| stall(server, 100, &source))?;
    let head = "POST /api/v1/jobs HTTP/1.1\r\nHost: bench\r\nContent-Length: 8388608\r\n\r\n{\"source_files\":[";
    let unfinished = head.to_owned() + &" ".repeat(4 << 20);
    probe.beside("32 unfinished bodies with no token", |_| stall(server, 32, &unfinished))
}

fn costly_pages(server: &Server, probe: &mut Probe) -> Result<()> {
    let repo = server.repo("patterns")?;
    repo.configure(&json!({"ignore": (0..1000).map(|number| format!("*.gen{number}.py")).collect::<Vec<_>>()}))?;
    let page = format!("/builds/{}", complete_build(server, &repo, 0, &[python_file("a", 10)])?);
    probe.beside("4 readers of a build with 1,000 patterns", |_| at_once(4, |_| server.get(&page)))?;

    const COLD_FILES: u64 = 100;
    let files: Vec<_> = (0..COLD_FILES).map(|number| python_file(&format!("cold{number}"), 4000 / SHRINK)).collect();
    let build = complete_build(server, &server.repo("cold")?, 0, &files)?;
    probe.beside("8 readers at once of each cold source page", |round| {
        at_once(8, |_| server.get(&format!("/builds/{build}/source?filename=cold{}.py", round % COLD_FILES)))
    })?;

    let repo = server.repo("sparse")?;
    let build = repo.post_report(&format!("SF:far.c\nDA:{},1\nend_of_record\n", 10_000_000 / SHRINK))?;
    server.wait_for(build)?;
    let route = format!("/builds/{build}/source.json?filename=far.c");
    probe
        .beside("4 readers of source.json with a very high line", |_| at_once(4, |_| allow_refusal(server.get(&route))))
}

/// Few distinct lines in a new order are the worst case of a diff.
fn shuffled_files(server: &Server, probe: &mut Probe) -> Result<()> {
    let repo = server.repo("shuffled")?;
    let version =
        |commit: u64| [covered_file("a.txt", 100_000 / SHRINK, |at| format!("line {}", roll((commit, at)) % 50))];
    complete_build(server, &repo, 0, &version(0))?;
    probe.beside("4 diffs at once of a long shuffled file", |round| {
        at_once(4, |client| {
            let commit = 1 + round * 4 + client;
            server
                .wait_for(repo.post(repo.coveralls_job(commit, CommitPlace::PullRequest, &version(commit)))?)
                .map(drop)
        })
    })
}

fn deletions(server: &Server, probe: &mut Probe) -> Result<()> {
    probe.beside("8 uploaders whose repository is deleted", |round| {
        let repo = server.repo(&format!("doomed{round}"))?;
        at_once(8, |client| {
            for commit in client * 4..client * 4 + 4 {
                allow_refusal(repo.post(small_job(&repo, commit, CommitPlace::Unknown)))?;
                if commit == 1 {
                    repo.delete()?;
                }
            }
            Ok(())
        })
    })
}

fn settings_changes(server: &Server, probe: &mut Probe) -> Result<()> {
    const CLIENTS: u64 = 4;
    let (repo, heads) = (server.repo("many")?, 5000 / SHRINK);
    server.wait_for(repo.post(small_job(&repo, 0, CommitPlace::Child))?)?;
    probe.beside(&format!("uploads of {heads} branches and pull requests"), |round| {
        at_once(CLIENTS, |client| {
            let place = if client % 2 == 0 { CommitPlace::NewBranch } else { CommitPlace::PullRequest };
            let mut commits = (1..=heads).filter(|commit| round == 0 && commit % CLIENTS == client);
            commits.try_for_each(|commit| repo.post(small_job(&repo, commit, place)).map(drop))
        })?;
        server.wait_for_empty_queue()
    })?;
    let last = repo.post(small_job(&repo, heads + 1, CommitPlace::PullRequest))?;
    for (what, settings, verdict) in
        [("`comment`", json!({"comment": false}), "passed"), ("a gate", json!({"min_total": 100}), "failed")]
    {
        let change = |_| {
            let (_, saving) = timed(|| repo.configure(&settings))?;
            let (_, applying) = timed(|| server.wait_for_empty_queue())?;
            thread::sleep(LEAST_TIME.saturating_sub(applying));
            show(&format!("saving {what}"), milliseconds(saving), "ms");
            show("until every head has it", applying.as_secs_f64(), "s");
            Ok(())
        };
        probe.beside(&format!("a change of {what} for those heads"), change)?;
        ensure!(server.wait_for(last)?["verdict"] == verdict);
    }
    Ok(())
}
