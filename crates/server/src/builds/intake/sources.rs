//! Which texts an upload should bring besides those that it measured.
//!
//! The build's base is not chosen yet, so the newest build of its branch or its target stands in for it.

use std::collections::{BTreeMap, HashSet};

use coverline_core::compare::{Evidence, PathChange};
use coverline_core::outline::Language;
use coverline_core::settings::SettingsFile;
use coverline_core::sources::SourceRule;
use coverline_core::upload::{CommitFacts, PullFacts};
use coverline_core::wire::{SourcesQuestion, WantedSources};
use coverline_store::builds::{self, FullBuild};
use coverline_store::{branches, owners, repos};

use super::{native, tidy};
use crate::accounts::Sender;
use crate::app::App;
use crate::app::error::Result;

const MAX_CHANGED_FILES: usize = 10_000;

pub async fn wanted(app: &App, sender: &Sender, question: SourcesQuestion) -> Result<WantedSources> {
    let (content, commit) = (app.content(sender.repo.id), tidy::commit(question.commit));
    let (tree, earlier) =
        tokio::try_join!(native::tree(app, sender, Some(question.tree)), earlier_build(app, sender, &commit))?;
    let nothing = || Ok(WantedSources { paths: Vec::new() });
    let Some(tree) = tree else { return nothing() };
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
    let touched = touched.into_iter().filter(|(path, _)| Language::of(path).is_some()).take(MAX_CHANGED_FILES);
    let touched: Vec<_> =
        touched.filter_map(|(path, in_base)| Some((path.to_owned(), in_base, tree.get(path)?))).collect();
    let ids: Vec<_> = touched.iter().map(|(.., id)| *id).collect();
    let lacking: HashSet<_> = app.store.missing_texts(sender.text_scope(), &ids).await?.into_iter().collect();
    if lacking.is_empty() {
        return nothing();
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
    Ok(WantedSources { paths: app.cpu.run(choosing).await })
}

async fn earlier_build(app: &App, sender: &Sender, commit: &CommitFacts) -> Result<Option<FullBuild>> {
    let nearest = commit.pull_request.as_ref().map_or(commit.branch.as_ref(), |pull| pull.target.as_ref());
    for branch in nearest.into_iter().chain(&sender.repo.default_branch) {
        if let Some(latest) = branches::latest(app.store.pool(), sender.repo.id, branch).await? {
            return Ok(builds::by_id(app.store.pool(), latest).await?);
        }
    }
    Ok(None)
}

fn own_changes(pull: &PullFacts) -> Option<BTreeMap<String, PathChange>> {
    let (paths, start_texts) = pull.changed_paths.as_ref().zip(pull.start_texts.as_ref())?;
    let change = |path: &String| if start_texts.contains_key(path) { PathChange::Modified } else { PathChange::Added };
    Some(paths.iter().map(|path| (path.clone(), change(path))).collect())
}
