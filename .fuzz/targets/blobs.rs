//! Every kind of blob. Two bytes say where the first blob ends, since a chunk is a pair.
#![no_main]

use coverline_core::blob::{Address, Blob};
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::compare::{Details, Evidence, Excuses, Flips, Pairing, Tally};
use coverline_core::listing::{FileTotals, Listing};
use coverline_core::manifest::Manifest;
use coverline_core::tree::Tree;
use coverline_core::{FileCoverage, GitBlobId, Report, path};
use coverline_fuzz::{check_report, parsed_reports, sow};

fn pair(first: &Blob, second: &[u8]) -> Vec<u8> {
    [&(first.bytes().len() as u16).to_le_bytes(), first.bytes(), second].concat()
}

fn seeds_of(report: Report) -> Vec<Vec<u8>> {
    let chunks = chunk::encode(&report);
    let totals = |(path, file): (&String, &FileCoverage)| FileTotals { path: path.clone(), totals: file.totals() };
    let listing = Listing::new(report.files.iter().map(totals).collect());
    let mut blobs: Vec<_> = listing.encode().into_iter().map(|(_, blob)| blob).collect();
    blobs.extend(report.files.keys().map(|path| (path.clone(), GitBlobId::of(b""))).collect::<Tree>().encode());
    blobs.push(Manifest(chunks.iter().map(|chunk| (chunk.first_path.clone(), chunk.reference())).collect()).encode());
    let missed = report.files.keys().map(|path| (path.clone(), FileCoverage::from_hits([Some(0); 9]))).collect();
    let excuses = Excuses { flips: &Flips::default(), without_absent_flags: None };
    let files = Pairing::new(report, missed, &Evidence::default()).compare(excuses, 1000);
    let files: Vec<_> = files.into_iter().map(|file| file.change).collect();
    blobs.extend([Flips::default().after(&files).encode(), Details { files, unreported_paths: Vec::new() }.encode()]);
    let singles = blobs.iter().map(|blob| pair(blob, &[]));
    singles.chain(chunks.iter().map(|chunk| pair(&chunk.shape, chunk.counts.bytes()))).collect()
}

fn decode_as_anything(blob: &Blob) {
    chunk::Shape::decode(blob).map(|shape| shape.texts()).ok();
    if let Ok(tree) = Tree::decode([blob]) {
        assert!(tree.iter().all(|(path, id)| tree.get(path) == Some(id)));
    }
    if let Ok(listing) = Listing::decode([blob]) {
        listing.children("").iter().for_each(|child| drop(listing.children(child.path)));
    }
    if let Ok(manifest) = Manifest::<ChunkRef>::decode(blob) {
        manifest.chunk_for("js/fare.js");
    }
    Manifest::<Address>::decode(blob).ok();
    if let Ok(details) = Details::decode(blob) {
        Tally::of(&details.files).patch();
    }
    if let Ok(flips) = Flips::decode(blob) {
        flips.after(&[]).flaky_lines().for_each(|(.., flips)| drop(flips.history()));
    }
}

libfuzzer_sys::fuzz_target!(
    init: sow("blobs", parsed_reports().into_iter().flat_map(|parsed| seeds_of(parsed.report))),
    |input: &[u8]| {
        let Some((length, rest)) = input.split_first_chunk() else { return };
        let (first, second) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
        let [first, second] = [first, second].map(|bytes| Blob::from_bytes(bytes.to_vec()));
        decode_as_anything(&first);
        // The server checks the paths, and then merges what a client encoded.
        let files = chunk::Shape::decode(&first).and_then(|shape| shape.with_counts(&second)).unwrap_or_default();
        let mut report: Report = files.into_iter().filter(|(name, _)| path::is_clean(name)).collect();
        report.merge(report.clone());
        check_report(&report);
    }
);
