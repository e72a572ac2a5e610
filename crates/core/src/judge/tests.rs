use std::collections::BTreeMap;

use super::*;
use crate::compare::tests::{Files, lines, paired, report};
use crate::compare::{Evidence, Flips};
use crate::figures::Verdict;
use crate::settings::SettingsFile;
use crate::{Branch, Count, FileCoverage, Line, Report, TextDigest};

fn settings(text: &str) -> Settings {
    let file = SettingsFile::read(text);
    assert_eq!(file.mistakes, []);
    Settings::resolve(&file.layer)
}

fn decide(rules: &str, now: &Report, whole: Pairing, adjust: impl FnOnce(&mut Change)) -> Decision {
    let settings = settings(rules);
    let within = |rules: &crate::settings::Rules| {
        now.files.iter().filter(|(path, _)| rules.covers(path)).map(|(_, file)| file.totals()).sum()
    };
    let components = settings.components.iter().map(|(name, rules)| (name.clone(), within(rules))).collect();
    let summary = Summary { measure: settings.measure(), totals: now.totals(), components, ..Summary::default() };
    let (flips, codeowners) = (Flips::default(), CodeOwners::default());
    let mut change = Change {
        whole,
        flags: BTreeMap::new(),
        excuses: Excuses { flips: &flips, without_absent_flags: None },
        base_coverage: BaseCoverage::Measured,
        fit: Fit::Exact,
        peaks: Peaks::new(),
        max_diff_lines: 1000,
        outliner: &|_, _, _| None,
        mutants: None,
        codeowners: &codeowners,
    };
    adjust(&mut change);
    judge(&settings, &summary, Some(change))
}

fn decide_files(rules: &str, before: &Files, now: &Files) -> Decision {
    decide(rules, &report(now), paired(before, now, &Evidence::default()), |_| {})
}

fn check(rules: &str, before: &str, now: &str) -> (CheckState, String) {
    let check = decide_files(rules, &vec![("a", lines(before))], &vec![("a", lines(now))]).checks.remove(0);
    (check.state, check.summary)
}

fn findings(decision: &Decision, check: Option<&str>) -> Vec<String> {
    decision.change.as_ref().unwrap().judgement.findings_of(check).iter().map(Finding::to_string).collect()
}

#[test]
fn a_fall_counts_only_as_far_as_the_change_caused_it() {
    assert_eq!(check("max_drop = 0", "a=1 b=0 c=1 d=1", "a=1 b=0").0, CheckState::Passed);
    assert_eq!(check("max_drop = 0", "a=1 b=0 brace", "a=1 b=0 brace=0").0, CheckState::Passed);
    assert_eq!(check("max_drop = 0", "a=1 typo=0", "a=1 fixed=0").0, CheckState::Passed);
    assert_eq!(check("max_drop = 50", "a=1 b=1", "a=1 b=0").0, CheckState::Passed);
    let lost = check("max_drop = 49.9", "a=1 b=1", "a=1 b=0");
    assert_eq!(lost, (CheckState::Failed, "Coverage fell by 50 points; the limit is 49.9".to_owned()));
}

#[test]
fn the_allowance_passes_a_tiny_change_only() {
    let rules = "min_patch = 80\npatch_allowance = 1";
    assert_eq!(check(rules, "a=1", "a=1 b=0").0, CheckState::Passed);
    let larger = check(rules, "a=1", "a=1 b=0 c=0 d=1");
    assert_eq!(larger, (CheckState::Failed, "1 of 3 new lines covered (33.33%); the minimum is 80%".to_owned()));
    assert_eq!(check("min_patch = 100", "a=1", "a=1 comment").0, CheckState::Passed);
}

#[test]
fn a_comparing_gate_is_skipped_without_a_base() {
    let summary = Summary { totals: Totals { lines: Count::new(1, 2), ..Totals::default() }, ..Summary::default() };
    let checks = judge(&settings("min_total = 50\nmax_lost = 0\nmin_branches = 1"), &summary, None).checks;
    let states: Vec<_> = checks.iter().map(|check| (check.name.as_str(), check.state.as_str())).collect();
    assert_eq!(states, [("min_total", "passed"), ("max_lost", "skipped"), ("min_branches", "skipped")]);
}

#[test]
fn an_edit_to_an_untested_line_cancels_out_in_its_own_hunk() {
    let decision = decide_files(
        "max_untested = 0",
        &vec![("a", lines("p=1 q=1 old=0"))],
        &vec![("a", lines("p=1 added=0 q=1 new=0"))],
    );
    assert_eq!(decision.checks[0].summary, "1 untested line added, besides 1 edited, already untested; the limit is 0");
    assert_eq!(findings(&decision, Some("max_untested")), ["a:2: Line 2 is new and not covered by tests"]);
    assert_eq!(findings(&decision, None)[1], "a:4: Line 4 is edited, already untested");
}

#[test]
fn a_moved_miss_is_excused_once_and_stays_in_the_total() {
    let before = vec![("a", lines("p=1 q=1 r=1 one=0 two=0 three=0")), ("b", lines("x=1"))];
    let now = vec![("a", lines("p=1 q=1 r=1 fresh=0")), ("b", lines("x=1 one=0 two=0 three=0"))];
    let decision = decide_files("max_untested = 0\nmin_total = 60", &before, &now);
    assert_eq!(findings(&decision, Some("max_untested")), ["a:4: Line 4 is new and not covered by tests"]);
    assert_eq!(decision.checks[1].summary, "Coverage is 50%; the minimum is 60%");
}

#[test]
fn a_component_has_only_its_own_lines() {
    let before = vec![("api/a", lines("p=1")), ("web/a", lines("q=1"))];
    let now = vec![("api/a", lines("p=1 r=0 s=0")), ("web/a", lines("q=0"))];
    let decision = decide_files("[components.api]\npaths = ['api']\nmax_drop = 0\ninformational = true", &before, &now);
    let own = "api/a:2: Lines 2 to 3 are new and not covered by tests";
    assert_eq!(findings(&decision, Some("components.api.max_drop")), [own]);
    assert_eq!(findings(&decision, None), [own, "web/a:1: Line 1 is no longer covered by tests"]);
    assert_eq!((decision.checks[0].state, Verdict::of_checks(&decision.checks)), (CheckState::Failed, Verdict::Passed));
}

#[test]
fn other_peoples_files_are_excused() {
    let before = vec![("mine", lines("p=1")), ("theirs", lines("q=1"))];
    let now = vec![("mine", lines("p=1 r=1")), ("theirs", lines("q=0 s=0"))];
    let own = |change: &mut Change| change.fit = Fit::OwnPaths([("mine".to_owned(), None)].into());
    let decision =
        decide("min_patch = 100\nmax_drop = 0", &report(&now), paired(&before, &now, &Evidence::default()), own);
    let change = decision.change.as_ref().unwrap();
    assert_eq!((change.judged.patch, change.tally.excuse(crate::compare::Excuse::Others)), (Count::new(1, 1), 2));
    assert_eq!((Verdict::of_checks(&decision.checks), findings(&decision, None).len()), (Verdict::Passed, 0));
}

/// One line that ran, in a file whose text is known only by this digest.
fn branching(digest: u8, taken: u32) -> Report {
    let mut file = FileCoverage::from_records(
        vec![Line { number: 1, hits: 1 }],
        Branch::counted(1, taken, 2).collect(),
        Vec::new(),
    );
    file.text = Some(TextDigest::Md5([digest; 16]));
    [("a", file)].into_iter().collect()
}

#[test]
fn a_branch_is_a_finding_only_where_a_check_counts_it() {
    let lose = |rules| {
        decide(rules, &branching(0, 1), Pairing::new(branching(0, 2), branching(0, 1), &Evidence::default()), |_| {})
    };
    assert_eq!(findings(&lose("max_drop = 0"), None).len(), 0);
    let pooled = lose("max_drop = 0\ncount_branches = true");
    assert_eq!(findings(&pooled, Some("max_drop")), ["a:1: Line 1 has a branch no longer taken by tests"]);
}

#[test]
fn unknown_text_is_an_error_only_for_the_gates_that_it_could_fail() {
    let pairing = Pairing::new(branching(0, 1), branching(1, 1), &Evidence::default());
    let decision = decide("min_patch = 100\nmin_patch_branches = 100\nmax_drop = 0", &branching(1, 1), pairing, |_| {});
    let states: Vec<_> = decision.checks.iter().map(|check| check.state.as_str()).collect();
    assert_eq!((states, Verdict::of_checks(&decision.checks)), (vec!["passed", "passed", "error"], Verdict::Error));
}

#[test]
fn a_change_that_lowers_nothing_passes_below_the_peak() {
    let peak = Totals { lines: Count::new(9, 10), ..Totals::default() };
    let decide = |now: &str| {
        let (before, now) = (vec![("a", lines("p=1 q=1 r=1 s=0"))], vec![("a", lines(now))]);
        let earlier = |change: &mut Change| change.peaks = [("max_below_peak".to_owned(), peak)].into();
        let decision =
            decide("max_below_peak = 5", &report(&now), paired(&before, &now, &Evidence::default()), earlier);
        (decision.checks[0].state, decision.peaks["max_below_peak"].lines)
    };
    assert_eq!(decide("p=1 q=1 r=1 s=0 t=1"), (CheckState::Passed, peak.lines));
    assert_eq!(decide("p=1 q=1 r=1 s=0 t=0"), (CheckState::Failed, peak.lines));
    assert_eq!(decide("p=1 q=1 r=1 s=1"), (CheckState::Passed, Count::new(4, 4)));
}
