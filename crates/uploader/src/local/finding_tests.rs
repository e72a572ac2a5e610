//! Bringing a working tree's findings their tests.

use std::path::Path;
use std::sync::Arc;

use coverline_core::judge::{JudgedChange, TestRun};
use coverline_core::line_tests::TestsOfJobs;
use coverline_core::test_results::TestResults;
use coverline_core::{BuildId, Label, Report, text};

use crate::client::Client;
use crate::console;
use crate::git::read_inside;

/// Where the tests of the base's lines are.
pub enum BaseTests<'a> {
    InReport(&'a Report),
    OnServer(&'a Client, BuildId),
}

pub fn name(
    change: &mut JudgedChange,
    root: &Path,
    report: &Report,
    flag: Option<&Label>,
    results: Option<&TestResults>,
    base: &BaseTests,
) {
    let mut files = change.judgement.files_to_name_tests_in(&change.files);
    let mut has_server_failed = false;
    for (path, file) in &mut files {
        file.before = match (base, &file.lost_from) {
            (BaseTests::InReport(before), Some(base_path)) => TestsOfJobs::in_report(before.files.get(base_path), flag),
            (BaseTests::OnServer(client, build), Some(base_path)) if !has_server_failed => {
                client.tests_of_file(*build, base_path).map_or_else(
                    |error| {
                        console::warn(format_args!("Going on without the tests that ran the base's lines: {error}"));
                        has_server_failed = true;
                        TestsOfJobs::default()
                    },
                    TestsOfJobs::from,
                )
            }
            _ => TestsOfJobs::default(),
        };
        if let Some(coverage) =
            report.files.get(path).filter(|coverage| file.has_new_misses && coverage.tests.is_some())
        {
            (file.now, file.coverage) = (TestsOfJobs::in_report(Some(coverage), flag), coverage.clone());
            file.text = read_inside(root, path).map(|bytes| text::decode(&bytes).into());
        }
    }
    let mut names: Vec<_> = report.tests().flat_map(|(_, tests)| tests.names()).cloned().collect();
    names.sort_unstable();
    names.dedup();
    let run = TestRun { names: vec![names.as_slice()], results, has_all_results: true };
    change.judgement.name_tests(&change.files, &files, &run, &|language, text, focus| {
        coverline_syntax::outline(language, text, focus).map(Arc::new)
    });
}
