//! Comparing a report with the base's: finding the few files that differ, and fetching their texts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use coverline_core::base::Start;
use coverline_core::blob::Address;
use coverline_core::compare::{Evidence, Pairing};
use coverline_core::judge::Fit;
use coverline_core::settings::{Globs, Settings};
use coverline_core::{Report, TextDigest};
use coverline_store::builds::Build;
use coverline_store::builds::results::Inputs;

use crate::app::App;
use crate::app::error::Result;
use crate::content::{Content, Files};
use crate::forges::learn::Reader;

const TEXTS_PER_QUERY: usize = 200;
/// Past this, the rest of a change's texts count as unknown.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// What stays the same between the comparisons of one build.
pub struct Comparer<'a> {
    pub app: &'a App,
    pub build: &'a Build,
    pub evidence: Arc<Evidence>,
    pub settings: &'a Settings,
    /// For the texts that no upload brought, with the base whose commit has the earlier ones.
    pub forge: Option<(&'a Reader, &'a Build)>,
}

/// What a report is of. A file that one flag lacks may be another's, so only a whole build has unreported files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReportOf {
    Build,
    Flag,
}

/// The base's files, sorted into those that differ and those that do not.
struct DifferingFiles {
    now: Arc<Report>,
    evidence: Arc<Evidence>,
    ignore: Globs,
    differing: Report,
    /// In order.
    settled: Vec<String>,
}

impl DifferingFiles {
    fn add(&mut self, files: Files) -> Result<()> {
        for (path, file) in files.iter().filter(|(path, _)| !self.ignore.matches(path)) {
            if self.now.files.get(path).is_some_and(|now| self.evidence.is_settled(path, file, now)) {
                self.settled.push(path.clone());
            } else {
                self.differing.files.insert(path.clone(), file.clone());
            }
        }
        Ok(())
    }

    fn into_pairing(self, extent: ReportOf, settings: &Settings) -> Pairing {
        let mut settled = self.settled.iter().peekable();
        let mut differs = |path: &&String| settled.next_if_eq(path).is_none() && !self.ignore.matches(path);
        let now =
            self.now.files.iter().filter(|(path, _)| differs(path)).map(|(path, file)| (path.clone(), file.clone()));
        let now = now.collect();
        let mut pairing = Pairing::new(self.differing, now, &self.evidence);
        pairing.mark_foreign_files(&self.now, &self.evidence);
        if extent == ReportOf::Build {
            pairing.add_unreported_sources(&self.now, &self.evidence, settings);
        }
        pairing
    }
}

pub async fn evidence(content: Content<'_>, base: &Build, build: &Build) -> Result<Evidence> {
    let tree = async |build: &Build| match build.tree {
        Some(tree) => content.tree(tree).await.map(Some),
        None => Ok(None),
    };
    Ok(Evidence { tree_before: tree(base).await?, tree_now: tree(build).await?, changed: None })
}

impl Comparer<'_> {
    /// The files that differ, with their texts. If some of the base's flags are absent, `present` names the reports of
    /// the others, and what those measured in the same files is returned too.
    pub async fn pairing(
        &self,
        before: Address,
        now: Arc<Report>,
        extent: ReportOf,
        present: Option<&[Address]>,
    ) -> Result<(Pairing, Option<Report>)> {
        let (evidence, ignore) = (self.evidence.clone(), self.settings.ignore.clone());
        let files = DifferingFiles { now, evidence, ignore, differing: Report::default(), settled: Vec::new() };
        let files = self.content().fold_report(before, files, DifferingFiles::add).await?;
        let present = match present {
            Some(reports) => Some(self.merge_paths(reports, files.differing.files.keys().cloned().collect()).await?),
            None => None,
        };
        let settings = self.settings.clone();
        let mut pairing = self.app.cpu.run(move || files.into_pairing(extent, &settings)).await;
        self.supply_texts(&mut pairing).await?;
        Ok((pairing, present))
    }

    /// For a build in which every file is new.
    pub async fn pairing_with_nothing(&self, now: Arc<Report>) -> Result<Pairing> {
        let (evidence, settings) = (self.evidence.clone(), self.settings.clone());
        let ignore = settings.ignore.clone();
        let files = DifferingFiles { now, evidence, ignore, differing: Report::default(), settled: Vec::new() };
        let mut pairing = self.app.cpu.run(move || files.into_pairing(ReportOf::Build, &settings)).await;
        self.supply_texts(&mut pairing).await?;
        Ok(pairing)
    }

    /// For a pull request whose base is not where it starts. Only the files that `pairing` compares need their text.
    pub async fn inexact_fit(&self, inputs: &Inputs, pairing: &mut Pairing) -> Result<Fit> {
        let Some(paths) = &inputs.changed_paths else { return Ok(Fit::Approximate) };
        let mut own: HashMap<_, _> = paths.iter().map(|path| (path.clone(), None)).collect();
        let compared = pairing.wanted_texts().into_iter().filter(|version| version.text.is_some());
        let compared = compared.map(|version| version.path.clone()).filter(|path| own.contains_key(path));
        let mut lacking: BTreeSet<_> = compared.collect();
        if let Some(ids) = &inputs.start_texts {
            // A path with no earlier text is one that the pull request adds.
            lacking.retain(|path| ids.contains_key(path));
            let digests: Vec<_> = lacking.iter().map(|path| TextDigest::Git(ids[path])).collect();
            let texts = self.content().texts(self.build.text_scope(), &digests).await?;
            own.extend(lacking.iter().zip(&digests).map(|(path, id)| (path.clone(), texts.get(id).cloned())));
            lacking.retain(|path| own[path].is_none());
        }
        let start =
            Start::of_pull_request(inputs.parents.as_deref(), self.build.head_sha.as_ref(), inputs.merge_base.as_ref());
        if let (Some((forge, _)), Start::Parent(start) | Start::MergeBase(start)) = (self.forge, start) {
            own.extend(forge.texts_at(self.build, &start, lacking).await?);
        }
        Ok(Fit::OwnPaths(own))
    }

    fn content(&self) -> Content<'_> {
        self.app.content(self.build.repo_id)
    }

    pub async fn merge_paths(&self, reports: &[Address], paths: HashSet<String>) -> Result<Report> {
        let add = |(sum, paths): &mut (Report, HashSet<String>), files: Files| {
            files.iter().filter(|(path, _)| paths.contains(path)).cloned().for_each(|(path, file)| sum.add(path, file));
            Ok(())
        };
        let mut state = (Report::default(), paths);
        for &report in reports {
            state = self.content().fold_report(report, state, add).await?;
        }
        Ok(state.0)
    }

    async fn supply_texts(&self, pairing: &mut Pairing) -> Result<()> {
        let mut bytes = 0;
        for batch in pairing.wanted_texts().chunks_mut(TEXTS_PER_QUERY) {
            if bytes > MAX_TEXT_BYTES {
                break;
            }
            let digests: Vec<TextDigest> = batch.iter().filter_map(|version| version.digest).collect();
            let texts = self.content().texts(self.build.text_scope(), &digests).await?;
            bytes += texts.values().map(|text| text.len()).sum::<usize>();
            batch
                .iter_mut()
                .for_each(|version| version.text = version.digest.and_then(|digest| texts.get(&digest).cloned()));
        }
        match self.forge.filter(|_| bytes <= MAX_TEXT_BYTES) {
            Some((forge, base)) => forge.supply(pairing.wanted_texts(), &self.evidence, base, self.build).await,
            None => Ok(()),
        }
    }
}
