//! Several servers on one database and one bucket.

use coverline_core::Label;
use coverline_core::wire::{CONTENT_ROUTE, JOB_ROUTE};
use coverline_forge::Visibility;
use coverline_forge::testing::{Setup, TestForge};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Job, Site, TestBucket, TestRepo, count, encode, eventually, json_of, numbered};

const SHARDS: usize = 24;

/// False if the server went away first, though it may have taken the job.
async fn try_upload(repo: &TestRepo, job: Job) -> bool {
    let (content, job) = encode(job);
    for request in [repo.post(CONTENT_ROUTE).body(content.encode()), repo.post(JOB_ROUTE).json(&job)] {
        let Ok(reply) = request.send().await else { return false };
        assert!(reply.status().is_success(), "{:?}", reply.text().await);
    }
    true
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn shards_go_to_two_servers_and_one_is_killed_midway() {
    let (bucket, forge) = (TestBucket::new().await, TestForge::start(Setup::GitHub).await);
    let table = forge.config(&"http://127.0.0.1/unused".parse().unwrap()).await;
    let api_url = table.api_url.map(|url| format!("api_url = '{url}'\n")).unwrap_or_default();
    let (url, token) = (table.url, table.token.unwrap());
    let forges = format!("[forges.work]\nkind = 'github'\nurl = '{url}'\ntoken = '{}'\n{api_url}", token.expose());
    let site = Site::configured(&(forges + &bucket.config())).await;
    let (doomed, survivor) = tokio::join!(site.serve(), site.serve());

    // Each shard runs one line, and none runs the last.
    let measured = |shard| numbered("a.py", &(0..=SHARDS).map(|line| u64::from(line == shard)).collect::<Vec<_>>());
    let git = forge.create_repo(Visibility::Public).await;
    let root = git.commit("main", &[("README", "shop\n")]).await;
    git.branch("topic", &root);
    let head = git.commit("topic", &[("a.py", measured(0).source())]).await;
    let pull = git.open_pull("topic", "main").await;
    let repo = survivor.repo_with(json!({"forge": "work", "path": git.path, "visibility": "public"})).await;
    repo.configure(json!({"min_total": 90})).await;
    let shard = |index| {
        Job::new("run", [measured(index)]).pull(pull.get()).parallel().with(|job| {
            job.commit.sha = Some(head.clone());
            job.facts.name = Label::parse(&format!("shard {index}"));
        })
    };

    let both = [doomed.adopt(&repo), repo.clone()];
    join_all((0..SHARDS / 3).map(|index| both[index % 2].upload(shard(index)))).await;
    let uploads = join_all((SHARDS / 3..SHARDS).map(async |index| {
        if !try_upload(&both[index % 2], shard(index)).await {
            repo.upload(shard(index)).await;
        }
    }));
    let killing = async {
        eventually(async || (survivor.count("jobs").await > SHARDS as i64 / 3).then_some(())).await;
        doomed.kill().await;
    };
    tokio::join!(uploads, killing);
    let finish = json!({"commit": shard(0).commit, "finish": {"run": "run"}});
    let receipt = json_of(repo.post("/api/v2/uploads/finish").json(&finish)).await;

    eventually(async || git.comments(pull).await.pop()).await;
    survivor.drain().await;
    let build = survivor.get(&format!("/api/v2/builds/{}", receipt["build_id"])).await;
    assert_eq!((&build["verdict"], &build["lines"]), (&json!("passed"), &count(SHARDS as u64, SHARDS as u64 + 1)));
    assert_eq!((build["jobs"].as_array().unwrap().len(), repo.builds("").await.len()), (SHARDS, 1));
    let file = repo.file(&build, "a.py").await;
    assert!(file["lines"].as_array().unwrap()[..SHARDS].iter().all(|line| line["hits"] == 1), "{file}");
    assert_eq!(file["source"], measured(0).source());

    let mut writes = forge.stand_in().take_exchanges();
    writes.retain(|call| call.method != "GET" && call.request["state"] != "pending");
    let verdicts: Vec<_> = writes.iter().filter_map(|call| call.request["state"].as_str()).collect();
    assert_eq!((verdicts, writes.len(), git.comments(pull).await.len()), (vec!["success"], 2, 1), "{writes:#?}");
    assert_eq!(survivor.count("blobs where object is null").await, 0);
    site.run("verify").await;
}

#[tokio::test]
async fn a_web_server_leaves_computing_to_a_worker() {
    let site = Site::configured("").await;
    let web = site.start(site.command("serve --role web")).await;
    let repo = web.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    assert_eq!(repo.builds("").await[0]["state"], "processing");

    let worker = site.start(site.command("serve --role worker")).await;
    repo.expect("a", json!({"lines": count(1, 2)})).await;
    for (route, status) in [("/healthz", 200), (format!("/api/v2/repos/{}", repo.id).as_str(), 404)] {
        assert_eq!(worker.admin(reqwest::Method::GET, route).send().await.unwrap().status(), status);
    }
}
