//! The calls of a lookup. None is made for what the uploads have already said.

use coverline_core::blob::Address;
use coverline_core::codeowners::{self, CodeOwnersFile, Dialect};
use coverline_core::upload::{Ancestor, BranchTip, PullFacts};
use coverline_core::wire::SETTINGS_FILE;
use coverline_core::{BuildId, Label, RepoId, Sha, Time};
use coverline_forge::{FileText, ForgeKind, OrAbsent, PullRequest, TestRun};
use coverline_store::builds::Trust;
use coverline_store::builds::results::{self, Inputs};
use coverline_store::forges::lookups::PossibleMerge;
use coverline_store::forges::repos;
use coverline_store::{Durability, ancestry, branches};
use futures_util::future::try_join_all;

use crate::app::App;
use crate::forges::{Attempt, Remote};

const MAX_SETTINGS_BYTES: usize = 100_000;

#[derive(Default)]
pub struct Answer {
    pub ancestry: Vec<Ancestor>,
    pub parents: Option<Vec<Sha>>,
    pub author: Option<String>,
    pub committed_at: Option<Time>,
    pub settings_file: Option<String>,
    /// The blobs of the commit's `CODEOWNERS` files.
    pub codeowners: Option<Vec<Address>>,
    pub pull: Option<(PullRequest, PullFacts)>,
    /// The forge does not show the commit or its pull request, or not with this head, which may be because it lags.
    pub is_behind: bool,
    /// The commit is the head of no pull request so far.
    pub awaits_pull: bool,
    pub possible_merge: Option<PossibleMerge>,
    /// For a merge queue's build, where the branch that the queue feeds is now.
    pub queue_target: Option<BranchTip>,
}

struct Asking {
    remote: Remote,
    inputs: Inputs,
    answer: Answer,
}

/// `None` if the build is gone.
pub async fn ask(app: &App, repo: RepoId, build: BuildId) -> Attempt<Option<Answer>> {
    let read = async || -> Attempt<Option<Inputs>> {
        let mut tx = app.store.lock(repo, Durability::Relaxed).await?;
        let inputs = results::inputs(&mut tx, build).await?;
        tx.commit().await?;
        Ok(inputs)
    };
    let Some(mut inputs) = read().await? else { return Ok(None) };
    // For every build, because this one may be the first with code that is no longer public.
    if !repos::is_described_since(app.store.pool(), repo, inputs.stored.build.created_at).await? {
        Remote::required(app, &inputs.stored.repo)?.refresh(&inputs.stored.repo).await?;
        let Some(refreshed) = read().await? else { return Ok(None) };
        inputs = refreshed;
    }
    let mut asking = Asking { remote: Remote::required(app, &inputs.stored.repo)?, inputs, answer: Answer::default() };
    if let Some(tested) = asking.inputs.stored.build.sha.clone() {
        asking.commit(&tested).await?;
    }
    asking.queue_target().await?;
    let pull = asking.find_pull().await?;
    // A forge says "not found" also of all that the account may not see, and that is no answer.
    if asking.answer.is_behind {
        asking.remote.forge.repository(&asking.remote.repo).await?;
    }
    if let Some(pull) = pull {
        let facts = asking.pull_facts(&pull).await?;
        asking.answer.is_behind |= facts.head.as_ref() != Some(&pull.head);
        asking.answer.pull = Some((pull, facts));
    }
    Ok(Some(asking.answer))
}

/// Some CI systems give only the first digits of a commit.
fn names(tested: &Sha, whole: &Sha) -> bool {
    whole.as_str().starts_with(tested.as_str())
}

impl Asking {
    fn is_verified(&self) -> bool {
        self.inputs.stored.build.trust == Trust::Verified
    }

    async fn commit(&mut self, tested: &Sha) -> Attempt<()> {
        let said = self.inputs.parents.clone().filter(|_| self.is_verified());
        let is_enough = match said.as_deref() {
            Some([first, ..]) => self.has_parents(first).await?,
            Some([]) => true,
            None => false,
        };
        if !is_enough || self.inputs.stored.build.committed_at.is_none() {
            let found = self.remote.forge.ancestry(&self.remote.repo, tested).await.or_absent()?.unwrap_or_default();
            self.answer.ancestry.extend(found.commits);
            (self.answer.author, self.answer.committed_at) = (found.author, found.committed_at);
        }
        let found = self.answer.ancestry.iter().find(|commit| names(tested, &commit.sha));
        self.answer.is_behind = found.is_none() && said.is_none();
        // An absent file means no settings only in a commit that the forge has.
        let is_on_forge = found.is_some();
        self.answer.parents = found.map(|commit| commit.parents.clone()).or(said);
        if self.inputs.settings_file.is_none() {
            let Remote { forge, repo, .. } = &self.remote;
            self.answer.settings_file = match forge.file(repo, tested, SETTINGS_FILE, MAX_SETTINGS_BYTES).await? {
                FileText::Found(text) => Some(String::from_utf8_lossy(&text).replace('\0', "")),
                FileText::Absent | FileText::TooLarge => is_on_forge.then(String::new),
            };
        }
        // A pull request is judged by its target's teams.
        if self.inputs.codeowners.is_none() && self.inputs.stored.build.is_push {
            self.answer.codeowners =
                Some(self.codeowners(tested).await?).filter(|files| is_on_forge || !files.is_empty());
        }
        Ok(())
    }

    /// Stores the files that it finds.
    async fn codeowners(&self, tested: &Sha) -> Attempt<Vec<Address>> {
        let (Remote { app, forge, repo }, stored) = (&self.remote, &self.inputs.stored.repo);
        let places = app.codeowners_dialect(stored).map(Dialect::places).unwrap_or_default();
        let calls: Vec<_> = places.iter().map(|place| forge.file(repo, tested, place, codeowners::MAX_BYTES)).collect();
        let files = places.iter().zip(try_join_all(calls).await?).filter_map(|(&place, found)| match found {
            FileText::Found(content) => Some(CodeOwnersFile::new(place, &content)),
            FileText::TooLarge => Some(CodeOwnersFile { path: place.to_owned(), text: None }),
            FileText::Absent => None,
        });
        let files: Vec<_> = files.collect();
        Ok(app.content(stored.id).save_codeowners(&files).await?)
    }

    async fn has_parents(&self, sha: &Sha) -> Attempt<bool> {
        if self.answer.ancestry.iter().any(|commit| commit.sha == *sha) {
            return Ok(true);
        }
        let mut tx = self.remote.app.store.lock(self.inputs.stored.repo.id, Durability::Relaxed).await?;
        let parents = ancestry::parents(&mut tx, sha).await?;
        tx.commit().await?;
        Ok(parents.is_some())
    }

    async fn add_ancestry(&mut self, sha: &Sha) -> Attempt<()> {
        let found = self.remote.forge.ancestry(&self.remote.repo, sha).await.or_absent()?;
        self.answer.ancestry.extend(found.unwrap_or_default().commits);
        Ok(())
    }

    async fn queue_target(&mut self) -> Attempt<()> {
        let Some(branch) = self.inputs.queued_for.clone() else { return Ok(()) };
        let Some(sha) = self.remote.forge.branch_head(&self.remote.repo, &branch).await.or_absent()? else {
            return Ok(());
        };
        if !self.has_parents(&sha).await? {
            self.add_ancestry(&sha).await?;
        }
        self.answer.queue_target = Some(BranchTip { branch, sha });
        Ok(())
    }

    /// The build's own or, for a push, the one that its commit is the head of.
    async fn find_pull(&mut self) -> Attempt<Option<PullRequest>> {
        let (Remote { app, forge, repo }, stored) = (&self.remote, &self.inputs.stored);
        if let Some(number) = stored.build.pull_request {
            let pull = forge.pull_request(repo, number).await.or_absent()?;
            self.answer.is_behind |= pull.is_none();
            return Ok(pull);
        }
        let Some(tested) = stored.build.sha.as_ref().filter(|_| self.inputs.queued_for.is_none()) else {
            return Ok(None);
        };
        let on = branches::of_build(app.store.pool(), stored.repo.id, stored.build.id).await?;
        if stored.repo.default_branch.as_ref().is_some_and(|default| on.contains(default)) {
            return Ok(None);
        }
        let pull = forge.open_pull_with_head(repo, tested).await.or_absent()?.flatten();
        self.answer.awaits_pull = pull.is_none();
        // Anyone can open a pull request from a fork, and so must not decide how a branch here is judged.
        Ok(pull.filter(|pull| !pull.is_from_fork()))
    }

    async fn pull_facts(&mut self, pull: &PullRequest) -> Attempt<PullFacts> {
        let build = &self.inputs.stored.build;
        let mut facts = PullFacts { target: Some(pull.target.clone()), ..PullFacts::numbered(pull.number) };
        if self.is_verified() && build.target == facts.target {
            facts.merge_base = self.inputs.merge_base.clone();
            facts.changed_paths = self.inputs.changed_paths.clone();
        }
        let Some(tested) = build.sha.clone() else { return Ok(facts) };
        facts.head = self.head(&tested, pull);
        let head = facts.head.clone().unwrap_or(tested);
        let Remote { forge, repo, .. } = &self.remote;
        let is_test_merge = self.second_parent() == Some(&head);
        if facts.merge_base.is_none() && !is_test_merge {
            // Once it is merged, the target has the head itself.
            let found = forge.pull_merge_base(repo, pull, &head).await.or_absent()?.flatten();
            facts.merge_base = found.filter(|base| *base != head);
            if let Some(base) = &facts.merge_base {
                self.answer.possible_merge = self.possible_merge(pull, &head, base).await?;
            }
        }
        if facts.changed_paths.is_none() {
            let changed = match &facts.merge_base {
                _ if head == pull.head => forge.pull_paths(repo, pull.number).await.or_absent()?.flatten(),
                Some(base) => forge.changed_paths(repo, base, &head).await?,
                None => None,
            };
            facts.changed_paths = changed.map(|changed| {
                changed.into_iter().flat_map(|change| [Some(change.path), change.renamed_from]).flatten().collect()
            });
        }
        if let Some(base) = &facts.merge_base
            && !self.has_parents(base).await?
        {
            self.add_ancestry(base).await?;
        }
        Ok(facts)
    }

    /// Codecov's CLI names the head even where CI checks out a test merge. That matters once the target has moved on.
    async fn possible_merge(&self, pull: &PullRequest, head: &Sha, merge_base: &Sha) -> Attempt<Option<PossibleMerge>> {
        let (Remote { forge, repo, .. }, build) = (&self.remote, &self.inputs.stored.build);
        if build.is_push || build.tree.is_some() {
            return Ok(None);
        }
        let tests_merges = match (build.service.as_ref().map(Label::as_str), forge.kind()) {
            (Some("github-actions" | "azure_pipelines" | "travis"), ForgeKind::GitHub) => true,
            (Some("gitlab"), ForgeKind::GitLab) => {
                let run = TestRun { head, tested: head, pull: Some(pull.number), branch: None, number: None };
                forge.status_place(repo, run).await?.pipeline.is_some_and(|pipeline| pipeline.sha != *head)
            }
            _ => false,
        };
        if !tests_merges {
            return Ok(None);
        }
        let target_changes = match forge.branch_head(repo, &pull.target).await.or_absent()? {
            Some(tip) if tip == *merge_base => return Ok(None),
            Some(tip) => self.remote.changes(merge_base, &tip, true).await?,
            None => None,
        };
        Ok(Some(PossibleMerge { target_changes }))
    }

    fn second_parent(&self) -> Option<&Sha> {
        self.answer.parents.as_ref()?.get(1)
    }

    /// The pull request's commit that was tested, if that can be told. A stranger's word counts only if the forge's
    /// parents bear it out, or a status could be put on any commit.
    fn head(&self, tested: &Sha, pull: &PullRequest) -> Option<Sha> {
        let said = self.inputs.stored.build.head_sha.as_ref();
        let said = said.filter(|&said| self.is_verified() || said == tested || Some(said) == self.second_parent());
        let is_present_head = names(tested, &pull.head) || self.second_parent() == Some(&pull.head);
        let is_no_merge = self.answer.parents.as_ref().is_some_and(|parents| parents.len() < 2);
        said.or(is_present_head.then_some(&pull.head)).or(is_no_merge.then_some(tested)).cloned()
    }
}
