//! Comparing a report with the base's: finding the few files that differ, and fetching their texts.

use std::collections::HashSet;
use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::compare::{Details, Evidence, Excuses, FileChange, Flips, Pairing};
use coverline_core::settings::Globs;
use coverline_core::{Report, TextDigest};
use coverline_store::builds::Build;

use crate::app::App;
use crate::app::error::Result;
use crate::content::{Content, Files};
use crate::forges::learn::Reader;

const MAX_UNREPORTED_PATHS: usize = 1000;
const TEXTS_PER_QUERY: usize = 200;
/// Past this, the rest of a change's texts count as unknown.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// What stays the same between the comparisons of one build.
pub struct Comparer<'a> {
    pub app: &'a App,
    pub build: &'a Build,
    pub evidence: Arc<Evidence>,
    pub ignore: Globs,
    /// The base's.
    pub flips: Arc<Flips>,
    /// For the texts that no upload brought, with the base whose commit has the earlier ones.
    pub forge: Option<(&'a Reader, &'a Build)>,
}

/// The base's files, sorted into those that differ and those that do not.
struct DifferingFiles {
    now: Arc<Report>,
    evidence: Arc<Evidence>,
    ignore: Globs,
    differing: Report,
    settled: HashSet<String>,
}

impl DifferingFiles {
    fn add(&mut self, files: Files) -> Result<()> {
        for (path, file) in files.iter().filter(|(path, _)| !self.ignore.matches(path)) {
            if self.now.files.get(path).is_some_and(|now| self.evidence.is_settled(path, file, now)) {
                self.settled.insert(path.clone());
            } else {
                self.differing.files.insert(path.clone(), file.clone());
            }
        }
        Ok(())
    }

    fn into_pairing(self) -> Pairing {
        let differs = |path: &&String| !self.settled.contains(*path) && !self.ignore.matches(path);
        let now =
            self.now.files.iter().filter(|(path, _)| differs(path)).map(|(path, file)| (path.clone(), file.clone()));
        let now = now.collect();
        Pairing::new(self.differing, now, &self.evidence)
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
    /// The changes, and the changed source files that `now` does not mention.
    pub async fn details(&self, before: Address, now: Arc<Report>, present: Option<&[Address]>) -> Result<Details> {
        let files = self.changes(before, now.clone(), present).await?;
        let evidence = self.evidence.clone();
        let mut unreported_paths = self.app.cpu.run(move || evidence.unreported_paths(&now)).await;
        unreported_paths.retain(|path| !self.ignore.matches(path));
        unreported_paths.truncate(MAX_UNREPORTED_PATHS);
        Ok(Details { files, unreported_paths })
    }

    /// If some of the base's flags are absent, `present` names the reports of the others.
    pub async fn changes(
        &self,
        before: Address,
        now: Arc<Report>,
        present: Option<&[Address]>,
    ) -> Result<Vec<FileChange>> {
        let (evidence, ignore) = (self.evidence.clone(), self.ignore.clone());
        let files_so_far =
            DifferingFiles { now, evidence, ignore, differing: Report::default(), settled: HashSet::new() };
        let files_so_far = self.content().fold_report(before, files_so_far, DifferingFiles::add).await?;
        let present = match present {
            Some(reports) => {
                Some(self.merge_paths(reports, files_so_far.differing.files.keys().cloned().collect()).await?)
            }
            None => None,
        };
        let mut pairing = self.app.cpu.run(|| files_so_far.into_pairing()).await;
        self.supply_texts(&mut pairing).await?;
        let (flips, max_lines) = (self.flips.clone(), self.app.config.limits.diff_lines);
        let compare =
            move || pairing.compare(Excuses { flips: &flips, without_absent_flags: present.as_ref() }, max_lines);
        Ok(self.app.cpu.run(compare).await)
    }

    fn content(&self) -> Content<'_> {
        self.app.content(self.build.repo_id)
    }

    async fn merge_paths(&self, reports: &[Address], paths: HashSet<String>) -> Result<Report> {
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
            let digests: Vec<TextDigest> = batch.iter().filter_map(|version| version.digest).collect();
            if digests.is_empty() || bytes > MAX_TEXT_BYTES {
                continue;
            }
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
