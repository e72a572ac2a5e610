//! A commit and the working tree as the two sides of a comparison, with the texts that the judge asks for.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use coverline_core::compare::{Evidence, Pairing, Side};
use coverline_core::judge::BaseCoverage;
use coverline_core::settings::Settings;
use coverline_core::tree::Tree;
use coverline_core::{FileCoverage, GitBlobId, Report, Sha, TextDigest, path, text};

use super::WorkingTree;
use crate::git::{Earlier, GitError, read_inside};

type Texts = HashMap<GitBlobId, Arc<[u8]>>;
type TextsByPath = HashMap<String, Option<Arc<[u8]>>>;

pub struct Sides<'a> {
    tree: &'a WorkingTree,
    now: &'a Report,
    settings: &'a Settings,
    evidence: Evidence,
    /// Each path that differs, with its text in the commit if it was there.
    changed: BTreeMap<String, Option<GitBlobId>>,
    /// From the start, it has the earlier texts that git knows under other ids.
    already_read: RefCell<Texts>,
}

impl<'a> Sides<'a> {
    pub fn new(tree: &'a WorkingTree, commit: &Sha, now: &'a Report, settings: &'a Settings) -> Result<Self, GitError> {
        let (files, mut already_read) = (&tree.checkout.files, Texts::new());
        // Reading every untracked file could mean a whole folder of build output.
        let untracked =
            files.untracked.iter().filter(|path| now.files.contains_key(*path) || settings.may_be_source(path));
        let mut changed: BTreeMap<_, _> = untracked.map(|path| (path.clone(), None)).collect();
        for edit in tree.git.edits_since(commit)? {
            let earlier = match edit.earlier {
                Earlier::Absent => None,
                Earlier::Text(id) => Some(id),
                Earlier::Unnamed => tree.git.text_at(commit, &edit.path).map(|text| {
                    let id = GitBlobId::of(&text);
                    already_read.insert(id, text::decode(&text).into());
                    id
                }),
            };
            changed.insert(edit.path, earlier);
        }
        // An unchanged file needs only a name that both sides share.
        let unchanged = files.tracked.iter().filter(|file| !changed.contains_key(&file.path));
        let unchanged = unchanged
            .map(|file| (file.path.clone(), file.indexed.unwrap_or_else(|| GitBlobId::of(file.path.as_bytes()))));
        let on_disk = |path: &String| Some((path.clone(), GitBlobId::of(&read_inside(&tree.checkout.root, path)?)));
        let tree_now: Tree = unchanged.clone().chain(changed.keys().filter_map(on_disk)).collect();
        let tree_before: Tree =
            unchanged.chain(changed.iter().filter_map(|(path, id)| Some((path.clone(), (*id)?)))).collect();
        changed.retain(|path, earlier| tree_now.get(path) != *earlier);
        let evidence =
            Evidence { tree_before: Some(tree_before.into()), tree_now: Some(tree_now.into()), changed: None };
        Ok(Self { tree, now, settings, evidence, changed, already_read: already_read.into() })
    }

    pub fn are_equal(&self) -> bool {
        self.changed.is_empty()
    }

    /// Stands in for the base's coverage: every line is missed, in the changed files that it is likely to have measured.
    pub fn all_missed(&self) -> Result<Report, GitError> {
        let kinds: HashSet<_> = self.now.files.keys().filter_map(|path| path::extension(path)).collect();
        let was_measured = |path: &str| {
            let is_removed_code =
                self.evidence.is_gone(path) && path::extension(path).is_some_and(|kind| kinds.contains(kind));
            is_removed_code || self.now.files.contains_key(path)
        };
        let missed = |text: &[u8]| {
            FileCoverage::from_hits(text::lines(text).map(|line| (!line.trim_ascii().is_empty()).then_some(0)))
        };
        let texts = self.earlier_texts_of(was_measured)?;
        Ok(texts.into_iter().filter_map(|(path, text)| Some((path, missed(&text?)))).collect())
    }

    /// Every changed path, with its text in the commit if the report has that file.
    pub fn earlier_texts(&self) -> Result<TextsByPath, GitError> {
        self.earlier_texts_of(|path| self.now.files.contains_key(path) || self.settings.may_be_source(path))
    }

    fn earlier_texts_of(&self, is_wanted: impl Fn(&str) -> bool) -> Result<TextsByPath, GitError> {
        let wanted = |(path, id): (&String, &Option<GitBlobId>)| id.filter(|_| is_wanted(path));
        let texts = self.read(self.changed.iter().filter_map(wanted).collect())?;
        let text = |file| wanted(file).and_then(|id| texts.get(&id).cloned());
        Ok(self.changed.iter().map(|file| (file.0.clone(), text(file))).collect())
    }

    pub fn pairing(&self, before: &Report, coverage: BaseCoverage) -> Result<Pairing, GitError> {
        let mut pairing = self.pair(before, coverage);
        pairing.add_unreported_sources(self.now, &self.evidence, self.settings);
        self.with_texts(pairing)
    }

    /// A file that one flag lacks may be another's, so a flag has no unreported files.
    pub fn pairing_of_flag(&self, before: &Report, coverage: BaseCoverage) -> Result<Pairing, GitError> {
        self.with_texts(self.pair(before, coverage))
    }

    fn pair(&self, before: &Report, coverage: BaseCoverage) -> Pairing {
        let ambiguous = self.evidence.ambiguous_changes(self.now);
        let differs = |path: &String| match (coverage, before.files.get(path).zip(self.now.files.get(path))) {
            _ if self.settings.ignore.matches(path) => false,
            (BaseCoverage::Assumed, _) => self.changed.contains_key(path) || ambiguous.contains(path.as_str()),
            (BaseCoverage::Measured, both) => !both.is_some_and(|(old, new)| self.evidence.is_settled(path, old, new)),
        };
        let differing = |report: &Report| {
            report.files.iter().filter(|(path, _)| differs(path)).map(|(path, file)| (path, file.clone())).collect()
        };
        let mut pairing = Pairing::new(differing(before), differing(self.now), &self.evidence);
        pairing.mark_foreign_files(self.now, &self.evidence);
        pairing
    }

    fn with_texts(&self, mut pairing: Pairing) -> Result<Pairing, GitError> {
        let mut in_git = Vec::new();
        for version in pairing.wanted_texts() {
            if version.side == Side::Now || !self.changed.contains_key(&version.path) {
                version.text =
                    read_inside(&self.tree.checkout.root, &version.path).map(|text| text::decode(&text).into());
            }
            if let (None, Some(TextDigest::Git(id))) = (&version.text, version.digest) {
                in_git.push((id, version));
            }
        }
        let texts = self.read(in_git.iter().map(|(id, _)| *id).collect())?;
        in_git.into_iter().for_each(|(id, version)| version.text = texts.get(&id).cloned());
        Ok(pairing)
    }

    fn read(&self, mut ids: Vec<GitBlobId>) -> Result<RefMut<'_, Texts>, GitError> {
        let (git, mut texts) = (&self.tree.git, self.already_read.borrow_mut());
        ids.retain(|id| !texts.contains_key(id));
        for is_last_try in [false, true] {
            git.read_texts(&ids, |text| {
                texts.insert(GitBlobId::of(text), text::decode(text).into());
                Ok::<_, GitError>(())
            })?;
            ids.retain(|id| !texts.contains_key(id));
            // A blobless clone has left earlier texts on `origin`.
            if is_last_try || ids.is_empty() || !git.fetch_texts(&ids) {
                break;
            }
        }
        Ok(texts)
    }
}
