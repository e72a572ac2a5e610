//! Any report, recognised by its content.
#![no_main]

use coverline_fuzz::{LIMITS, check_parsed, gzip, reports, sow};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = reports();
    let utf16 = format!("\u{feff}{}", String::from_utf8_lossy(&seeds[0]));
    seeds.extend([gzip(&seeds[0]), utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()]);
    seeds
}

libfuzzer_sys::fuzz_target!(init: sow("report", seeds()), |report: &[u8]| {
    match coverline_formats::read(report, &LIMITS) {
        Ok(parsed) => check_parsed(parsed),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
