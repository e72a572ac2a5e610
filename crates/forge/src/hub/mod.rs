//! The part of GitHub's API that Gitea has too.

pub mod webhook;
pub mod wire;

use coverline_core::PullNumber;
use serde_json::json;
use url::Url;

use crate::error::{OrAbsent, Result};
use crate::http::{self, Api, Call};
use crate::{
    ChangedPath, CommentId, ForgeError, Permission, PostingAccess, PullRequest, RepoRef, Repository, Secret, User,
};

const MAX_COMMENT_PAGES: u32 = 30;
const MAX_REPOSITORY_PAGES: u32 = 20;
/// No page waits for all of these, so they can be more.
const MAX_READABLE_PAGES: u32 = 60;

/// A page under the repository's own.
pub fn page(site: &Url, repo: &RepoRef, tail: &[&str]) -> Url {
    http::below(site, repo.path.split('/').chain(tail.iter().copied()))
}

/// Calls about one repository, with one token.
pub struct RepoApi<'a> {
    api: &'a Api,
    repo: &'a RepoRef,
    token: Secret,
}

impl<'a> RepoApi<'a> {
    pub fn new(api: &'a Api, repo: &'a RepoRef, token: Secret) -> Result<Self> {
        if repo.path.split('/').count() != 2 || !http::descends(&repo.path) {
            return Err(ForgeError::NotFound(format!("{:?} is not of the form owner/name", repo.path)));
        }
        Ok(Self { api, repo, token })
    }

    /// Slashes in `tail` separate segments.
    pub fn at(&self, tail: &str) -> Call<'a> {
        self.api.at(["repos"].into_iter().chain(self.repo.path.split('/')).chain(tail.split('/'))).token(&self.token)
    }

    pub async fn details(&self) -> Result<wire::Repo> {
        let found: wire::Repo = self.at("").json().await?;
        if self.repo.id.is_some_and(|id| id != found.id) {
            return Err(ForgeError::NotFound(format!("{} is now another repository", self.repo.path)));
        }
        Ok(found)
    }

    /// `None` if the token cannot see the repository at all.
    pub async fn permission(&self) -> Result<Option<Permission>> {
        Ok(self.details().await.or_absent()?.map(|repo| repo.permission()))
    }

    pub async fn posting_access(&self, account: &User) -> Result<PostingAccess> {
        let found = self.details().await.or_absent()?;
        Ok(PostingAccess::of(account, found.is_some_and(|repo| repo.is_writable())))
    }

    pub async fn pull_request(&self, number: PullNumber) -> Result<PullRequest> {
        let pull: wire::Pull = self.at(&format!("pulls/{number}")).json().await?;
        pull.read().ok_or_else(|| ForgeError::NotFound(format!("pull request {number} has no head")))
    }

    pub async fn pull_paths(
        &self,
        number: PullNumber,
        page_size: (&str, &str),
        max_pages: u32,
    ) -> Result<Option<Vec<ChangedPath>>> {
        let files = self.at(&format!("pulls/{number}/files")).query(&[page_size]).list(max_pages).await?;
        Ok(files.complete.then(|| files.items.into_iter().map(wire::File::into_path).collect()))
    }

    pub async fn find_comment(
        &self,
        pull: PullNumber,
        marker: &str,
        is_ours: impl Fn(&wire::Comment) -> bool,
    ) -> Result<Option<CommentId>> {
        let wanted = |comment: &wire::Comment| comment.body.starts_with(marker) && is_ours(comment);
        let call = self.at(&format!("issues/{pull}/comments")).query(&[("per_page", "100")]);
        Ok(call.list_until(MAX_COMMENT_PAGES, wanted).await?.items.into_iter().find(wanted).map(|comment| comment.id))
    }

    pub async fn create_comment(&self, pull: PullNumber, body: &str) -> Result<CommentId> {
        let call = self.at(&format!("issues/{pull}/comments")).post(json!({ "body": body }));
        Ok(call.json::<wire::Comment>().await?.id)
    }

    pub async fn edit_comment(&self, id: CommentId, body: &str) -> Result<()> {
        self.at(&format!("issues/comments/{}", id.0)).patch(json!({ "body": body })).done().await
    }
}

pub async fn user(api: &Api, token: &Secret) -> Result<User> {
    let user: wire::Account = api.at(["user"]).token(token).json().await?;
    Ok(User { id: user.id, login: user.login })
}

pub async fn readable(api: &Api, token: &Secret, page_size: (&str, &str)) -> Result<Vec<Repository>> {
    let call = api.at(["user", "repos"]).token(token).query(&[page_size]);
    let repos = call.list::<wire::Repo>(MAX_READABLE_PAGES).await?.items.into_iter();
    Ok(repos.filter(|repo| repo.permission() != Permission::None).map(Repository::from).collect())
}

pub async fn administered(api: &Api, token: &Secret, page_size: (&str, &str)) -> Result<Vec<Repository>> {
    let call = api.at(["user", "repos"]).token(token).query(&[page_size]);
    let repos = call.list::<wire::Repo>(MAX_REPOSITORY_PAGES).await?.items.into_iter();
    Ok(repos.filter(|repo| repo.permission() == Permission::Admin).map(Repository::from).collect())
}
