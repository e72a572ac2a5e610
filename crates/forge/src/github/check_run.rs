//! Check runs. GitHub appends annotations and never removes one, so a retry has to know how far it got.

use aws_lc_rs::digest::{SHA256, digest};
use coverline_core::Sha;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::hub::RepoApi;
use crate::report::cut;
use crate::{Annotation, CheckRun};

const ANNOTATIONS_PER_CALL: usize = 50;
/// GitHub's limits are 64 KB, and a character takes up to four bytes.
const MAX_TEXT_CHARS: usize = 16_000;

#[derive(Deserialize)]
struct Runs {
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    external_id: Option<String>,
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    annotations_count: usize,
}

/// Completes the newest run of this name if it has the same content, and otherwise makes one that supersedes it.
pub async fn publish(repo: &RepoApi<'_>, app_id: u64, head: &Sha, run: &CheckRun) -> Result<()> {
    let content = hex::encode(digest(&SHA256, json!(run).to_string().as_bytes()));
    let filter = [("check_name", run.name.as_str()), ("app_id", &app_id.to_string()), ("filter", "latest")];
    let known: Runs = repo.at(&format!("commits/{head}/check-runs")).query(&filter).json().await?;
    let newest = known.check_runs.into_iter().max_by_key(|known| known.id);
    let begun = match newest.filter(|known| known.external_id.as_ref() == Some(&content)) {
        Some(begun) => begun,
        None => create(repo, head, run, &content).await?,
    };
    let unsent = run.annotations.get(begun.output.annotations_count..).unwrap_or_default();
    for batch in unsent.chunks(ANNOTATIONS_PER_CALL) {
        repo.at(&format!("check-runs/{}", begun.id)).patch(json!({ "output": output(run, batch) })).done().await?;
    }
    Ok(())
}

async fn create(repo: &RepoApi<'_>, head: &Sha, run: &CheckRun, external_id: &str) -> Result<Run> {
    let body = json!({
        "name": run.name,
        "head_sha": head,
        "external_id": external_id,
        "details_url": run.url,
        "status": "completed",
        "conclusion": run.conclusion,
        "output": output(run, run.annotations.chunks(ANNOTATIONS_PER_CALL).next().unwrap_or_default()),
    });
    repo.at("check-runs").post(body).json().await
}

fn output(run: &CheckRun, batch: &[Annotation]) -> Value {
    let annotations = batch.iter().map(|note| {
        json!({
            "path": note.path,
            "start_line": note.first_line,
            "end_line": note.last_line,
            "annotation_level": "warning",
            "message": cut(&note.message, MAX_TEXT_CHARS),
        })
    });
    json!({
        "title": cut(&run.title, 255),
        "summary": cut(&run.summary, MAX_TEXT_CHARS),
        "annotations": annotations.collect::<Vec<_>>(),
    })
}
