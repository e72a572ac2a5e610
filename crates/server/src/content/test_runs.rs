//! The test results and mutants of a build's jobs. Those of a carried job are of another commit, and are left out.

use std::collections::BTreeMap;
use std::sync::Arc;

use coverline_core::attachments::{self, Attachment, AttachmentKind};
use coverline_core::blob::Blob;
use coverline_core::figures::CountedJob;
use coverline_core::mutants::Mutants;
use coverline_core::test_results::TestResults;

use super::{Content, Decoder};
use crate::app::error::Result;

impl Content<'_> {
    /// `None` if no job has any.
    pub async fn test_results(self, jobs: &[CountedJob]) -> Result<Option<TestResults>> {
        let attached = self.attached(jobs, AttachmentKind::TestResults, TestResults::decode).await?;
        if attached.is_empty() {
            return Ok(None);
        }
        let mut by_sender: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (job, Attachment { attempt, leg, .. }, results) in attached {
            let slot = (job.run.clone(), job.flag.clone(), job.name.clone());
            by_sender.entry((slot, *attempt, job.id, leg.clone())).or_default().push(results);
        }
        let attempts = by_sender.into_iter().map(|((slot, attempt, ..), uploads)| (slot, attempt, uploads)).collect();
        Ok(Some(self.app.cpu.run(move || TestResults::of_attempts(attempts)).await))
    }

    /// `None` if no job has a mutation report.
    pub async fn mutants(self, jobs: &[CountedJob]) -> Result<Option<Mutants>> {
        let attached = self.attached(jobs, AttachmentKind::Mutants, Mutants::decode).await?;
        if attached.is_empty() {
            return Ok(None);
        }
        let reports: Vec<_> = attached.into_iter().map(|(.., mutants)| mutants).collect();
        let merging = move || {
            let mut all = Mutants::default();
            reports.into_iter().for_each(|mutants| all.merge(Arc::unwrap_or_clone(mutants)));
            all
        };
        Ok(Some(self.app.cpu.run(merging).await))
    }

    async fn attached<T: Send + Sync + 'static>(
        self,
        jobs: &[CountedJob],
        kind: AttachmentKind,
        decode: Decoder<[Blob], T>,
    ) -> Result<Vec<(&CountedJob, &Attachment, Arc<T>)>> {
        let mut attached = Vec::new();
        let own: Vec<_> = attachments::of_kind(jobs, kind).filter(|(job, _)| job.carried_from.is_none()).collect();
        for (job, attachment) in own {
            attached.push((job, attachment, self.chunked(attachment.manifest, decode).await?));
        }
        Ok(attached)
    }
}
