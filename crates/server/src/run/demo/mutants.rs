//! The mutation report of the demo's pull requests.

use coverline_core::mutants::{Mutant, MutantOutcome, Mutants};
use coverline_core::names::Phrase;

use super::project::File;

/// The code that each replaces, what it does to that, and how it ended.
const MUTANTS: [(&str, &str, MutantOutcome); 3] = [
    ("basket.pays_by_gift_card() ||", "replace || with && in Coupon::saving", MutantOutcome::Survived),
    ("total -= shop.gift_cards", "replace -= with += in Order::place", MutantOutcome::Killed),
    ("total -= shop.gift_cards", "replace -= with /= in Order::place", MutantOutcome::Killed),
];

pub fn of(files: &[File]) -> Mutants {
    let mut mutants = Mutants::default();
    for (file, (code, replacement, outcome)) in files.iter().flat_map(|file| MUTANTS.map(|mutant| (file, mutant))) {
        if let Some((line, _)) = (1..).zip(file.text.lines()).find(|(_, text)| text.contains(code)) {
            let mutant = Mutant { first: line, last: line, offset: 0, replacement: Phrase::new(replacement) };
            mutants.add(file.path.to_owned(), [(mutant, outcome)]);
        }
    }
    mutants
}
