//! What a job carries beside its coverage. Each attachment is a list of blobs, which a manifest names.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::blob::{self, Address, Blob, DecodeError, Kind};
use crate::figures::CountedJob;
use crate::line_tests::TestNames;
use crate::mutants::Mutants;
use crate::test_results::TestResults;
use crate::{Label, Report, line_tests};

/// The most that the blobs of one attachment may expand to.
pub const MAX_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    TestsByLine,
    TestResults,
    Mutants,
}

impl AttachmentKind {
    /// Whether a client may send this blob as part of an attachment.
    pub fn any_holds(blob: &Blob) -> bool {
        [Kind::TestNames, Kind::TestLines, Kind::TestResults, Kind::Mutants].into_iter().any(|kind| blob.is(kind))
    }

    /// Reads all of an attachment, so that a bad one never fails a build later. Gives each blob's key in the manifest,
    /// and the names of the tests by line.
    pub fn check(self, blobs: &[Blob]) -> Result<(Vec<String>, Option<TestNames>), DecodeError> {
        match self {
            Self::TestsByLine => return line_tests::check(blobs).map(|(keys, names)| (keys, Some(names))),
            Self::TestResults => drop(TestResults::decode(blobs)?),
            Self::Mutants => drop(Mutants::decode(blobs)?),
        }
        Ok((vec![String::new(); blobs.len()], None))
    }
}

impl fmt::Display for AttachmentKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::TestsByLine => "tests by line",
            Self::TestResults => "test results",
            Self::Mutants => "mutants",
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "The job's {0} were left out: they are past the fixed limit of {whole} MiB, or {part} MiB in one piece. Upload them as \
     several jobs.",
    whole = MAX_BYTES >> 20,
    part = blob::MAX_BYTES >> 20
)]
pub struct TooLarge(pub AttachmentKind);

/// A job's attachments before they are stored.
#[derive(Clone, Debug, Default)]
pub struct Encoded(BTreeMap<AttachmentKind, Vec<Blob>>);

impl Encoded {
    /// No blobs are no attachment.
    pub fn add(&mut self, kind: AttachmentKind, blobs: Vec<Blob>) -> Result<(), TooLarge> {
        let sizes = || blobs.iter().map(|blob| blob.bytes().len());
        if sizes().sum::<usize>() > MAX_BYTES || sizes().any(|bytes| bytes > blob::MAX_BYTES) {
            return Err(TooLarge(kind));
        }
        self.0.extend((!blobs.is_empty()).then_some((kind, blobs)));
        Ok(())
    }

    pub fn add_tests_by_line(&mut self, report: &Report) -> Result<(), TooLarge> {
        self.add(AttachmentKind::TestsByLine, line_tests::encode(report)?)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_kinds(self) -> impl Iterator<Item = (AttachmentKind, Vec<Blob>)> {
        self.0.into_iter()
    }
}

/// The manifests of the attachments that one upload brought.
pub type Manifests = BTreeMap<AttachmentKind, Address>;

/// A stored attachment of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub manifest: Address,
    /// The CI job that sent it. Legs of a matrix that have equal coverage are one job, but their tests can differ.
    pub leg: Option<Label>,
    pub attempt: i32,
}

/// A job's attachments once an upload has brought its own, oldest first. The earlier ones stay: an upload with equal
/// coverage may be a retry, but it may also be a shard that ran other tests or tried other mutants.
pub fn updated(known: &[Attachment], brought: &Manifests, leg: Option<&Label>, attempt: i32) -> Vec<Attachment> {
    let brought = brought.iter().map(|(&kind, &manifest)| Attachment { kind, manifest, leg: leg.cloned(), attempt });
    known.iter().cloned().chain(brought.filter(|new| !known.contains(new))).collect()
}

/// In the order of `jobs`.
pub fn of_kind(jobs: &[CountedJob], kind: AttachmentKind) -> std::vec::IntoIter<(&CountedJob, &Attachment)> {
    let all = jobs.iter().flat_map(|job| job.attachments.iter().map(move |attachment| (job, attachment)));
    all.filter(|(_, attachment)| attachment.kind == kind).collect::<Vec<_>>().into_iter()
}
