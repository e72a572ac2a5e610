//! Cleaning paths, and matching a report's to a repository's. The input is three lines of lists, split by commas.
#![no_main]

use coverline_core::{FileCoverage, Report, path};
use coverline_formats::paths::Resolver;
use coverline_formats::{Format, Parsed};
use coverline_fuzz::{check_report, parsed_reports, sow};

fn seeds() -> impl Iterator<Item = String> {
    parsed_reports().into_iter().map(|parsed| {
        let reported: Vec<_> = parsed.report.files.into_keys().collect();
        let options = "/ci/demo,js/report,/ci/demo/python,example.test/fare,go,,";
        format!("{},C:\\a\\..\\b.c\njs/fare.js,go/fare.go,cpp/main.cpp,a/main.cpp\n{options}", reported.join(","))
    })
}

libfuzzer_sys::fuzz_target!(init: sow("paths", seeds()), |input: &str| {
    let mut lines = input.split('\n').map(|line| line.split(','));
    let mut cleaned = || -> Vec<String> {
        let paths = lines.next().into_iter().flatten().map(path::clean);
        paths.inspect(|path| assert_eq!(&path::clean(path), path)).filter(|path| path::is_clean(path)).collect()
    };
    let (reported, tracked) = (cleaned(), cleaned());
    let mut options = lines.flatten();
    let [root, location, source_root, module, folder, strip, add] = [(); 7].map(|()| options.next().unwrap_or_default());
    let resolver = Resolver::new(tracked.iter().map(String::as_str)).root(root).go_module(module, folder);
    let resolver = resolver.strip_prefix(strip).add_prefix(add);
    let report: Report = reported.into_iter().map(|path| (path, FileCoverage::from_hits([Some(1)]))).collect();
    for format in [Format::Lcov, Format::Go, Format::Jacoco] {
        let source_roots = vec![source_root.to_owned()];
        let parsed = Parsed { source_roots, ..Parsed::new(format, report.clone()) };
        check_report(&resolver.resolve(parsed, Some(location)).report);
    }
});
