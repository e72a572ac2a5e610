use coverline_core::{Branch, FileCoverage, Function, Line, Report};
use coverline_formats::write;

use crate::{dialects, functions, lines, read, real_reports};

fn reports() -> Vec<Report> {
    let functions = [("twin", 1, 0), ("twin", 5, 2), ("12,13", 7, 1), ("a<b> & \"c\"", 0, 1)];
    let awkward = FileCoverage::from_records(
        vec![Line { number: 1, hits: u64::MAX }],
        Branch::counted(1, 1, 3).collect(),
        functions.map(|(symbol, line, hits)| Function::new(symbol, line, hits)).into(),
    );
    let texts = real_reports().into_values().chain(dialects::ALL.map(String::from));
    texts.map(|text| read(text).report).chain([Report::from_iter([("r & d/<größe>.c", awkward)])]).collect()
}

fn files(report: &Report) -> impl Iterator<Item = (&str, &FileCoverage)> {
    report.files.iter().map(|(path, file)| (path.as_str(), file))
}

#[test]
fn lcov_loses_nothing() {
    for report in reports() {
        let mut written = Vec::new();
        write::lcov(files(&report), &mut written).unwrap();
        assert_eq!(read(written).report, report);
    }
}

#[test]
fn lcov_spells_numbers_of_every_length() {
    let report = Report::from_iter([("a.c", FileCoverage::from_hits((0..=1000).map(Some)))]);
    let mut written = Vec::new();
    write::lcov(files(&report), &mut written).unwrap();
    let rows: String = (0..=1000).map(|hits| format!("DA:{},{hits}\n", hits + 1)).collect();
    assert!(String::from_utf8(written).unwrap().contains(&rows));
}

#[test]
fn lcov_has_the_summaries_that_other_tools_expect() {
    let report = "TN:\nSF:a.c\nFN:1,f\nFNDA:2,f\nFNF:1\nFNH:1\nBRDA:1,0,0,2\nBRDA:1,0,1,0\nBRF:2\nBRH:1\n\
        DA:1,2\nDA:2,0\nLF:2\nLH:1\nend_of_record\n";
    let mut written = Vec::new();
    write::lcov(files(&read(report).report), &mut written).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), report);
}

#[test]
fn cobertura_keeps_lines_functions_and_the_branch_counts_of_lines() {
    for report in reports() {
        let mut written = Vec::new();
        write::cobertura(files(&report), &mut written).unwrap();
        let again = read(written).report;
        for (path, file) in files(&report) {
            let taken = |file: &FileCoverage, line| file.branches_on(line);
            let copy = &again.files[path];
            assert_eq!((lines(copy), functions(copy)), (lines(file), functions(file)));
            assert!(file.lines().all(|line| taken(copy, line.number) == taken(file, line.number)), "{path}");
        }
    }
}
