//! More about one file of a build: what a single flag or job measured in it, and which files are next to it.

use coverline_core::blob::Address;
use coverline_core::figures::CountedJob;
use coverline_core::life::Expiry;
use coverline_core::listing::Listing;
use coverline_core::{JobId, Label};
use coverline_store::builds::FullBuild;

use super::measured_file::MeasuredFile;
use crate::app::error::{Error, Result};
use crate::content::Content;
use crate::views::jobs;
use crate::views::part::{BuildPart, figures};

/// Which of a build's jobs to count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Counted {
    All,
    Flag(Label),
    /// The lines that this flag ran, and no job that counts did.
    OnlyFlag(Label),
    Job(JobId),
}

impl Counted {
    pub fn from_query(flag: Option<Label>, job: Option<JobId>) -> Result<Self> {
        match (flag, job) {
            (None, None) => Ok(Self::All),
            (Some(flag), None) => Ok(Self::Flag(flag)),
            (None, Some(job)) => Ok(Self::Job(job)),
            (Some(_), Some(_)) => Err(Error::Invalid("Give either `flag` or `job`, not both.".to_owned())),
        }
    }
}

/// The paths on either side of a file, in order of path.
#[derive(Default)]
pub struct Neighbours {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Neighbours {
    fn among(listing: &Listing, path: &str) -> Self {
        let paths = || listing.files().iter().map(|file| &file.path);
        Self {
            previous: paths().rfind(|other| other.as_str() < path).cloned(),
            next: paths().find(|other| other.as_str() > path).cloned(),
        }
    }
}

pub struct JobHits {
    pub job: CountedJob,
    pub hits: u64,
}

impl Content<'_> {
    /// The comparison is of whole builds, so a flag's or a job's file has no change.
    pub async fn counted_file(self, full: &FullBuild, path: &str, counted: &Counted) -> Result<MeasuredFile> {
        if *counted == Counted::All {
            return self.measured_file(full, path).await;
        }
        let report = self.counted_report(full, counted).await?;
        let own = self.file(report, path).await?.filter(|_| !full.status.settings.ignore.matches(path));
        let whole = match self.measured_file(full, path).await {
            // A job that was replaced, or is not counted yet, can have a file that the build lacks.
            Err(Error::NotFound(_)) if own.is_some() => None,
            whole => Some(whole?),
        };
        let mut coverage = own.unwrap_or_default();
        if let Counted::OnlyFlag(_) = counted {
            coverage = coverage.run_beyond(whole.as_ref().map(|whole| &whole.coverage));
        }
        let own_text = self.text(full, coverage.text).await?;
        Ok(MeasuredFile { coverage, text: own_text.or_else(|| whole?.text), change: None, marks: Default::default() })
    }

    /// The jobs for which the line is relevant, most hits first.
    pub async fn jobs_on_line(self, full: &FullBuild, path: &str, number: u32) -> Result<Vec<JobHits>> {
        Error::if_expired(&full.build, Expiry::Jobs)?;
        let mut found = Vec::new();
        let figures = figures(full)?;
        for job in figures.jobs.iter().chain(&figures.uncounted_jobs) {
            if let Some(hits) = self.file(job.report, path).await?.and_then(|file| file.hits(number)) {
                found.push(JobHits { job: jobs::without_ignored(self.app, full, job.clone()).await?, hits });
            }
        }
        found.sort_by_key(|found| std::cmp::Reverse(found.hits));
        Ok(found)
    }

    pub async fn neighbours_in(self, full: &FullBuild, part: &BuildPart, path: &str) -> Result<Neighbours> {
        if part.is_whole() {
            return self.neighbours(full, path).await;
        }
        let listing = self.part_listing(full, part).await?;
        Ok(Neighbours::among(&listing, path))
    }

    /// Reads at most two of the listing's chunks, whatever the number of files.
    pub async fn neighbours(self, full: &FullBuild, path: &str) -> Result<Neighbours> {
        let Some(figures) = &full.figures else { return Ok(Neighbours::default()) };
        let manifest = self.manifest::<Address>(figures.listing).await?;
        let before = manifest.0.partition_point(|(first, _)| first.as_str() < path);
        let through = manifest.0.partition_point(|(first, _)| first.as_str() <= path);
        let mut found = Neighbours { previous: None, next: manifest.0.get(through).map(|(first, _)| first.clone()) };
        for (_, chunk) in &manifest.0[before.saturating_sub(1)..through] {
            let listing = self.single(*chunk, |blob| Listing::decode([blob])).await?;
            let near = Neighbours::among(&listing, path);
            found = Neighbours { previous: near.previous.or(found.previous), next: near.next.or(found.next) };
        }
        Ok(found)
    }
}
