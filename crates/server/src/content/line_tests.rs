//! Reading stored tests by line. One file costs one chunk of each job, and the names of the jobs that have it.

use std::collections::HashSet;
use std::sync::Arc;

use coverline_core::attachments::{self, AttachmentKind};
use coverline_core::blob::Address;
use coverline_core::figures::CountedJob;
use coverline_core::line_tests::{TestNames, TestsChunk, TestsOfJobs};

use super::{Content, DECODED_GROWTH};
use crate::app::error::Result;

impl Content<'_> {
    pub async fn tests_of_file(self, jobs: &[CountedJob], path: &str) -> Result<TestsOfJobs> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for (job, attachment) in attachments::of_kind(jobs, AttachmentKind::TestsByLine) {
            let manifest = self.manifest::<Address>(attachment.manifest).await?;
            let in_reach = manifest.0.iter().rfind(|(first, _)| !first.is_empty() && first.as_str() <= path);
            let Some((_, chunk)) = in_reach.filter(|_| seen.insert((job.id, attachment.manifest))) else { continue };
            let chunk = self.single(*chunk, TestsChunk::decode).await?;
            // A carried job has lost the files that changed, whose lines are now others.
            if chunk.has(path) && (job.carried_from.is_none() || self.file(job.report, path).await?.is_some()) {
                let tests = chunk.file(path, &*self.test_names(attachment.manifest).await?)?;
                found.extend(tests.map(|tests| (job.flags().cloned().collect(), tests)));
            }
        }
        Ok(TestsOfJobs(found))
    }

    /// Caches a new job's names, which its build is about to read.
    pub fn keep_test_names(self, manifest: Address, names: TestNames) {
        let bytes: usize = names.all().iter().map(|name| name.len()).sum();
        self.remember(manifest, &Arc::new(names), bytes * DECODED_GROWTH);
    }

    pub async fn test_names(self, manifest: Address) -> Result<Arc<TestNames>> {
        if let Some(names) = self.cached(manifest) {
            return Ok(names);
        }
        let listed = self.manifest::<Address>(manifest).await?;
        let blobs: Vec<_> = listed.0.iter().filter(|(first, _)| first.is_empty()).map(|(_, blob)| *blob).collect();
        self.decode_and_cache(manifest, &blobs, TestNames::decode).await
    }
}
