//! Findings as GitLab's Code Quality report, which a merge request shows beside its diff.

use std::collections::HashMap;
use std::path::Path;

use coverline_core::blob::Address;
use coverline_core::figures::Verdict;
use coverline_core::judge::{BuildResult, Finding};
use serde_json::{Value, json};

use super::terminal::with_source;

pub fn code_quality(result: &BuildResult, findings: &[Finding], root: &Path) -> Value {
    let mut seen: HashMap<String, u32> = HashMap::new();
    let item = |(finding, source): (&Finding, Vec<String>)| {
        // GitLab knows a finding again by its fingerprint, so that has the text and not the line number.
        let identity = json!([finding.path, finding.kind, finding.function, source]).to_string();
        let repeat = seen.entry(identity.clone()).and_modify(|repeat| *repeat += 1).or_default();
        let is_grave = result.headline.verdict == Verdict::Failed && !finding.already_untested;
        json!({
            "description": finding.message(),
            "check_name": format!("coverline/{}", json!(finding.kind).as_str().unwrap_or_default()),
            "fingerprint": Address::of(format!("{identity}{repeat}").as_bytes()).to_string(),
            "severity": if is_grave { "major" } else { "minor" },
            "location": {"path": finding.path, "lines": {"begin": finding.first, "end": finding.last}},
        })
    };
    with_source(findings, root).map(item).collect()
}
