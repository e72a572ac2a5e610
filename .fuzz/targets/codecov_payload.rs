//! The payload of Codecov's uploaders, in both forms.
#![no_main]

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use coverline_formats::codecov::read_payload;
use coverline_fuzz::{LIMITS, check_report, reports, sow};
use serde_json::json;

fn payloads(report: &[u8]) -> [Vec<u8>; 2] {
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(report).unwrap();
    let data = BASE64_STANDARD.encode(packed.finish().unwrap());
    let as_json = json!({
        "report_fixes": {"format": "legacy", "value": {"js/fare.js": {"eof": 9, "lines": [2]}}},
        "network_files": ["js/fare.js", "cpp/main.cpp"],
        "coverage_files": [{"filename": "js/report", "format": "base64+compressed", "data": data}],
    });
    let before = b"js/fare.js\ncpp/main.cpp\n<<<<<< network\n# path=js/report\n";
    let after = b"\n<<<<<< EOF\n# path=fixes\njs/fare.js:2,3\nEOF: 9 js/fare.js\n<<<<<< EOF\n";
    [as_json.to_string().into_bytes(), [before, report, after].concat()]
}

libfuzzer_sys::fuzz_target!(
    init: sow("codecov_payload", reports().iter().step_by(4).flat_map(|report| payloads(report))),
    |payload: &[u8]| {
        if let Ok(resolved) = read_payload(payload, &LIMITS) {
            check_report(&resolved.report);
        }
    }
);
