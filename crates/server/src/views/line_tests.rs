//! The tests that ran a line of a build.

use coverline_store::builds::FullBuild;

use super::file_detail::Counted;
use super::part::figures;
use crate::app::error::Result;
use crate::content::Content;

impl Content<'_> {
    /// In order of name.
    pub async fn tests_on_line(
        self,
        full: &FullBuild,
        path: &str,
        number: u32,
        counted: &Counted,
    ) -> Result<Vec<String>> {
        let figures = figures(full)?;
        let (jobs, flag) = match counted {
            Counted::All => (figures.jobs.as_slice(), None),
            Counted::Flag(flag) | Counted::OnlyFlag(flag) => {
                let jobs = if full.status.settings.counts_flag(flag) { &figures.jobs } else { &figures.uncounted_jobs };
                (jobs.as_slice(), Some(flag))
            }
            Counted::Job(id) => {
                let job = figures.jobs.iter().chain(&figures.uncounted_jobs).find(|job| job.id == *id);
                (job.map_or(&[][..], std::slice::from_ref), None)
            }
        };
        let tests = self.tests_of_file(jobs, path).await?;
        Ok(tests.on(&[number], flag).into_iter().map(str::to_owned).collect())
    }
}
