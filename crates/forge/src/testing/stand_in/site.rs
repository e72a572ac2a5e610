//! What people do on a stand-in, and the webhooks that follow.

use async_trait::async_trait;
use coverline_core::{PullNumber, Sha};
use url::Url;

use super::world::{Comment, Happening, Pull, Repo};
use super::{StandIn, github, gitlab, keys, sign_in};
use crate::testing::{Action, Git, Person, Setup, ShownStatus, Site};
use crate::{ForgeConfig, ForgeKind, ForgeRepoId, PullChange, Secret, Visibility};

#[async_trait]
impl Site for StandIn {
    async fn config(&self, redirect: &Url) -> ForgeConfig {
        let world = &mut self.lock().world;
        world.sign_in.redirect = Some(redirect.clone());
        let kind = if world.setup == Setup::GitLab { ForgeKind::GitLab } else { ForgeKind::GitHub };
        let config = ForgeConfig {
            oauth_client_id: Some(sign_in::CLIENT_ID.to_owned()),
            oauth_client_secret: Some(sign_in::CLIENT_SECRET.into()),
            oidc_issuer: Some(world.url.clone()),
            ..ForgeConfig::new(kind, world.url.clone(), self.token(Person::Bot))
        };
        if world.setup != Setup::GitHubApp {
            return config;
        }
        std::fs::write(&self.app_key, &*keys::PEM).unwrap();
        let app_private_key_file = Some(self.app_key.path().to_owned());
        ForgeConfig { token: None, app_id: Some(github::APP_ID), app_private_key_file, ..config }
    }

    fn token(&self, person: Person) -> Secret {
        sign_in::personal_token(person).into()
    }

    async fn authorize(&self, url: &Url, person: Person) -> Url {
        let world = &mut self.lock().world;
        world.sign_in.authorize(world.setup, url, person)
    }

    async fn create_repo(&self, visibility: Visibility, git: &Git) -> ForgeRepoId {
        let world = &mut self.lock().world;
        let id = ForgeRepoId(world.repos.last().map_or(500, |last| last.id.0 + 1));
        let owner = if world.setup == Setup::GitLab { "acme/tools" } else { "acme" };
        world.repos.push(Repo::new(id, format!("{owner}/demo-{id}"), visibility, git.clone()));
        id
    }

    async fn delete_repo(&self, repo: ForgeRepoId) {
        self.lock().world.repos.retain(|known| known.id != repo);
    }

    async fn path(&self, repo: ForgeRepoId) -> String {
        self.lock().world.repo(repo).path.clone()
    }

    async fn open_pull(&self, repo: ForgeRepoId, branch: &str, target: &str) -> PullNumber {
        let number = self.lock().world.repo(repo).pulls.len() as i64 + 1;
        let pull = Pull { number, branch: branch.to_owned(), target: target.to_owned(), open: true, source: repo };
        self.lock().world.repo(repo).pulls.push(pull.clone());
        self.announce(repo, Happening::Pull { pull, change: PullChange::Opened }).await;
        number.try_into().unwrap()
    }

    async fn act(&self, repo: ForgeRepoId, _git: &Git, action: Action<'_>) {
        let happenings = apply(self.lock().world.repo(repo), action);
        for happening in happenings {
            self.announce(repo, happening).await;
        }
    }

    async fn statuses(&self, repo: ForgeRepoId, sha: &Sha) -> Vec<ShownStatus> {
        let world = &mut self.lock().world;
        world.repo(repo).statuses.iter().filter(|((on, _), _)| on == sha).map(|(_, status)| status.clone()).collect()
    }

    async fn comments(&self, repo: ForgeRepoId, pull: PullNumber) -> Vec<String> {
        self.lock().world.repo(repo).comments_on(pull.get()).map(|(_, comment)| comment.body.clone()).collect()
    }
}

impl StandIn {
    async fn announce(&self, repo: ForgeRepoId, happening: Happening) {
        let addressed = {
            let world = &mut self.lock().world;
            let (setup, repo) = (world.setup, world.repo(repo));
            repo.webhook.clone().and_then(|url| match setup {
                Setup::GitLab => Some((url, gitlab::delivery(repo, &happening)?)),
                _ => Some((url, github::delivery(repo, &happening))),
            })
        };
        let Some((url, (headers, body))) = addressed else { return };
        let request = reqwest::Client::new().post(url).json(&body);
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        request.send().await.unwrap().error_for_status().unwrap();
    }
}

fn apply(repo: &mut Repo, action: Action<'_>) -> Vec<Happening> {
    let mut edit_pull = |number: PullNumber, change, edit: &dyn Fn(&mut Pull)| {
        let pull = &mut repo.pulls[number.get() as usize - 1];
        edit(pull);
        vec![Happening::Pull { pull: pull.clone(), change }]
    };
    match action {
        Action::Retarget(number, target) => {
            edit_pull(number, PullChange::Retargeted, &|pull| pull.target = target.to_owned())
        }
        Action::Close(number) => edit_pull(number, PullChange::Closed, &|pull| pull.open = false),
        Action::Push(branch) => {
            let moved = repo.pulls.iter().filter(|pull| pull.open && pull.branch == branch);
            let moved = moved.map(|pull| Happening::Pull { pull: pull.clone(), change: PullChange::NewHead });
            moved.chain([Happening::Push { branch: branch.to_owned() }]).collect()
        }
        Action::PushTag(_) => Vec::new(),
        Action::Rename(name) => {
            let path = format!("{}/{name}", repo.path.rsplit_once('/').unwrap().0);
            repo.old_path = Some(std::mem::replace(&mut repo.path, path));
            vec![Happening::Renamed]
        }
        Action::MakePrivate => {
            repo.visibility = Visibility::Private;
            Vec::new()
        }
        Action::RemoveCollaborator(_) | Action::Promote(_) => panic!("a stand-in's people have fixed rights"),
        Action::SetDefaultBranch(branch) => {
            repo.default_branch = branch.to_owned();
            vec![Happening::DefaultBranchChanged]
        }
        Action::Comment(pull, author, body) => {
            repo.add_comment(Comment { pull: pull.get(), author, body: body.to_owned() });
            Vec::new()
        }
        Action::DeleteComments(pull) => {
            repo.comments.iter_mut().for_each(|place| drop(place.take_if(|comment| comment.pull == pull.get())));
            Vec::new()
        }
        Action::AddWebhook(url) => {
            repo.webhook = Some(url.clone());
            Vec::new()
        }
    }
}
