//! `serve --demo`: a small shop with some weeks of history, taken in as any other uploads are.
//!
//! Every step can be repeated, so a start that was cut short is completed by the next.

mod history;
mod mutants;
mod organisation;
mod project;

use std::time::Duration;

use anyhow::Context;
use coverline_core::attachments::AttachmentKind;
use coverline_core::tree::Tree;
use coverline_core::upload::{FinishFacts, JobFacts};
use coverline_core::{BuildId, GitBlobId, Label, Time};
use coverline_store::repos::{self, Repo, Visibility};
use coverline_store::{Durability, demo};
use serde_json::{Map, Value, json};

use self::history::Commit;
use self::project::Version;
use crate::accounts::{Sender, Viewer};
use crate::app::App;
use crate::app::error::{Error, Result};
use crate::builds::intake::parsing::Measured;
use crate::builds::intake::{self, Upload};
use crate::content::Unsaved;
use crate::manage::{self, RepoChanges};

const FORGE: &str = "demo";
const PATH: &str = "example/shop";
const SUITES: [&str; 2] = ["unit", "e2e"];
const GATES: [(&str, u32); 4] = [("max_survived", 0), ("max_untested", 0), ("max_lost", 0), ("min_total", 75)];
const FIRST_RUN: u32 = 101;
const PATIENCE: Duration = Duration::from_secs(120);

/// Returns the address of the repository's page.
pub async fn load(app: &App) -> anyhow::Result<String> {
    let repo = find_or_create(app, PATH).await?;
    let address = format!("{}/{}", app.public_url, repo.slug());
    if demo::is_backdated(app.store.pool(), repo.id).await? {
        return Ok(address);
    }
    let sender = Sender::trusted(repo.clone());
    let components = ["cart", "catalog", "checkout", "payments"];
    let components =
        Map::from_iter(components.map(|name| (name.to_owned(), json!({"paths": [format!("src/{name}/**")]}))));
    configure(app, &repo, [("components", components.into())]).await?;
    let (mut dates, mut has_gates) = (Vec::new(), false);
    for (run, commit) in (FIRST_RUN..).zip(history::commits()) {
        // The gates come late, as in a project that first raised its coverage and then held it.
        if commit.facts.pull_request.is_some() && !has_gates {
            configure(app, &repo, GATES.map(|(name, limit)| (name, json!(limit)))).await?;
            configure(app, &repo, [("teams", json!({"@example/payments": {"min_patch": 100}}))]).await?;
            has_gates = true;
        }
        dates.push((upload(app, &sender, &commit, run, "").await?, repo.created_at - commit.age));
    }
    settle(app, &repo).await?;
    organisation::load(app).await?;
    backdate(app, &repo, dates).await?;
    Ok(address)
}

async fn backdate(app: &App, repo: &Repo, dates: Vec<(BuildId, Time)>) -> anyhow::Result<()> {
    settle(app, repo).await?;
    let mut tx = app.store.lock(repo.id, Durability::Flushed).await?;
    for (build, date) in dates {
        demo::backdate(&mut tx, build, date).await?;
    }
    Ok(tx.commit().await?)
}

async fn find_or_create(app: &App, path: &str) -> Result<Repo> {
    match manage::add_repo(app, &Viewer::Administrator, FORGE, path, Visibility::Public, None).await {
        Err(Error::Conflict(_)) => {
            repos::by_name(app.store.pool(), FORGE, path).await?.ok_or(Error::NotFound("repository"))
        }
        created => Ok(created?.0),
    }
}

/// The builds so far are computed first, so that the settings reach only the newest of each branch.
async fn configure<const N: usize>(app: &App, repo: &Repo, settings: [(&str, Value); N]) -> anyhow::Result<()> {
    settle(app, repo).await?;
    let settings = Map::from_iter(settings.map(|(key, value)| (key.to_owned(), value)));
    manage::change_repo(app, repo.id, RepoChanges { settings, ..RepoChanges::default() }, "the demo").await?;
    Ok(())
}

/// Of the files whose path begins with `folder`.
async fn upload(app: &App, sender: &Sender, commit: &Commit, run: u32, folder: &str) -> Result<BuildId> {
    let run = Label::parse(&run.to_string());
    for suite in SUITES {
        let mut files = Version { changes: &commit.changes, suite }.files();
        files.retain(|file| file.path.starts_with(folder));
        let tree: Tree = files.iter().map(|file| (file.path.to_owned(), GitBlobId::of(file.text.as_bytes()))).collect();
        let mut unsaved = Unsaved::default();
        let tree = Some(unsaved.add_tree(&tree));
        app.content(sender.repo.id).save(unsaved).await?;
        let mut measured = Measured::default();
        if commit.facts.pull_request.is_some() && suite == "unit" {
            let report = mutants::of(&files).encode();
            measured.attachments.add(AttachmentKind::Mutants, report).map_err(anyhow::Error::from)?;
        }
        for mut file in files {
            file.coverage.text = Some(measured.add_text(&file.text));
            if file.coverage.has_lines() {
                measured.report.add(file.path.to_owned(), file.coverage);
            }
        }
        let (flag, service) = (Label::parse(suite), Label::parse("demo-ci"));
        let job = JobFacts { run: run.clone(), flag, service, parallel: true, ..JobFacts::default() };
        let attachments = measured.save_attachments(app, sender, &mut Vec::new()).await?;
        let report = measured.save(app, sender).await?;
        intake::accept(app, sender, Upload { commit: commit.facts.clone(), job, report, tree, attachments }).await?;
    }
    let call = FinishFacts { run, ..FinishFacts::default() };
    Ok(BuildId(intake::finish(app, sender, commit.facts.clone(), &call, None).await?.build_id))
}

async fn settle(app: &App, repo: &Repo) -> anyhow::Result<()> {
    let computing = async {
        while !demo::is_settled(app.store.pool(), repo.id).await? {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(PATIENCE, computing).await.context("its builds were not computed; is a worker running?")?
}
