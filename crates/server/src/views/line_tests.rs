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
        let (jobs, flag) = match (figures(full)?.jobs.as_slice(), counted) {
            (jobs, Counted::All) => (jobs, None),
            (jobs, Counted::Flag(flag)) => (jobs, Some(flag)),
            (jobs, Counted::Job(id)) => {
                (jobs.iter().find(|job| job.id == *id).map_or(&[][..], std::slice::from_ref), None)
            }
        };
        let tests = self.tests_of_file(jobs, path).await?;
        Ok(tests.on(&[number], flag).into_iter().map(str::to_owned).collect())
    }
}
