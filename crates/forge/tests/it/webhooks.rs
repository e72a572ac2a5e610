//! Deliveries, as each forge sends them.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::HeaderMap;
use coverline_forge::testing::{Setup, TestRepo};
use coverline_forge::{Event, Forge, PullChange, Webhook, WebhookError};
use tokio::sync::mpsc;

use crate::scene::Scene;

coverline_forge::on_every_forge!(webhooks_follow_a_pull_request_and_its_repository);

pub struct Inbox(pub mpsc::UnboundedReceiver<(HeaderMap, Bytes)>);

impl Inbox {
    pub async fn of(repo: &TestRepo) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let keep = async move |headers: HeaderMap, body: Bytes| drop(sender.send((headers, body)));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(keep)).into_future());
        repo.send_webhooks_to(&url).await;
        Self(receiver)
    }

    /// Skips other deliveries, and checks that each is refused without its proof.
    async fn expect(&mut self, forge: &dyn Forge, event: Event) -> Webhook {
        loop {
            let delivery = tokio::time::timeout(Duration::from_secs(120), self.0.recv()).await;
            let (headers, body) = delivery.unwrap_or_else(|_| panic!("no {event:?}")).unwrap();
            let mut forged = headers.clone();
            forged.insert("x-hub-signature-256", format!("sha256={}", "0".repeat(64)).parse().unwrap());
            forged.insert("x-gitlab-token", "guess".parse().unwrap());
            for unproven in [forged, HeaderMap::new()] {
                assert!(matches!(forge.read_webhook(&unproven, &body), Err(WebhookError::BadSignature)));
            }
            if let Some(webhook) = forge.read_webhook(&headers, &body).unwrap().filter(|got| got.event == event) {
                return webhook;
            }
        }
    }
}

async fn webhooks_follow_a_pull_request_and_its_repository(setup: Setup) {
    let mut scene = Scene::new(setup).await;
    scene.repo.branch("next", &scene.root);
    scene.repo.commit("next", &[]).await;
    let mut inbox = Inbox::of(&scene.repo).await;
    let (number, first) = scene.open_pull().await;
    let (forge, repo) = (&*scene.forge, &mut scene.repo);
    let pull = |change, head, target: &str| Event::Pull { number, change, head, target: target.parse().unwrap() };
    inbox.expect(forge, pull(PullChange::Opened, first, "main")).await;
    let head = repo.commit("feature/x", &[("a.py", "three()\n")]).await;
    inbox.expect(forge, pull(PullChange::NewHead, head.clone(), "main")).await;
    repo.retarget(number, "next").await;
    inbox.expect(forge, pull(PullChange::Retargeted, head.clone(), "next")).await;
    repo.close(number).await;
    inbox.expect(forge, pull(PullChange::Closed, head, "next")).await;

    repo.set_default_branch("next").await;
    repo.rename().await;
    if matches!(setup, Setup::GitHub | Setup::GitHubApp) {
        inbox.expect(forge, Event::RepositoryChanged).await;
    }
    let head = Some(repo.commit("next", &[]).await);
    let now = inbox.expect(forge, Event::Push { branch: "next".parse().unwrap(), head }).await.repository;
    assert_eq!((now.to_ref(), now.default_branch.unwrap().as_str()), (repo.to_ref(), "next"));
}
