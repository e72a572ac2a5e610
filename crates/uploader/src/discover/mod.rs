//! Finds the reports that a test run left behind.

mod repeats;
mod search;
mod test_run;

use std::path::PathBuf;

use coverline_core::settings::Settings;
use coverline_core::{Report, path};
use coverline_formats::{ErrorKind, NoReport, Problem, ReadError};

pub use self::search::{Found, is_foreign};
use crate::checkout::Checkout;
use crate::console;
use crate::error::Error;
use crate::git::id_on_disk;
use crate::reports::{self, Matcher, Merged};

const FIXTURE_WORDS: &str = "test spec fixture sample example data snapshot golden";

/// Adds to `merged` the reports that this run wrote, each measurement once, and names what is passed over.
pub fn add(found: Found, checkout: &Checkout, matcher: &Matcher, merged: &mut Merged) -> Result<(), Error> {
    let mut read = Vec::new();
    for path in without_committed(found.reports, checkout, matcher, merged)? {
        match reports::read(&path) {
            Ok(unmatched) => read.push(matcher.apply_current(unmatched)?),
            Err(Error::Report { source: ReadError { problem: Problem::NotAReport(reason), .. }, .. })
                if reason == NoReport::OtherTestResults.reason() => {}
            // One package with no tests should not stop the others' upload.
            Err(Error::Report { source, .. })
                if matches!(source.kind(), ErrorKind::NoLineData | ErrorKind::NotAReport) =>
            {
                merged.warnings.push(format!("{} was skipped: {source}", path.display()));
            }
            Err(error) => return Err(error),
        }
    }
    // Of one run in several formats, the report that counts may not be the one that names the tests.
    let files = read.iter_mut().flat_map(|matched| &mut matched.report.files);
    let tests: Vec<_> = files.filter_map(|(path, file)| file.tests.take().map(|tests| (path.clone(), tests))).collect();
    let usual = Settings::default();
    let is_source = |path: &str| checkout.files.get(path).is_some() && !usual.is_test(path);
    repeats::without_repeats(read, &is_source, &mut merged.warnings)
        .into_iter()
        .for_each(|matched| merged.add(matched));
    for (path, tests) in tests {
        if let Some(file) = merged.report.files.get_mut(&path) {
            file.add_tests(Some(tests));
        }
    }
    let is_tracked = |file: &PathBuf| {
        checkout.git.is_some() && matcher.location(file).is_some_and(|path| checkout.files.get(&path).is_some())
    };
    let is_unread = |file: &PathBuf| !is_tracked(file) && !reports::is_one_of(file, &merged.inputs);
    let oddly_named: Vec<_> = found.oddly_named.into_iter().filter(is_unread).collect();
    if !oddly_named.is_empty() {
        let names = reports::names(&oddly_named);
        merged
            .warnings
            .push(format!("Skipped {names}: the search does not take that extension. To choose, name the reports."));
    }
    name_others(found.others.into_iter().filter(|(file, _)| !is_tracked(file)), merged);
    test_run::add(found.of_test_run, checkout, matcher, merged)
}

/// A warning is for what may be coverage that is now missing. What tools leave beside a report gets less.
fn name_others(others: impl Iterator<Item = (PathBuf, NoReport)>, merged: &mut Merged) {
    let mut by_content: Vec<(NoReport, Vec<PathBuf>)> = Vec::new();
    for (file, content) in others {
        match by_content.iter_mut().find(|(known, _)| *known == content) {
            Some((_, files)) => files.push(file),
            None => by_content.push((content, vec![file])),
        }
    }
    for (content, files) in by_content {
        let message = format!("Skipped {}: {}.", reports::names(&files), content.reason());
        match content {
            NoReport::Raw(data) if measures_any(&merged.report, data.extensions) => {}
            NoReport::Totals | NoReport::OtherService if !merged.inputs.is_empty() => console::note(message),
            _ => merged.warnings.push(message),
        }
    }
}

fn measures_any(report: &Report, extensions: &[&str]) -> bool {
    report.files.keys().filter_map(|file| path::extension(file)).any(|extension| extensions.contains(&extension))
}

/// A committed report that has not changed is a fixture or out of date. It serves only if there is no other, and the
/// tests wrote it again or nothing has changed since.
fn without_committed(
    candidates: Vec<PathBuf>,
    checkout: &Checkout,
    matcher: &Matcher,
    merged: &Merged,
) -> Result<Vec<PathBuf>, Error> {
    let Some(git) = &checkout.git else { return Ok(candidates) };
    let tracked_at = |candidate: &PathBuf| checkout.files.get(&matcher.location(candidate)?);
    let tracked: Vec<_> = candidates.iter().filter_map(tracked_at).collect();
    let touched = git.touched(&tracked)?;
    let tracked: Vec<_> = tracked.iter().map(|file| file.path.as_str()).collect();
    let committed_at = |candidate: &PathBuf| {
        let file = tracked_at(candidate)?;
        let is_rewritten = || id_on_disk(git.root(), &file.path) != file.indexed;
        (!touched.contains(file.path.as_str()) || !is_rewritten()).then_some(file.path.as_str())
    };
    let (mut committed, fresh): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|file| committed_at(file).is_some());
    committed.retain(|file| committed_at(file).is_some_and(|location| !search::mentions(FIXTURE_WORDS, location)));
    if fresh.is_empty() && merged.inputs.is_empty() {
        let is_current = |file: &PathBuf| {
            committed_at(file).is_some_and(|path| touched.contains(path) || git.is_last_change(path, &tracked))
        };
        let (current, outdated): (Vec<_>, Vec<_>) = committed.into_iter().partition(is_current);
        if outdated.is_empty() {
            return Ok(current);
        }
        return Err(Error::Usage(format!(
            "{} is committed, and nothing shows that it is of the present files. Run the tests with coverage on, or \
             name the report to use it all the same",
            reports::names(&outdated)
        )));
    }
    if !committed.is_empty() {
        console::note(format_args!("Skipped {}: committed and unchanged.", reports::names(&committed)));
    }
    Ok(fresh)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;
    use crate::reports::PathArgs;

    const LCOV: &str = "SF:a.go\nFN:1,main\nFNDA:1,main\nDA:1,1\nDA:2,0\nend_of_record\n";

    fn search(repo: &Scratch) -> Merged {
        try_search(repo).unwrap()
    }

    fn try_search(repo: &Scratch) -> Result<Merged, Error> {
        let checkout = repo.checkout();
        let matcher = Matcher::new(repo.path(), &checkout.files.paths().collect::<Vec<_>>(), &[], &PathArgs::default());
        let (mut found, mut merged) = (Found::default(), Merged::default());
        found.search(repo.path()).unwrap();
        add(found, &checkout, &matcher, &mut merged)?;
        Ok(merged)
    }

    fn discovered(repo: &Scratch) -> Vec<String> {
        search(repo).inputs.iter().map(|input| crate::walk::relative(input, repo.path()).unwrap()).collect()
    }

    /// Writes reports one minute apart.
    fn write_in_turn(repo: &Scratch, reports: &[(&str, &str)]) {
        for (minute, (name, text)) in (0..).zip(reports) {
            let file = std::fs::File::options().write(true).open(repo.write(name, text).path().join(name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(60 * minute)).unwrap();
        }
    }

    fn project() -> Scratch {
        let repo = Scratch::new();
        repo.write(".gitignore", "coverage/\n").write("a.go", "a\nb\n").write("tests/lcov.info", LCOV).commit("Start");
        repo
    }

    #[test]
    fn ignored_folders_are_searched_but_not_dependencies_or_fixtures() {
        let repo = project();
        repo.write("node_modules/pad/coverage/lcov.info", LCOV)
            .write("env/pyvenv.cfg", "")
            .write("env/lcov.info", LCOV);
        repo.write("manual.info", "This is the manual.\n");
        assert_eq!(discovered(&repo), [""; 0]);
        repo.write("coverage/lcov.info", LCOV);
        assert_eq!(discovered(&repo), ["coverage/lcov.info"]);
    }

    #[test]
    fn a_committed_report_is_the_last_resort() {
        let repo = project();
        repo.write("old.info", LCOV).commit("Keep a report");
        assert_eq!(discovered(&repo), ["old.info"]);
        repo.write("a.go", "a\nc\n").commit("Edit without testing");
        assert!(try_search(&repo).err().unwrap().to_string().contains("old.info is committed"));
        repo.write("new.info", &LCOV.replace("DA:2,0", "DA:2,1"));
        assert_eq!(discovered(&repo), ["new.info"]);
    }

    #[test]
    fn a_filtered_copy_wins_over_what_it_was_made_from() {
        let repo = project();
        let raw = format!("{LCOV}SF:a_test.go\nDA:1,1\nend_of_record\n");
        write_in_turn(
            &repo,
            &[("base.info", &raw.replace(",1\n", ",0\n")), ("total.info", &raw), ("clean.info", LCOV)],
        );
        assert_eq!(discovered(&repo), ["clean.info"]);
        assert!(search(&repo).warnings[0].contains("1 file more, such as a_test.go"));
    }

    #[test]
    fn a_newer_subset_replaces_source_only_if_its_name_says_that_it_is_filtered() {
        for (name, files) in [("smoke.info", 2), ("filtered.info", 1)] {
            let repo = project();
            repo.write("b.go", "a\nb\n").commit("Add b");
            write_in_turn(&repo, &[("unit.info", &format!("{LCOV}{}", LCOV.replace("a.go", "b.go"))), (name, LCOV)]);
            let merged = search(&repo);
            assert_eq!((merged.report.files.len(), merged.warnings.len()), (files, 1), "{name}");
        }
    }

    #[test]
    fn a_filtered_copy_in_which_nothing_ran_still_wins() {
        let repo = project();
        let unrun = "SF:a.go\nDA:1,0\nend_of_record\n";
        let raw = format!("{unrun}SF:a_test.go\nDA:1,1\nend_of_record\n");
        write_in_turn(&repo, &[("one.info", &raw), ("two.info", unrun)]);
        assert_eq!(discovered(&repo), ["two.info"]);
    }

    #[test]
    fn raw_data_is_named_in_folders_that_are_not_searched_for_reports() {
        for (file, command) in [
            (".nyc_output/1f3a.json", "nyc report"),
            (".tox/.coverage", "coverage xml"),
            (".tox/py312/.coverage.1", "coverage xml"),
            ("target/debug/deps/shop-1f3a.gcda", "grcov"),
        ] {
            let repo = project();
            repo.write(".tox/py312/pyvenv.cfg", "").write(file, "{}");
            let warnings = search(&repo).warnings.concat();
            assert!(warnings.contains(file) && warnings.contains(command), "{file}: {warnings}");
        }
    }

    #[test]
    fn long_results_of_jest_without_coverage_get_no_warning() {
        let repo = project();
        let results = format!(r#"{{"numTotalTests": 1, "testResults": ["{}"]}}"#, "a".repeat(100_000));
        repo.write("coverage/lcov.info", LCOV).write("coverage/jest.json", &results);
        assert_eq!((discovered(&repo), search(&repo).warnings), (vec!["coverage/lcov.info".to_owned()], Vec::new()));
    }

    #[test]
    fn another_run_is_not_taken_for_a_filters_input() {
        let repo = project();
        let raw = format!("{LCOV}SF:b.go\nDA:1,0\nend_of_record\n");
        write_in_turn(
            &repo,
            &[("e2e.info", "SF:b.go\nDA:1,1\nend_of_record\n"), ("raw.info", &raw), ("clean.info", LCOV)],
        );
        assert_eq!(search(&repo).report.files["b.go"].hits(1), Some(1));
    }

    #[test]
    fn a_report_with_an_added_extension_is_read_or_named() {
        let repo = project();
        let raw = format!("{LCOV}SF:a_test.go\nDA:1,1\nend_of_record\n");
        write_in_turn(&repo, &[("lcov.info.bak", LCOV), ("coverage.info", &raw), ("coverage.info.cleaned", LCOV)]);
        assert_eq!(discovered(&repo), ["coverage.info.cleaned"]);
        assert!(search(&repo).warnings.iter().any(|warning| warning.contains("lcov.info.bak: the search does not")));
    }

    #[test]
    fn a_merged_report_wins_over_its_parts() {
        let repo = project();
        repo.write("b.go", "a\nb\n").commit("Add b");
        let other = LCOV.replace("a.go", "b.go");
        write_in_turn(&repo, &[("a.info", LCOV), ("sum.info", &format!("{LCOV}{other}"))]);
        assert_eq!(discovered(&repo), ["sum.info"]);
        assert!(search(&repo).warnings[0].contains("upload it alone"));
        repo.write("b.info", &other);
        assert_eq!((discovered(&repo), search(&repo).warnings), (vec!["sum.info".to_owned()], Vec::new()));
    }

    #[test]
    fn only_what_may_be_missing_coverage_is_warned_of() {
        let repo = project();
        repo.write("coverage/lcov.info", LCOV).write("coverage/coverage-junit.xml", "<testsuites/>");
        repo.write("coverage/coverage-summary.json", r#"{"total": {"lines": {"pct": 50}}}"#);
        repo.write("recovery.json", "{}").write("covcounters.1.2", "").write("model.out", "TN: 5\nFN:3\n       | x\n");
        assert_eq!(search(&repo).warnings, [""; 0]);
        repo.write("api/coverage.json", "{}").write("api/.coverage", "");
        let warnings = search(&repo).warnings;
        assert!(warnings[0].contains("coverage xml") && warnings[1].contains("coverage.json: its content is in no"));
    }

    #[test]
    fn one_run_in_two_formats_counts_once_and_two_runs_add_up() {
        let repo = project();
        repo.write("coverage/lcov.info", LCOV).write("coverage/copy/lcov.info", LCOV);
        repo.write("coverage/c.out", "mode: set\na.go:1.1,1.9 1 1\na.go:2.1,2.9 1 0\n");
        assert_eq!(discovered(&repo), ["coverage/copy/lcov.info"]);
        repo.write("coverage/c.out", "mode: set\na.go:1.1,1.9 1 0\na.go:2.1,2.9 1 1\n");
        assert_eq!(discovered(&repo), ["coverage/copy/lcov.info", "coverage/c.out"]);
    }
}
