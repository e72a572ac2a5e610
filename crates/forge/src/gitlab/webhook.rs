//! GitLab's webhooks, which carry the secret itself rather than a signature.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use coverline_core::{BranchName, PullNumber, Sha};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use crate::{Event, ForgeRepoId, PullChange, Repository, Secret, Visibility, Webhook, WebhookError};

const PUBLIC: u8 = 20;

#[derive(Deserialize)]
#[serde(tag = "object_kind", rename_all = "snake_case")]
enum Delivery {
    Push {
        project: Project,
        #[serde(rename = "ref")]
        pushed_ref: String,
        after: Sha,
    },
    MergeRequest {
        project: Project,
        object_attributes: MergeRequest,
        #[serde(default)]
        changes: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Project {
    id: ForgeRepoId,
    path_with_namespace: String,
    default_branch: Option<String>,
    visibility_level: u8,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: PullNumber,
    action: Option<String>,
    target_branch: BranchName,
    last_commit: Option<super::wire::Commit>,
    /// The head before a push.
    oldrev: Option<String>,
}

pub fn read(secret: Option<&Secret>, headers: &HeaderMap, body: &[u8]) -> Result<Option<Webhook>, WebhookError> {
    let secret = secret.ok_or(WebhookError::NotConfigured)?;
    let sent = headers.get("x-gitlab-token").map(|value| value.as_bytes()).unwrap_or_default();
    verify_slices_are_equal(secret.expose().as_bytes(), sent).map_err(|_| WebhookError::BadSignature)?;
    let (project, event) = match serde_json::from_slice(body)? {
        Delivery::Push { project, pushed_ref, after } => (project, Event::push(&pushed_ref, after)),
        Delivery::MergeRequest { project, object_attributes, changes } => {
            (project, pull_event(object_attributes, &changes))
        }
        Delivery::Other => return Ok(None),
    };
    let repository = Repository {
        id: project.id,
        path: project.path_with_namespace,
        default_branch: project.default_branch.as_deref().and_then(BranchName::parse),
        visibility: if project.visibility_level == PUBLIC { Visibility::Public } else { Visibility::Private },
    };
    Ok(event.map(|event| Webhook { repository, event }))
}

fn pull_event(request: MergeRequest, changes: &Value) -> Option<Event> {
    let change = match request.action?.as_str() {
        "open" | "reopen" => PullChange::Opened,
        "update" if changes.get("target_branch").is_some() => PullChange::Retargeted,
        "update" if request.oldrev.is_some() => PullChange::NewHead,
        "close" | "merge" => PullChange::Closed,
        _ => return None,
    };
    Some(Event::Pull { number: request.iid, change, head: request.last_commit?.id, target: request.target_branch })
}
