//! Whatever is done to encoded data, every decoder refuses it or gives something that can be used.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::blob::{self, Blob};
use crate::chunk::{self, Chunk, ChunkRef};
use crate::compare::{Details, Evidence, Excuses, Flips, Pairing, Tally};
use crate::listing::{FileTotals, Listing};
use crate::manifest::Manifest;
use crate::settings::{Settings, SettingsFile};
use crate::tree::Tree;
use crate::wire::Content;
use crate::{FileCoverage, GitBlobId, Report};

const PATHS: [&str; 3] = ["a.rs", "a/b.rs", "a/c/é.rs"];
const SETTINGS: &str =
    "min_patch = 80.5\nignore = ['*.{a,b}', '/c/[d-e]']\n[components.f]\npaths = ['g/**']\nmax_drop = 1\n";

fn report(hits: u64) -> Report {
    PATHS.map(|path| (path, FileCoverage::from_hits([Some(hits), None, Some(300)]))).into_iter().collect()
}

/// One of each kind but the counts.
fn blobs() -> Vec<Vec<u8>> {
    let chunk = chunk::encode(&report(1)).remove(0);
    let excuses = Excuses { flips: &Flips::default(), without_absent_flags: None };
    let files = Pairing::new(report(1), report(0), &Evidence::default()).compare(excuses, 1000);
    let files: Vec<_> = files.into_iter().map(|file| file.change).collect();
    let totals = PATHS.map(|path| FileTotals { path: path.to_owned(), totals: report(1).totals() });
    let blobs = [
        Manifest(vec![(chunk.first_path.clone(), chunk.reference())]).encode(),
        chunk.shape,
        Listing::new(totals.into()).encode().remove(0).1,
        PATHS.map(|path| (path.to_owned(), GitBlobId::of(b""))).into_iter().collect::<Tree>().encode().remove(0),
        Flips::default().after(&files).encode(),
        Details { files, unreported_paths: Vec::new() }.encode(),
    ];
    blobs.map(|blob| blob.bytes().to_vec()).into()
}

fn mutated(originals: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let edit = (any::<Index>(), 0..2_usize, prop::collection::vec(any::<u8>(), 0..3));
    (select(originals), prop::collection::vec(edit, 1..3)).prop_map(|(mut bytes, edits)| {
        for (place, removed, added) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..start + removed, added);
        }
        bytes
    })
}

fn content() -> Vec<u8> {
    Content { blobs: blobs().iter().map(|bytes| blob::compress(bytes).into()).collect(), texts: Vec::new() }.encode()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mutated_blob_is_refused_or_usable(bytes in mutated(blobs())) {
        let blob = Blob::from_bytes(bytes);
        for (_, file) in (Chunk { shape: blob.clone(), ..chunk::encode(&report(1)).remove(0) }).decode().unwrap_or_default() {
            prop_assert!(file.lines().is_sorted_by(|a, b| a.number < b.number));
        }
        if let Ok(tree) = Tree::decode([&blob]) {
            prop_assert!(tree.iter().all(|(path, id)| tree.get(path) == Some(id)));
        }
        if let Ok(listing) = Listing::decode([&blob]) {
            prop_assert!(listing.children("").len() <= listing.files().len());
        }
        if let Ok(manifest) = Manifest::<ChunkRef>::decode(&blob) {
            prop_assert_eq!(Manifest::decode(&manifest.encode())?, manifest);
        }
        if let Ok(details) = Details::decode(&blob) {
            prop_assert!(Tally::of(&details.files).lost.files <= details.files.len() as u64);
        }
        if let Ok(flips) = Flips::decode(&blob) {
            prop_assert!(flips.flaky_lines().all(|(.., line)| line.history().len() <= 20));
        }
    }

    #[test]
    fn mutated_content_is_refused_or_bounded(bytes in mutated(vec![content()])) {
        for packed in Content::decode(&bytes).unwrap_or_default().blobs {
            prop_assert!(blob::decompress(&packed).unwrap_or_default().len() <= blob::MAX_BYTES);
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mutated_settings_file_gives_settings_that_can_be_stored(bytes in mutated(vec![SETTINGS.into()])) {
        let settings = Settings::resolve(&SettingsFile::read(&String::from_utf8_lossy(&bytes)).layer);
        prop_assert_eq!(serde_json::from_value::<Settings>(serde_json::json!(settings))?, settings);
    }
}
