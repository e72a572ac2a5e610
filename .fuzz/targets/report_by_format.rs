//! Each reader by itself, with no recognition in its way. The first byte chooses it.
#![no_main]

use coverline_formats::Format;
use coverline_fuzz::{LIMITS, check_parsed, parsed_reports, reports, sow};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let choice = |format| Format::ALL.iter().position(|known| *known == format).unwrap() as u8;
    parsed_reports()
        .into_iter()
        .zip(reports())
        .map(move |(parsed, report)| [vec![choice(parsed.format)], report].concat())
}

libfuzzer_sys::fuzz_target!(init: sow("report_by_format", seeds()), |input: &[u8]| {
    let Some((&choice, report)) = input.split_first() else { return };
    let format = Format::ALL[usize::from(choice) % Format::ALL.len()];
    if let Ok(parsed) = coverline_formats::read_as(format, report, &LIMITS) {
        check_parsed(parsed);
    }
});
