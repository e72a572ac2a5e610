use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::blob::{Blob, Kind};

/// A path, a line and a test.
type Run = (String, u32, String);

fn report(runs: &[Run]) -> Report {
    let mut by_path: BTreeMap<&str, (Vec<TestName>, Vec<_>)> = BTreeMap::new();
    for (path, line, test) in runs {
        let (names, runs) = by_path.entry(path).or_default();
        runs.push((*line, names.len() as u32));
        names.push(test.as_str().into());
    }
    let file = |(names, runs): (Vec<TestName>, _)| FileCoverage {
        tests: LineTests::new(&names, runs).map(Arc::new),
        ..FileCoverage::default()
    };
    by_path.into_iter().map(|(path, runs)| (path, file(runs))).collect()
}

fn runs_in(blobs: &[Blob], paths: &BTreeSet<&String>) -> BTreeSet<Run> {
    let (names, chunks): (Vec<_>, Vec<_>) = blobs.iter().cloned().partition(|blob| blob.is(Kind::TestNames));
    let (names, mut runs) = (TestNames::decode(&names).unwrap(), BTreeSet::new());
    for chunk in chunks.iter().map(|blob| TestsChunk::decode(blob).unwrap()) {
        for &path in paths {
            let Some(tests) = chunk.file(path, &names).unwrap() else { continue };
            for &(line, set) in tests.lines() {
                runs.extend(tests.names_in(set).map(|name| (path.clone(), line, name.to_owned())));
            }
        }
    }
    runs
}

#[test]
fn a_new_test_changes_few_blobs() {
    let run = |test: u32| (format!("src/{:04}.py", test / 10), 1 + test % 3, format!("test_{test:05}"));
    let mut runs: Vec<_> = (0..10_000).map(run).collect();
    let before = encode(&report(&runs)).unwrap();
    runs.push(("src/0000.py".to_owned(), 1, "test_00000_again".to_owned()));
    let changed = encode(&report(&runs)).unwrap().into_iter().filter(|blob| !before.contains(blob)).count();
    assert!(before.len() > 50 && changed <= 4, "{changed} of {}", before.len());
}

#[test]
fn a_report_with_no_tests_has_no_blobs() {
    assert_eq!(encode(&Report::from_iter([("a.py", FileCoverage::from_hits([Some(1)]))])).unwrap(), []);
}

fn any_runs() -> impl Strategy<Value = Vec<Run>> {
    prop::collection::vec(("[a-f]{1,2}", 1..6u32, "[p-t]{1,2}"), 1..60)
}

proptest! {
    #[test]
    fn tests_survive_merging_and_encoding(ours in any_runs(), theirs in any_runs()) {
        let (mut merged, all) = (report(&ours), [ours, theirs.clone()].concat());
        merged.merge(report(&theirs));
        let blobs = encode(&merged).unwrap();
        prop_assert_eq!(check(&blobs)?.0.len(), blobs.len());
        prop_assert_eq!(&blobs, &encode(&report(&all)).unwrap());
        prop_assert_eq!(runs_in(&blobs, &merged.files.keys().collect()), BTreeSet::from_iter(all));
    }

    #[test]
    fn a_damaged_blob_is_refused_or_can_be_read(runs in any_runs(), which: Index, at: Index, byte in 0..8u8) {
        let mut blobs = encode(&report(&runs)).unwrap();
        let mut bytes = which.get(&blobs).bytes().to_vec();
        *at.get_mut(&mut bytes) = byte;
        *which.get_mut(&mut blobs) = Blob::from_bytes(bytes);
        if check(&blobs).is_ok() {
            let read = runs_in(&blobs, &runs.iter().map(|(path, ..)| path).collect());
            prop_assert!(read.iter().all(|(_, line, name)| *line > 0 && !name.is_empty()));
        }
    }
}
