//! Merging a build's jobs: first those of each flag, then the flags.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::chunk::ChunkRef;
use coverline_core::figures::{CountedJob, Figures, Part};
use coverline_core::settings::{Globs, Rules, Settings};
use coverline_core::{Label, Report, TextDigest, Totals};
use coverline_store::builds::FullBuild;
use coverline_store::texts::TextScope;

use crate::app::App;
use crate::app::error::Result;
use crate::content::{Dispute, Files, MAX_DISPUTES, Sources, Sum, Unsaved, halves};

/// The build's sum while one flag is added to it.
struct Adding {
    sum: Sum,
    ignore: Globs,
    rules: Rules,
    totals: Totals,
}

impl Adding {
    fn add(&mut self, files: Files) -> Result<()> {
        let counted = files.iter().filter(|(path, _)| !self.ignore.matches(path) && self.rules.covers(path));
        self.totals += counted.map(|(_, file)| file.totals()).sum();
        self.sum.add(&files);
        Ok(())
    }
}

pub struct Merger<'a> {
    app: &'a App,
    build: &'a FullBuild,
    settings: &'a Settings,
    sum: Sum,
    parts: Vec<Part>,
    flags: BTreeMap<Label, Totals>,
}

pub struct Merged {
    pub report: Arc<Report>,
    sources: Sources,
    pub parts: Vec<Part>,
    pub flags: BTreeMap<Label, Totals>,
    pub disputed_paths: BTreeSet<String>,
}

impl<'a> Merger<'a> {
    pub fn new(app: &'a App, build: &'a FullBuild, settings: &'a Settings) -> Self {
        Self { app, build, settings, sum: Sum::default(), parts: Vec::new(), flags: BTreeMap::new() }
    }

    pub fn so_far(&self) -> &Report {
        &self.sum.report
    }

    /// All of a flag's jobs must come in one call.
    pub async fn add(&mut self, jobs: &[CountedJob]) -> Result<()> {
        let mut by_flag: BTreeMap<_, Vec<_>> = BTreeMap::new();
        jobs.iter().for_each(|job| job.parts().for_each(|flag| by_flag.entry(flag).or_default().push(job)));
        for (flag, jobs) in by_flag {
            let rules = flag.and_then(|flag| self.settings.flags.get(flag)).cloned().unwrap_or_default();
            let part = self.part(flag.cloned(), jobs.iter().map(|job| job.report).collect()).await?;
            // A job with several flags is in a part for each, and comes into the sum with its first.
            let first_here: Vec<_> = jobs.iter().filter(|job| job.flag.as_ref() == flag).collect();
            let totals = if first_here.len() == jobs.len() {
                self.add_report(part.report, &rules).await?
            } else {
                for job in first_here {
                    self.add_report(job.report, &rules).await?;
                }
                Self::new(self.app, self.build, self.settings).add_report(part.report, &rules).await?
            };
            self.flags.extend(flag.map(|flag| (flag.clone(), totals)));
            self.parts.push(part);
        }
        Ok(())
    }

    /// Returns the report's own totals.
    async fn add_report(&mut self, report: Address, rules: &Rules) -> Result<Totals> {
        let content = self.app.content(self.build.repo.id);
        let manifest = content.manifest::<ChunkRef>(report).await?;
        let (first, second) = halves(&manifest.0);
        let later = second.first().map(|(from, _)| self.sum.split_off(from)).unwrap_or_default();
        let ignore = &self.settings.ignore;
        let add = |half: &[(String, ChunkRef)], sum| {
            let chunks: Vec<_> = half.iter().map(|(_, chunk)| *chunk).collect();
            let adding = Adding { sum, ignore: ignore.clone(), rules: rules.clone(), totals: Totals::default() };
            async move { content.fold_chunks(&chunks, adding, Adding::add).await }
        };
        let (earlier, later) = tokio::try_join!(add(first, std::mem::take(&mut self.sum)), add(second, later))?;
        self.sum = earlier.sum;
        self.sum.append(later.sum);
        Ok(earlier.totals + later.totals)
    }

    pub async fn finish(self) -> Result<Merged> {
        let Sum { report, disputes, sources } = self.sum;
        let mut disputed_paths = disputed(self.app, self.build.build.text_scope(), disputes).await?;
        disputed_paths.extend(self.parts.iter().flat_map(|part| part.disputed_paths.iter().cloned()));
        Ok(Merged { report: Arc::new(report), sources, parts: self.parts, flags: self.flags, disputed_paths })
    }

    async fn part(&self, flag: Option<Label>, mut inputs: Vec<Address>) -> Result<Part> {
        inputs.sort();
        let key = (self.build.build.id, flag.clone());
        let published = self.build.figures.iter().flat_map(Figures::all_parts).find(|part| part.flag == flag);
        let earlier = published.cloned().into_iter().chain(self.app.caches.recent_parts.remove(&key));
        let reusable = earlier
            .filter_map(|part| Some((remainder(&inputs, &part.inputs)?, part)))
            .min_by_key(|(rest, _)| rest.len());
        // The caches outlive a crash of the database, which may have lost the chunks of a part that was never published.
        let is_stored = reusable.as_ref().is_none_or(|(_, part)| Some(part) == published);
        let (sources, mut disputed_paths) = match reusable {
            Some((rest, part)) => ([vec![part.report], rest].concat(), BTreeSet::from_iter(part.disputed_paths)),
            None => (inputs.clone(), BTreeSet::new()),
        };
        if let [report] = sources[..] {
            return Ok(Part { flag, inputs, report, disputed_paths: disputed_paths.into_iter().collect() });
        }
        let content = self.app.content(self.build.repo.id);
        let mut chunks = Vec::new();
        for source in sources {
            chunks.extend(content.manifest::<ChunkRef>(source).await?.chunks());
        }
        let add = |sum: &mut Sum, files: Files| {
            sum.add(&files);
            Ok(())
        };
        let sum = content.fold_chunks(&chunks, Sum::default(), add).await?;
        disputed_paths.extend(disputed(self.app, self.build.build.text_scope(), sum.disputes).await?);
        let stored_chunks = if is_stored { sum.sources } else { Sources::default() };
        let report = content.save_report(sum.report, stored_chunks).await?.manifest;
        let part =
            Part { flag, inputs, report, disputed_paths: disputed_paths.into_iter().take(MAX_DISPUTES).collect() };
        self.app.caches.recent_parts.insert(key, part.clone());
        Ok(part)
    }
}

impl Merged {
    /// A single part is the merged report already.
    pub fn add_report_to(&self, unsaved: &mut Unsaved) -> Address {
        match self.parts.as_slice() {
            [only] => only.report,
            _ => unsaved.add_report(&self.report, &self.sources),
        }
    }
}

/// What is left of `all` without `some`, if it has all of those. Both are sorted, and may have repeats.
fn remainder(all: &[Address], some: &[Address]) -> Option<Vec<Address>> {
    let mut some = some.iter().peekable();
    let rest = all.iter().filter(|address| some.next_if_eq(address).is_none()).copied().collect();
    some.peek().is_none().then_some(rest)
}

/// Digests also differ by line ends, and by their kind. Only a real difference is worth a warning.
async fn disputed(app: &App, scope: TextScope, disputes: Vec<Dispute>) -> Result<BTreeSet<String>> {
    if disputes.is_empty() {
        return Ok(BTreeSet::new());
    }
    let digests: Vec<_> = disputes.iter().flat_map(|(_, digests)| *digests).collect();
    let texts = app.store.get_texts(scope, &digests).await?;
    let differ = |[ours, theirs]: &[TextDigest; 2]| match (texts.get(ours), texts.get(theirs)) {
        (Some(ours), Some(theirs)) => ours.normalised != theirs.normalised,
        _ => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
    };
    Ok(disputes.into_iter().filter(|(_, digests)| differ(digests)).map(|(path, _)| path).collect())
}
