//! Tests by line as a client encodes them. Two bytes say where the blob of names ends, and a chunk follows.
#![no_main]

use coverline_core::blob::Blob;
use coverline_core::line_tests::{self, FileTests, TestNames, TestsChunk, TestsOfJobs};
use coverline_fuzz::{parsed_reports, sow};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    parsed_reports().into_iter().filter_map(|parsed| {
        let blobs = line_tests::encode(&parsed.report).unwrap();
        let (names, chunk) = (blobs.first()?.bytes(), blobs.last()?.bytes());
        Some([&(names.len() as u16).to_le_bytes(), names, chunk].concat())
    })
}

libfuzzer_sys::fuzz_target!(init: sow("line_tests", seeds()), |input: &[u8]| {
    let Some((length, rest)) = input.split_first_chunk() else { return };
    let (names, chunk) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
    let blobs = [names, chunk].map(|bytes| Blob::from_bytes(bytes.to_vec()));
    let Ok((paths, _)) = line_tests::check(&blobs) else { return };
    if paths[0].is_empty() && !paths[1].is_empty() {
        // What the server has accepted, it must be able to show.
        let (names, chunk) = (TestNames::decode(&blobs[..1]).unwrap(), TestsChunk::decode(&blobs[1]).unwrap());
        let tests = chunk.file(&paths[1], &names).unwrap().unwrap();
        let lines: Vec<_> = tests.lines().iter().map(|(line, _)| *line).collect();
        let stored = TestsOfJobs(vec![(Vec::new(), tests)]);
        assert_eq!(TestsOfJobs::from(FileTests::from(stored.clone())).on(&lines, None), stored.on(&lines, None));
    }
});
