use coverline_core::ReportLimits;
use coverline_formats::coveralls::{Job, SourceFile, read_job};
use coverline_formats::{ErrorKind, ReadError};
use serde_json::json;

use crate::{branches, functions, lines};

fn job(body: impl AsRef<[u8]>) -> Result<(Job, Vec<SourceFile>), ReadError> {
    let mut files = Vec::new();
    let job = read_job(body.as_ref(), &ReportLimits::default(), |file| {
        files.push(file);
        Ok::<_, ReadError>(())
    })?;
    Ok((job, files))
}

#[test]
fn files_are_handed_over_and_the_other_fields_returned() {
    let (job, files) = job(r#"{"parallel": true, "source_files": [
        {"coverage": [null, 2, -3, 1.5, 18446744073709552000], "name": "./a.js", "source": "a\n", "source_digest": "AB",
         "functions": [{"name": "f", "start": 2, "exec": true}]},
        {"name": "blank.js", "coverage": [null], "branches": [1, 0, 0, 1]},
        {"name": "a.js", "coverage": [1], "source": "", "source_digest": null, "branches": null}
        ], "git": {"head": {"id": "abc"}, "remotes": []}, "flag_name": null}"#)
    .unwrap();
    let fields = json!({"parallel": true, "git": {"head": {"id": "abc"}, "remotes": []}, "flag_name": null});
    assert_eq!((json!(job.fields), job.warnings.len()), (fields, 1));
    let texts: Vec<_> =
        files.iter().map(|file| (&*file.path, file.source.as_deref(), file.source_digest.as_deref())).collect();
    assert_eq!(texts, [("a.js", Some("a\n"), Some("AB")), ("a.js", None, None)]);
    assert_eq!(lines(&files[0].coverage), [(2, 2), (3, 0), (4, 1), (5, u64::MAX)]);
    assert_eq!(functions(&files[0].coverage), [("f", 2, 1)]);
}

#[test]
fn text_that_is_not_unicode_loses_nothing_else() {
    let start = br#"{"git": {"message": "a\u0000\ud83d"}, "source_files": [{"name": "a", "coverage": [1], "source": "#;
    let (job, files) = job([&start[..], br#""\u0000 \ud83d "#, b"\xff\\n\"}]}"].concat()).unwrap();
    assert_eq!(job.fields["git"]["message"].as_str().unwrap().trim_end_matches('\u{FFFD}'), "a");
    assert_eq!(files[0].source.as_ref().unwrap().replace('\u{FFFD}', ""), "\0  \n");
}

#[test]
fn equal_branch_ids_are_repeats_unless_the_line_has_no_other() {
    let numbers = [[1, 0, 0, 1], [2, 0, 0, 1], [1, 0, 0, 0], [2, 0, 1, 0], [2, 0, 0, 4]].concat();
    let body = json!({"source_files": [{"name": "a", "coverage": [1, 1], "branches": numbers}]});
    assert_eq!(branches(&job(body.to_string()).unwrap().1[0].coverage), [(1, 1), (1, 0), (2, 5), (2, 0)]);
}

#[test]
fn a_job_may_have_no_files_but_must_list_them() {
    assert_eq!(job(r#"{"source_files": []}"#).unwrap().1, []);
    assert_eq!(job(r#"{"repo_token": "x"}"#).unwrap_err().kind(), ErrorKind::NotAReport);
}

#[test]
fn bad_jobs_are_told_from_oversized_ones() {
    let with_branches = |numbers| json!({"source_files": [{"name": "a", "coverage": [1], "branches": numbers}]});
    for (body, kind) in [
        (with_branches(json!([1, 0, 0])).to_string(), ErrorKind::Damaged),
        (with_branches(json!([4_000_000_000_u64, 0, 0, 1])).to_string(), ErrorKind::PastLimit),
        (format!(r#"{{"source_files":{}"#, "[".repeat(1000)), ErrorKind::PastLimit),
        (json!({"environment": "x".repeat(2 << 20)}).to_string(), ErrorKind::PastLimit),
    ] {
        assert_eq!(job(body).unwrap_err().kind(), kind);
    }
}

#[test]
fn the_callers_error_stops_the_reading() {
    let body = r#"{"source_files": [{"name": "a", "coverage": [1]}, {"name": "b", "coverage": [1]}]}"#;
    let refuse = |file: SourceFile| Err(Box::<dyn std::error::Error>::from(file.path));
    assert_eq!(read_job(body.as_bytes(), &ReportLimits::default(), refuse).unwrap_err().to_string(), "a");
}
