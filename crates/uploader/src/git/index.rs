//! Git's index. It is read here where possible, because each git process that lists or checks files reads all of it.

use std::borrow::Cow;
use std::path::Path;

use coverline_core::{GitBlobId, Sha};
use gix_index::entry::{Flags, Mode, Stat, stat};

use super::{Git, GitError, output};

const EXACT: stat::Options = stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

pub enum Index {
    Read(Box<gix_index::File>),
    /// As `ls-files` prints it. Only git can unfold a sparse index, and it knows some rare forms that the library does not.
    Listed(String),
}

pub struct Entry<'a> {
    pub path: Cow<'a, str>,
    pub mode: Mode,
    /// A repository that names objects by SHA-256 has no such id.
    pub id: Option<GitBlobId>,
    pub seen: Seen,
}

/// What git last saw of a file on disk.
#[derive(Clone, Copy)]
pub enum Seen {
    Unknown,
    /// The file is left out of a sparse checkout, or git is told not to look at it.
    Exempt,
    Stat(Stat),
    /// So shortly before the index was written that a later edit could have the same time.
    Racy(Stat),
}

pub fn stat_on_disk(file: &Path) -> Option<Stat> {
    Stat::from_fs(&gix_index::fs::Metadata::from_path_no_follow(file).ok()?).ok()
}

pub fn is_unchanged(seen: &Stat, file: &Path) -> bool {
    stat_on_disk(file).is_some_and(|found| found.matches(seen, EXACT))
}

impl Git {
    pub(super) fn index(&self) -> Result<Index, GitError> {
        // Git does not verify the checksum either.
        Ok(match gix_index::File::at(&self.index, self.hash, true, Default::default()) {
            Ok(file) if !file.is_sparse() => Index::Read(file.into()),
            _ => Index::Listed(String::from_utf8_lossy(&self.run(&["ls-files", "-z", "--stage"])?).into_owned()),
        })
    }
}

impl Index {
    /// A file in conflict comes several times.
    pub fn entries(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        match self {
            Self::Read(file) => Box::new(file.entries().iter().map(|entry| Entry {
                path: encoding_rs::UTF_8.decode_without_bom_handling(entry.path(file)).0,
                mode: entry.mode,
                id: entry.id.as_bytes().try_into().ok().map(GitBlobId),
                seen: match entry.stat {
                    _ if entry.flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID) => Seen::Exempt,
                    stat if stat.is_racy(file.timestamp(), EXACT) => Seen::Racy(stat),
                    stat => Seen::Stat(stat),
                },
            })),
            Self::Listed(listing) => Box::new(output::index_entries(listing).map(|entry| Entry {
                path: entry.path.into(),
                mode: Mode::from_bits_truncate(entry.mode),
                id: GitBlobId::from_hex(entry.id),
                seen: Seen::Unknown,
            })),
        }
    }

    /// The tree that the entries make up, if git has noted it.
    pub fn tree(&self) -> Option<Sha> {
        let Self::Read(file) = self else { return None };
        Sha::parse(&file.tree().filter(|noted| noted.num_entries.is_some())?.id.to_string())
    }
}
