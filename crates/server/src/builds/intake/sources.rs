//! Which texts an upload should bring besides those that it measured: those of other source files, and earlier ones.
//!
//! The build's base is not chosen yet, so the newest build of its branch or its target stands in for it.

use std::collections::{BTreeMap, HashSet};

use coverline_core::blob::Address;
use coverline_core::compare::{Evidence, PathChange};
use coverline_core::outline::Language;
use coverline_core::settings::SettingsFile;
use coverline_core::sources::SourceRule;
use coverline_core::upload::{CommitFacts, PullFacts};
use coverline_core::wire::{SourcesQuestion, WantedSources};
use coverline_store::builds::{self, FullBuild};
use coverline_store::{branches, owners, repos};

use super::{native, texts, tidy};
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::Result;

const MAX_CHANGED_FILES: usize = 10_000;

pub async fn wanted(app: &App, sender: &Sender, question: SourcesQuestion) -> Result<WantedSources> {
    let asked = (sender.text_scope(), Address::of(&serde_json::to_vec(&question).map_err(anyhow::Error::from)?));
    if let Some(answer) = app.caches.sources_answers.get(&asked) {
        return Ok(answer);
    }
    let (content, commit) = (app.content(sender.repo.id), tidy::commit(question.commit));
    let (tree, earlier) =
        tokio::try_join!(native::tree(app, sender, Some(question.tree)), earlier_build(app, sender, &commit))?;
    let Some(tree) = tree else { return Ok(WantedSources::default()) };
    let tree = content.tree(tree).await?;
    let changed = commit.pull_request.as_ref().and_then(own_changes);
    let tree_before = match earlier.as_ref().and_then(|earlier| earlier.build.tree).filter(|_| changed.is_none()) {
        Some(before) => Some(content.tree(before).await?),
        None => None,
    };
    let listing = match earlier.as_ref().and_then(|earlier| earlier.figures.as_ref()) {
        Some(figures) => Some(content.listing(figures.listing).await?),
        None => None,
    };
    let evidence = Evidence { tree_before, tree_now: Some(tree.clone()), changed };
    let touched = evidence.touched_paths(|path| listing.as_ref().is_some_and(|listing| listing.get(path).is_some()));
    let is_base = earlier.as_ref().is_some_and(|earlier| is_sure_base(earlier, &commit));
    let of_parent = evidence.tree_before.as_ref().filter(|_| is_base && touched.len() <= MAX_CHANGED_FILES);
    let earlier_texts: Option<Vec<_>> =
        of_parent.map(|before| touched.iter().filter_map(|&(path, _)| Some((path, before.get(path)?))).collect());
    let touched = touched.into_iter().filter(|(path, _)| Language::of(path).is_some()).take(MAX_CHANGED_FILES);
    let touched: Vec<_> =
        touched.filter_map(|(path, in_base)| Some((path.to_owned(), in_base, tree.get(path)?))).collect();
    let ids: Vec<_> =
        touched.iter().map(|(.., id)| *id).chain(earlier_texts.iter().flatten().map(|(_, id)| *id)).collect();
    let lacking: HashSet<_> = texts::missing(app, sender, &ids).await?.into_iter().collect();
    let lacks_earlier: Option<Vec<_>> = earlier_texts.map(|texts| {
        texts.into_iter().filter(|(_, id)| lacking.contains(id)).map(|(path, _)| path.to_owned()).collect()
    });
    if !touched.iter().any(|(.., id)| lacking.contains(id)) {
        let answer = WantedSources { paths: Vec::new(), lacks_earlier };
        // The parent's build is the base, so later jobs of this commit would get the same answer.
        if answer.lacks_earlier.is_some() {
            app.caches.sources_answers.insert(asked, answer.clone());
        }
        return Ok(answer);
    }

    let file = SettingsFile::read(commit.settings_file.as_deref().unwrap_or_default());
    let (db, repo) = (app.store.pool(), &sender.repo);
    let (stored, inherited) =
        tokio::try_join!(repos::settings(db, repo.id), owners::inherited(db, &repo.forge, &repo.path))?;
    let own = inherited.resolve(file.layer.iter().chain([&stored]));
    // A pull request is judged by its target's settings.
    let of_target = earlier.filter(|_| commit.pull_request.is_some()).map(|earlier| earlier.status.settings);
    let choosing = move || {
        // The upload has just sent the texts that it measured.
        let (mut lacking, measured): (Vec<_>, Vec<_>) = touched.into_iter().partition(|(.., id)| lacking.contains(id));
        let measured_earlier = listing.iter().flat_map(|listing| listing.files()).map(|file| file.path.as_str());
        let measured = measured.iter().map(|(path, ..)| path.as_str()).chain(measured_earlier);
        let rules: Vec<_> = of_target.iter().chain([&own]).map(|it| SourceRule::new(it, measured.clone())).collect();
        lacking.retain(|(path, in_base, _)| rules.iter().any(|rule| rule.is_source(path, *in_base)));
        lacking.into_iter().map(|(path, ..)| path).collect()
    };
    Ok(WantedSources { paths: app.cpu.run(choosing).await, lacks_earlier })
}

fn is_sure_base(earlier: &FullBuild, commit: &CommitFacts) -> bool {
    let parent = commit.parents().and_then(<[_]>::first);
    commit.pull_request.is_none() && commit.base.is_none() && parent.is_some() && parent == earlier.build.sha.as_ref()
}

async fn earlier_build(app: &App, sender: &Sender, commit: &CommitFacts) -> Result<Option<FullBuild>> {
    let nearest = commit.pull_request.as_ref().map_or(commit.branch.as_ref(), |pull| pull.target.as_ref());
    let db = app.store.pool_for_lookups();
    for branch in nearest.into_iter().chain(&sender.repo.default_branch) {
        if let Some(latest) = branches::latest(db, sender.repo.id, branch).await? {
            return Ok(builds::by_id(db, latest).await?);
        }
    }
    Ok(None)
}

fn own_changes(pull: &PullFacts) -> Option<BTreeMap<String, PathChange>> {
    let (paths, start_texts) = pull.changed_paths.as_ref().zip(pull.start_texts.as_ref())?;
    let change = |path: &String| if start_texts.contains_key(path) { PathChange::Modified } else { PathChange::Added };
    Some(paths.iter().map(|path| (path.clone(), change(path))).collect())
}
