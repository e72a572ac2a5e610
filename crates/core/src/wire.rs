//! The messages of Coverline's own upload protocol.
//!
//! A client asks what the server lacks, sends that, and then names the whole job by its content addresses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::attachments::AttachmentKind;
use crate::blob::{Address, DecodeError};
use crate::chunk::ChunkRef;
use crate::codeowners::Dialect;
use crate::compare::Flips;
use crate::judge::Peaks;
use crate::settings::{Inherited, Layer};
use crate::upload::{CommitFacts, FinishFacts, JobFacts};
use crate::{BuildId, GitBlobId, Label, Sha};

/// JSON [`Inventory`] in; the part of it that the server lacks out.
pub const MISSING_ROUTE: &str = "/api/v2/uploads/missing";
/// [`Content::encode`] in; 204 out.
pub const CONTENT_ROUTE: &str = "/api/v2/uploads/content";
/// JSON [`SourcesQuestion`] in; [`WantedSources`] out. It follows the content and comes before the job.
pub const SOURCES_ROUTE: &str = "/api/v2/uploads/sources";
/// JSON [`NewJob`] in; [`Receipt`] out. A 409 means that content has gone missing: start again.
pub const JOB_ROUTE: &str = "/api/v2/uploads";
/// JSON [`Finish`] in; [`Receipt`] out.
pub const FINISH_ROUTE: &str = "/api/v2/uploads/finish";

/// The most commits in one question for a [`Baseline`], which keeps its address under the usual proxy's 8 KB.
pub const MAX_BASELINE_COMMITS: usize = 150;

/// How an owner's upload token begins. It names no repository, so a request with it has [`REPOSITORY_HEADER`].
pub const OWNER_TOKEN_PREFIX: &str = "cvl_owner_";
/// The `owner/name` or `forge/owner/name` of the repository, for an owner's token or a fork's pull request.
pub const REPOSITORY_HEADER: &str = "coverline-repository";
/// With no token, that pull request's number.
pub const PULL_REQUEST_HEADER: &str = "coverline-pull-request";

/// The repository's own settings file.
pub const SETTINGS_FILE: &str = ".coverline.toml";

/// The first byte of an encoded [`Content`]. The blobs in it have versions of their own.
const CONTENT_VERSION: u8 = 1;
/// Clients send content in batches of about this many compressed bytes.
pub const CONTENT_BATCH_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Inventory {
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub blobs: Vec<Address>,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub texts: Vec<GitBlobId>,
}

/// Blobs and source texts, each passed through [`crate::blob::compress`]. The server works out their names itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub blobs: Vec<ByteBuf>,
    pub texts: Vec<ByteBuf>,
}

impl Content {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![CONTENT_VERSION];
        bytes.reserve(self.blobs.iter().chain(&self.texts).map(|item| item.len() + size_of::<u64>()).sum());
        postcard::to_extend(self, bytes).expect("writing plain data to memory cannot fail")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        match bytes {
            [CONTENT_VERSION, body @ ..] => postcard::from_bytes(body).map_err(DecodeError::damaged),
            [version, ..] => Err(DecodeError::Version { found: *version, known: CONTENT_VERSION }),
            [] => Err(DecodeError::damaged("it is empty")),
        }
    }
}

/// Which files are source depends on settings and on earlier builds, which only the server knows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SourcesQuestion {
    pub commit: CommitFacts,
    /// The chunks of the commit's file list, in order.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub tree: Vec<Address>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WantedSources {
    /// The changed source files whose text the server lacks.
    pub paths: Vec<String>,
    /// The changed files whose text in the commit's parent it lacks. Null unless the parent's build is sure to be
    /// the base, and its file list shows a change of limited size.
    #[serde(default)]
    pub lacks_earlier: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NewJob {
    pub commit: CommitFacts,
    pub job: JobFacts,
    /// The report's chunks, in order.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Object>))]
    pub report: Vec<ChunkRef>,
    /// The chunks of the commit's file list, in order.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    #[serde(default)]
    pub tree: Option<Vec<Address>>,
    /// The measured files that are edited or untracked. The job is refused if the commit was measured without that work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncommitted: Vec<String>,
    /// The blobs of each of `tests_by_line`, `test_results` and `mutants` that the job has, in order.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, Vec<String>>))]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attachments: BTreeMap<AttachmentKind, Vec<Address>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finish {
    pub commit: CommitFacts,
    pub finish: FinishFacts,
    /// Needed only by a build that has no job of its own, to tell which carried files changed.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    #[serde(default)]
    pub tree: Option<Vec<Address>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub build_id: i64,
    /// The build's page.
    pub url: String,
    pub message: String,
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// What a working tree is judged by, besides its own files.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Baseline {
    /// The keys that are set on the server.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub settings: Layer,
    /// The `owner`, `settings` and `locked` keys of each of the repository's owners, the nearest first.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Object>))]
    pub inherited: Inherited,
    pub build: Option<BaselineBuild>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BaselineBuild {
    #[cfg_attr(feature = "openapi", schema(value_type = i64))]
    pub id: BuildId,
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub sha: Sha,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub flags: Vec<Label>,
    /// By path and line, how coverage has come and gone with no edit.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub flips: Flips,
    /// The best totals so far, by the name of a `max_below_peak` check.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub peaks: Peaks,
    /// How the repository's forge reads `CODEOWNERS`, if the server knows.
    pub codeowners_dialect: Option<Dialect>,
    /// Whether any of its jobs says which tests ran each line.
    #[serde(default)]
    pub has_tests_by_line: bool,
}

/// The body of every refusal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Refusal {
    /// Always true: Coveralls clients look for it.
    pub error: bool,
    pub message: String,
}
