use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::{FileCoverage, GitBlobId, Report};

/// Files as their lines' texts and hits.
pub(crate) type Files = Vec<(&'static str, Vec<(String, Option<u64>)>)>;

fn text_of(lines: &[(String, Option<u64>)]) -> String {
    lines.iter().map(|(text, _)| format!("{text}\n")).collect()
}

pub(crate) fn report(files: &Files) -> Report {
    let file = |lines: &[(String, Option<u64>)]| {
        let mut file = FileCoverage::from_hits(lines.iter().map(|line| line.1));
        file.text = Some(TextDigest::Git(GitBlobId::of(text_of(lines).as_bytes())));
        file
    };
    files.iter().map(|(path, lines)| (*path, file(lines))).collect()
}

pub(crate) fn paired(before: &Files, now: &Files, evidence: &Evidence) -> Pairing {
    let texts = before.iter().chain(now).map(|(_, lines)| text_of(lines).into_bytes());
    let texts: HashMap<_, Arc<[u8]>> = texts.map(|text| (TextDigest::Git(GitBlobId::of(&text)), text.into())).collect();
    let mut pairing = Pairing::new(report(before), report(now), evidence);
    for version in pairing.wanted_texts() {
        version.text = version.digest.and_then(|digest| texts.get(&digest).cloned());
    }
    pairing
}

fn compare_with(before: &Files, now: &Files, evidence: &Evidence, excuses: Excuses) -> Vec<FileChange> {
    paired(before, now, evidence).compare(excuses, 1000).into_iter().map(|file| file.change).collect()
}

pub(crate) fn compare(before: &Files, now: &Files) -> Vec<FileChange> {
    compare_with(before, now, &Evidence::default(), Excuses { flips: &Flips::default(), without_absent_flags: None })
}

#[test]
fn a_path_is_an_ambiguous_change_only_if_it_may_be_an_edited_file_of_the_repository() {
    let tree = |edited: &str| {
        let paths = ["api/src/cart.py", "web/src/cart.py", "api/src/tax.py", "web/src/tax.py"];
        let file = |path: &str| (path.to_owned(), GitBlobId::of(&[u8::from(path == edited)]));
        Some(Arc::new(paths.into_iter().map(file).collect()))
    };
    let evidence = Evidence { tree_before: tree(""), tree_now: tree("web/src/cart.py"), changed: None };
    let ambiguous = ["src/cart.py", "/build/src/cart.py", "section-2/cart.py"];
    let others = ["src/tax.py", "lib/cart.py", "node_modules/shop/src/cart.py", "/usr/lib/src/cart.py"];
    let now = ambiguous.into_iter().chain(others).map(|path| (path, FileCoverage::from_hits([Some(0)]))).collect();
    assert_eq!(evidence.ambiguous_changes(&now), ambiguous.into());
}

/// Reads `one=1 two=0 brace`: each word is a line, with its hits if it is relevant. `>` indents.
pub(crate) fn lines(words: &str) -> Vec<(String, Option<u64>)> {
    let line = |word: &str| {
        let (text, hits) = word.split_once('=').map_or((word, None), |(text, hits)| (text, hits.parse().ok()));
        (text.replace('>', "    "), hits)
    };
    words.split_whitespace().map(line).collect()
}

fn moved(before: &Files, now: &Files) -> u64 {
    Tally::of(&compare(before, now)).excuse(Excuse::Moved)
}

fn any_files() -> impl Strategy<Value = Files> {
    let line = ("[a-f]", prop::option::of(0..2u64));
    let file = (prop::sample::select(&["a", "b", "c", "d"][..]), prop::collection::vec(line, 0..12));
    prop::collection::vec(file, 0..4).prop_map(|files| BTreeMap::from_iter(files).into_iter().collect())
}

proptest! {
    #[test]
    fn the_causes_add_up_to_the_change_in_totals(before in any_files(), now in any_files()) {
        use Cause::*;
        let tally = Tally::of(&compare(&before, &now));
        let sum = |causes: &[Cause]| causes.iter().map(|&cause| tally.cause(cause)).sum::<u64>();
        let (old, new) = (report(&before).totals(), report(&now).totals());
        prop_assert_eq!(
            old.lines.covered + sum(&[NewCovered, Gained, NewlyMeasuredCovered]),
            new.lines.covered + sum(&[Lost, UnmeasuredCovered, DeletedCovered])
        );
        prop_assert_eq!(
            old.lines.missed() + sum(&[NewMissed, Lost, NewlyMeasuredMissed]),
            new.lines.missed() + sum(&[Gained, UnmeasuredMissed, DeletedMissed])
        );
        prop_assert_eq!(tally.base_totals(new), old);
    }
}

#[test]
fn each_kind_of_line_has_its_cause() {
    let before = vec![("a", lines("keep=1 lose=1 gain=0 x y hit=1 miss=0 gone1=1 gone0=0 end=0"))];
    let now = vec![("a", lines("new1=1 new0=0 keep=1 lose=0 gain=1 x=1 y=0 hit miss end=0"))];
    assert_eq!(Tally::of(&compare(&before, &now)).causes, Cause::ALL.map(|cause| (cause, 1)).into());
}

#[test]
fn a_rename_is_followed_while_half_the_text_stays() {
    let before = vec![("old", lines("aa=1 bb=0 cc=1 dd=1"))];
    let kept = compare(&before, &vec![("new", lines("aa=1 bb=0 ee=1 ff=1"))]);
    assert_eq!((kept[0].renamed_from.as_deref(), Tally::of(&kept).patch()), (Some("old"), Some(Count::new(2, 2))));
    let rewritten = compare(&before, &vec![("new", lines("aa=1 gg=0 ee=1 ff=1"))]);
    assert_eq!(rewritten.iter().map(|file| file.text).collect::<Vec<_>>(), [TextChange::Added, TextChange::Deleted]);
}

#[test]
fn only_a_block_of_old_misses_is_excused_and_only_once() {
    let before = vec![("a", lines("p=1 q=1 r=1 s=1 one=0 two=1 three=0")), ("b", lines("x=1"))];
    let with = |b: &str| vec![("a", lines("p=1 q=1 r=1 s=1")), ("b", lines(b))];
    assert_eq!(moved(&before, &with("x=1 >one=0 >two=0 >three=0")), 2);
    assert_eq!(moved(&before, &with("x=1 one=0 two=1")), 0);
    assert_eq!(moved(&before, &with("one=0 two=1 three=0 x=1 one=0 two=1 three=0")), 2);
    let flat = vec![("a", lines("top=1 one=0 two=0 three=0 end=1"))];
    assert_eq!(moved(&flat, &vec![("a", lines("top=1 >one=0 >two=0 >three=0 end=1"))]), 3);
    assert_eq!(moved(&flat, &vec![("a", lines("top=1 one=0 >two=0 three=0 end=1"))]), 0);
}

#[test]
fn a_file_that_was_there_all_along_is_newly_measured() {
    let now = vec![("old.rs", lines("a=0 b=1"))];
    let tree = Arc::new([("old.rs".to_owned(), GitBlobId::of(b"a\nb\n"))].into_iter().collect());
    let by_tree = Evidence { tree_before: Some(tree), ..Evidence::default() };
    let by_forge = Evidence { changed: Some(BTreeMap::new()), ..Evidence::default() };
    for evidence in [by_tree, by_forge] {
        let excuses = Excuses { flips: &Flips::default(), without_absent_flags: None };
        let tally = Tally::of(&compare_with(&Vec::new(), &now, &evidence, excuses));
        assert_eq!((tally.patch(), tally.cause(Cause::NewlyMeasuredMissed)), (Some(Count::default()), 1));
    }
}

#[test]
fn a_line_is_flaky_after_three_flips_and_until_they_age_or_its_file_changes() {
    let file = |hits: u64| vec![("a", lines(&format!("steady=1 racy={hits}")))];
    let flips =
        [0, 1, 0].iter().fold(Flips::default(), |flips, &hits| flips.after(&compare(&file(hits), &file(1 - hits))));
    assert!(flips.is_flaky("a", 2) && !flips.is_flaky("a", 1));
    assert_eq!(flips.flaky_lines().next().unwrap().2.history(), [false, true, false, true]);
    let aged = |builds| (0..builds).fold(flips.clone(), |flips, _| flips.after(&[]));
    assert!(aged(16).is_flaky("a", 2) && !aged(17).is_flaky("a", 2) && aged(19).is_empty());
    assert!(flips.after(&compare(&file(1), &vec![("a", lines("steady=1 racy=1 more"))])).is_empty());
}

#[test]
fn a_line_that_only_an_absent_flag_covered_is_excused() {
    let present = report(&vec![("a", lines("unit=1 nightly=0"))]);
    let excuses = Excuses { flips: &Flips::default(), without_absent_flags: Some(&present) };
    let (before, now) = (vec![("a", lines("unit=1 nightly=1"))], vec![("a", lines("unit=0 nightly=0"))]);
    let changes = compare_with(&before, &now, &Evidence::default(), excuses);
    assert_eq!(changes[0].lines.iter().map(|line| line.excuse).collect::<Vec<_>>(), [None, Some(Excuse::Absent)]);
}
