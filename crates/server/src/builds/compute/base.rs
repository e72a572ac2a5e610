//! Looking up what [`coverline_core::base`] needs, and keeping bases from going in a circle.

use std::collections::HashMap;

use coverline_core::base::{Base, BaseReason, History, Start};
use coverline_core::life::{BuildState, Expiry};
use coverline_core::upload::NamedBase;
use coverline_core::{BranchName, BuildId, Sha};
use coverline_store::ancestry::{self, Route};
use coverline_store::builds::results::{self, BaseLink, Inputs};
use coverline_store::builds::{self, Build, FullBuild, facts};
use coverline_store::forges::lookups;
use coverline_store::watches::Topic;
use coverline_store::{Hold, Locked, branches};

use crate::app::error::Result;

pub struct Chosen {
    pub base: Base,
    /// It may still be `processing`.
    pub build: FullBuild,
    /// Whether it is the very parent or merge base, so that every difference is this build's doing.
    pub is_exact: bool,
    /// For a push that merges the default branch in, the newest of the builds that it took from there.
    pub merged_in: Option<FullBuild>,
}

/// While an upload was under way, the search watched a commit of which it had seen no parent. That upload may bring
/// one and not see this build's watch, so the search must be made again under the whole lock.
pub struct Racing;

#[derive(Clone, Copy)]
struct Pick {
    id: BuildId,
    reason: BaseReason,
    commits_back: u32,
    from_branch: bool,
}

struct Search<'a> {
    tx: &'a mut Locked,
    inputs: &'a Inputs,
    build: &'a Build,
    topics: Vec<Topic>,
    watches_unknown_commit: bool,
    warnings: &'a mut Vec<String>,
}

/// The branch that a pull request or a new branch is measured against.
pub fn target(inputs: &Inputs) -> Option<&BranchName> {
    inputs.stored.build.target.as_ref().or(inputs.queued_for.as_ref()).or(inputs.stored.repo.default_branch.as_ref())
}

/// Also records the choice, and the news that would change it.
pub async fn choose(
    tx: &mut Locked,
    inputs: &Inputs,
    warnings: &mut Vec<String>,
) -> Result<Result<Option<Chosen>, Racing>> {
    let build = &inputs.stored.build;
    let mut search = Search { tx, inputs, build, topics: Vec::new(), watches_unknown_commit: false, warnings };
    let start = search.start().await?;
    if search.is_racing() {
        return Ok(Err(Racing));
    }
    let pick = search.pick(&start).await?;
    let found = search.load_unless_expired(pick).await?;
    let pick = found.as_ref().map(|(pick, _)| *pick);
    let merged_in = match &found {
        Some((pick, base)) if pick.reason != BaseReason::Explicit => search.merged_in(&base.build, pick.reason).await?,
        _ => None,
    };
    if search.is_racing() {
        return Ok(Err(Racing));
    }
    let Search { tx, topics, .. } = search;
    let is_final = |(pick, found): &&(Pick, FullBuild)| pick.from_branch && found.build.state != BuildState::Processing;
    let link = BaseLink {
        base_id: pick.map(|pick| pick.id),
        base_from_branch: pick.is_some_and(|pick| pick.from_branch),
        fallback_id: found.as_ref().filter(is_final).map(|(pick, _)| pick.id).or(inputs.link.fallback_id),
    };
    results::set_base(tx, build.id, link, &topics).await?;
    let may_hold_others_work =
        build.pull_request.is_some() && lookups::possible_merge(tx.db(), build.repo_id, build.id).await?.is_some();
    Ok(Ok(found.map(|(Pick { id, reason, commits_back, .. }, build)| {
        let sha = build.build.sha.clone();
        let is_ideal = matches!(&start, Start::Parent(ideal) | Start::MergeBase(ideal) if Some(ideal) == sha.as_ref());
        Chosen {
            base: Base { id, sha, reason, commits_back },
            build,
            merged_in,
            is_exact: (is_ideal || reason == BaseReason::MergeBase) && !may_hold_others_work,
        }
    })))
}

impl Search<'_> {
    /// A commit counts as unknown unless `history` shows a parent of it.
    fn watch<'s>(&mut self, commits: impl IntoIterator<Item = &'s Sha>, history: &History) {
        for sha in commits {
            self.topics.push(sha.into());
            self.watches_unknown_commit |= history.0.get(sha).is_none_or(|commit| commit.parents.is_empty());
        }
    }

    fn is_racing(&self) -> bool {
        self.watches_unknown_commit && self.tx.hold() != Hold::Whole
    }

    async fn start(&mut self) -> Result<Start> {
        let mut parents = self.inputs.parents.clone();
        if let (None, Some(sha)) = (&parents, &self.build.sha) {
            parents = ancestry::parents(self.tx, sha).await?;
            self.watch(parents.is_none().then_some(sha), &History::default());
        }
        Ok(match self.build.pull_request {
            Some(_) => Start::of_pull_request(
                parents.as_deref(),
                self.build.head_sha.as_ref(),
                self.inputs.merge_base.as_ref(),
            ),
            None => Start::of_push(parents.as_deref()),
        })
    }

    /// The merge may lie behind the pushed commit, and the commit that it took in may have no build of its own.
    async fn merged_in(&mut self, base: &Build, reason: BaseReason) -> Result<Option<FullBuild>> {
        let inputs = self.inputs;
        let (Some([first, others @ ..]), None) = (inputs.parents.as_deref(), self.build.pull_request) else {
            return Ok(None);
        };
        let Some((target, base)) = target(inputs).zip(base.sha.as_ref()) else { return Ok(None) };
        let mut starts = others.to_vec();
        if reason == BaseReason::Ancestor {
            let walked = ancestry::history(self.tx, std::slice::from_ref(first), Route::FirstParents).await?;
            let since_base = walked.0.into_values().filter(|commit| commit.candidate.is_none());
            starts.extend(since_base.flat_map(|commit| commit.parents.into_iter().skip(1)));
        }
        if starts.is_empty() {
            return Ok(None);
        }
        starts.push(base.clone());
        let before = self.nearest_on_target(std::slice::from_ref(base)).await?;
        let now = self.nearest_on_target(&starts).await?;
        let Some(newer) = now.filter(|now| Some(now) != before.as_ref()) else { return Ok(None) };
        let Some(id) = branches::build_of_commit(self.tx, target, &newer).await? else { return Ok(None) };
        Ok(builds::by_id(self.tx.db(), id).await?.filter(|found| found.build.expired != Some(Expiry::Lines)))
    }

    async fn pick(&mut self, start: &Start) -> Result<Option<Pick>> {
        if let Some(named) = self.named().await? {
            return Ok(Some(named));
        }
        let by_ancestry = match start {
            Start::Root => return Ok(None),
            Start::Unknown => None,
            Start::Parent(sha) => self.along_first_parents(sha, BaseReason::Parent).await?,
            Start::MergeBase(sha) => self.along_first_parents(sha, BaseReason::MergeBase).await?,
            Start::NearestOnTarget(parents) => match self.nearest_on_target(parents).await? {
                Some(sha) => self.along_first_parents(&sha, BaseReason::MergeBase).await?,
                None => None,
            },
        };
        if by_ancestry.is_some() {
            return Ok(by_ancestry);
        }
        let own = self.build.branch.as_ref().filter(|_| self.build.pull_request.is_none());
        self.newest_on(own.into_iter().chain(target(self.inputs)).collect(), BaseReason::Branch).await
    }

    /// A build without lines cannot be compared with, so the newest one of the target stands in for it.
    async fn load_unless_expired(&mut self, pick: Option<Pick>) -> Result<Option<(Pick, FullBuild)>> {
        let has_lines = |(_, found): &(Pick, FullBuild)| found.build.expired != Some(Expiry::Lines);
        let found = self.load(pick).await?;
        let Some((expired, _)) = found.as_ref().filter(|found| !has_lines(found)) else { return Ok(found) };
        self.warnings.push(format!("Build {} would have been the base, but its lines have expired.", expired.id));
        let other = self.newest_on(target(self.inputs).into_iter().collect(), BaseReason::Branch).await?;
        Ok(self.load(other).await?.filter(has_lines))
    }

    async fn load(&mut self, pick: Option<Pick>) -> Result<Option<(Pick, FullBuild)>> {
        let Some(pick) = pick else { return Ok(None) };
        Ok(builds::by_id(self.tx.db(), pick.id).await?.map(|found| (pick, found)))
    }

    async fn named(&mut self) -> Result<Option<Pick>> {
        let (pick, name) = match &self.inputs.named_base {
            None => return Ok(None),
            Some(NamedBase::Branch(branch)) => {
                (self.newest_on(vec![branch], BaseReason::Explicit).await?, branch.as_str())
            }
            Some(NamedBase::Commit(sha)) => {
                self.watch([sha], &History::default());
                let found = results::named(self.tx, sha, self.build.id).await?;
                (self.unless_circular(found, (BaseReason::Explicit, 0)).await?, sha.short())
            }
        };
        if pick.is_none() {
            self.warnings.push(format!(
                "The base that the upload named, {name}, has no usable build, so the usual rules chose."
            ));
        }
        Ok(pick)
    }

    async fn along_first_parents(&mut self, start: &Sha, at_start: BaseReason) -> Result<Option<Pick>> {
        let history = ancestry::history(self.tx, std::slice::from_ref(start), Route::FirstParents).await?;
        let walk = history.along_first_parents(start);
        self.watch(&walk.visited, &history);
        self.unless_circular(walk.found, walk.reason(at_start)).await
    }

    async fn nearest_on_target(&mut self, parents: &[Sha]) -> Result<Option<Sha>> {
        let Some(target) = target(self.inputs) else {
            self.watch(parents, &History::default());
            self.topics.push(Topic::any_branch());
            return Ok(None);
        };
        let history = ancestry::history(self.tx, parents, Route::To(target)).await?;
        self.watch(parents.iter().chain(history.0.keys()), &history);
        let frontier = history.frontier_on_target(parents);
        let builds: Vec<_> = frontier.iter().map(|(build, _)| *build).collect();
        let newest = match builds.as_slice() {
            [_, _, ..] => branches::newest_of(self.tx, target, &builds).await?,
            _ => builds.first().copied(),
        };
        Ok(frontier.into_iter().find(|(build, _)| Some(*build) == newest).map(|(_, sha)| sha.clone()))
    }

    /// The newest earlier build of the first of `branches` that has one. Once chosen, it stays.
    async fn newest_on(&mut self, branches: Vec<&BranchName>, reason: BaseReason) -> Result<Option<Pick>> {
        let pick = |id| Pick { id, reason, commits_back: 0, from_branch: true };
        let (build, link) = (self.build.id, self.inputs.link);
        let mut except = match &self.build.sha {
            Some(sha) => ancestry::descendant_builds(self.tx, sha).await?,
            None => Vec::new(),
        };
        except.push(build);
        // The base that it has been waiting for cannot follow it, which saves walking through all those that do.
        if let ([_], Some(branch), Some(awaited), None) =
            (&except[..], branches.first(), link.base_id, link.fallback_id)
            && branches::base_for(self.tx, branch, build, &except).await? == Some(awaited)
        {
            return Ok(Some(pick(awaited)));
        }
        let followers = results::followers(self.tx, &except).await?;
        except.extend(followers.iter().map(|follower| follower.id));
        if let Some(chosen) = link.fallback_id.filter(|chosen| !except.contains(chosen))
            && builds::by_id(self.tx.db(), chosen).await?.is_some_and(|chosen| chosen.build.completed)
        {
            return Ok(Some(pick(chosen)));
        }
        for branch in &branches {
            if let Some(id) = branches::base_for(self.tx, branch, build, &except).await? {
                return Ok(Some(pick(id)));
            }
        }
        self.topics.extend(branches.into_iter().map(Topic::from));
        Ok(None)
    }

    /// Where the candidate's bases lead back to this build, a base that came from a branch gives way. With none to
    /// give way, the candidate is refused.
    async fn unless_circular(
        &mut self,
        candidate: Option<BuildId>,
        (reason, commits_back): (BaseReason, u32),
    ) -> Result<Option<Pick>> {
        let Some(id) = candidate.filter(|&id| id != self.build.id) else { return Ok(None) };
        let pick = Pick { id, reason, commits_back, from_branch: false };
        if self.inputs.link.base_id == candidate || !self.inputs.has_followers {
            return Ok(Some(pick));
        }
        let followers = results::followers(self.tx, &[self.build.id]).await?;
        let links: HashMap<_, _> = followers.iter().map(|follower| (follower.id, follower.link)).collect();
        if !links.contains_key(&id) {
            return Ok(Some(pick));
        }
        let mut chain = std::iter::successors(Some(id), |id| links.get(id)?.base_id).take(links.len());
        let Some(weakest) = chain.find(|id| links.get(id).is_some_and(|link| link.base_from_branch)) else {
            return Ok(None);
        };
        results::set_base(self.tx, weakest, BaseLink::default(), &[]).await?;
        facts::recompute(self.tx, &[weakest]).await?;
        Ok(Some(pick))
    }
}
