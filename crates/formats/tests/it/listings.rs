//! Annotated source that real tools wrote for the programs in `fixtures/`.

use coverline_formats::{ErrorKind, Format};

use crate::{branches, fraction, functions, lines, read, real_reports, try_read};

const GCOV: &str = include_str!("../fixtures/listings/gcov.txt");
const GCOV_IN_COLOUR: &str = include_str!("../fixtures/listings/gcov-colour.txt");
const LLVM: &str = include_str!("../fixtures/listings/llvm.txt");
const D: &str = include_str!("../fixtures/listings/d.lst");
const LUACOV: &str = include_str!("../fixtures/listings/luacov.out");

pub const ALL: [&str; 4] = [GCOV, LLVM, D, LUACOV];

#[test]
fn gcovs_text_says_what_its_json_does() {
    let (text, json) = (read(GCOV), read(&real_reports()["gcov.json"]).report);
    assert_eq!((text.format, text.report.files.len()), (Format::GcovText, 2));
    for (name, file) in &text.report.files {
        assert_eq!(file, &json.files[&format!("/ci/demo/cpp/{name}")], "{name}");
    }
}

#[test]
fn gcovs_other_ways_to_write_a_count() {
    let rows = "-:0:Source:a.c\n1.2k:1:a\nbranch  0 taken 100% (fallthrough)\nbranch  1 taken 0%\n3*:2:b\n\
                $$$$$:    2-block  0\n=====:3:c\nbranch  0 never executed\n-:4:branch 0 taken 1\n";
    let file = &read(rows).report.files["a.c"];
    assert_eq!((lines(file), branches(file)), (vec![(1, 1200), (2, 3), (3, 0)], vec![(1, 1), (1, 0), (3, 0)]));
    assert_eq!(functions(file), []);
}

#[test]
fn llvm_covs_text_says_what_its_json_does() {
    let (text, json) = (read(LLVM), read(&real_reports()["llvm.json"]).report);
    assert_eq!((text.format, fraction(text.report.totals().lines)), (Format::LlvmCovText, (8, 13)));
    for (path, file) in &text.report.files {
        assert_eq!((lines(file), branches(file)), (lines(&json.files[path]), branches(&json.files[path])), "{path}");
    }
}

#[test]
fn colours_change_nothing() {
    assert_eq!(read(GCOV_IN_COLOUR), read(GCOV));
    let coloured: String = LLVM.lines().map(|row| ["\u{1b}[0;36m", row, "\u{1b}[0m\n"].concat()).collect();
    assert_eq!(read(coloured), read(LLVM));
}

#[test]
fn a_listing_that_ends_inside_a_record_is_refused() {
    let xccov = include_str!("../fixtures/dialects/xccov.txt");
    for (listing, end) in [
        (GCOV, "#####:    "),
        (GCOV, "branch  0 tak"),
        (GCOV, "_Z4pickIiET_S0_S0_:\n"),
        (GCOV, "function main called 1"),
        (LLVM, "\n    4|  "),
        (LLVM, "[True: 0"),
        (xccov, "(9, 4, 0)\n"),
        (xccov, " 3:"),
    ] {
        let cut = &listing[..listing.find(end).expect(end) + end.len()];
        assert!(try_read(cut).is_err_and(|error| error.to_string().contains("cut short")), "{end}");
    }
}

#[test]
fn a_heading_without_lines_is_named() {
    let warnings = read(format!("{GCOV}        -:    0:Source:gone.c\n")).warnings;
    assert!(warnings[0].contains("gone.c"), "{warnings:?}");
}

#[test]
fn a_d_listing_names_its_file_last() {
    assert_eq!(lines(&read(D).report.files["fare.d"]), [(2, 1), (3, 0), (4, 1), (8, 1)]);
    assert_eq!(try_read(&D[..D.len() - 5]).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn luacov_counts_blank_lines_and_no_number_in_the_text() {
    let file = &read(LUACOV).report.files["fare.lua"];
    assert_eq!(lines(file), [(2, 1), (3, 0), (6, 1), (11, 1), (12, 1)]);
    assert_eq!(try_read(&LUACOV[..LUACOV.len() / 2]).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn windows_line_ends_change_nothing() {
    for listing in ALL {
        assert_eq!(read(format!("\u{FEFF}{}", listing.replace('\n', "\r\n"))), read(listing));
    }
}
