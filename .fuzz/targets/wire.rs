//! The messages of the upload protocol, and the names in them.
#![no_main]

use coverline_core::upload::Carry;
use coverline_core::wire::{Content, Finish, Inventory, NewJob};
use coverline_core::{BranchName, Label, PullNumber, Sha, TextDigest, blob, chunk};
use coverline_fuzz::{parsed_reports, sow};
use serde_json::json;

fn seeds() -> [Vec<u8>; 4] {
    let chunk = chunk::encode(&parsed_reports()[0].report).remove(0);
    let packed = |bytes: &[u8]| blob::compress(bytes).into();
    let blobs = vec![packed(chunk.shape.bytes()), packed(chunk.counts.bytes())];
    let [sha, parent] = ["a", "b"].map(|digit| digit.repeat(40));
    let commit = json!({
        "sha": sha, "branch": "gh-readonly-queue/main/pr-1-abc", "message": format!("Merge {sha} into {parent}"),
        "ancestry": [{"sha": sha, "parents": [parent]}], "pull_request": {"number": 1, "target": "main"},
    });
    let job = json!({"commit": commit, "job": {"flag": "unit"}, "finish": {"carryforward": "all"}, "report": [chunk.reference()]});
    [
        Content { blobs, texts: vec![packed(b"text")] }.encode(),
        job.to_string().into(),
        json!({"blobs": [chunk.shape.address()], "texts": [sha]}).to_string().into(),
        "refs/pull/12/merge".into(),
    ]
}

libfuzzer_sys::fuzz_target!(init: sow("wire", seeds()), |body: &[u8]| {
    if let Ok(Content { blobs, texts }) = Content::decode(body) {
        let expanded = blobs.iter().chain(&texts).filter_map(|packed| blob::decompress(packed).ok());
        expanded.for_each(|bytes| assert!(bytes.len() <= blob::MAX_BYTES));
    }
    serde_json::from_slice::<Inventory>(body).ok();
    serde_json::from_slice::<Finish>(body).ok();
    if let Ok(mut job) = serde_json::from_slice::<NewJob>(body) {
        job.commit.learn_from_subject();
    }
    let Ok(text) = str::from_utf8(body) else { return };
    // A name is parsed again whenever it is read from stored JSON, so parsing must leave it as it is.
    Label::parse(text).inspect(|label| assert_eq!(Label::parse(label.as_str()).as_ref(), Some(label)));
    Sha::parse(text).inspect(|sha| assert_eq!(Sha::parse(sha.as_str()).as_ref(), Some(sha)));
    BranchName::parse(text).and_then(|branch| branch.queue_target());
    PullNumber::parse(text).or(PullNumber::from_ref(text));
    TextDigest::from_source_digest(text);
    Carry::parse(text);
});
