//! Demangling, shortening and folding function symbols, one to a line.
#![no_main]

use coverline_core::Function;
use coverline_formats::symbols;
use coverline_fuzz::{parsed_reports, sow};

const OTHER_COMPILERS: [&str; 3] = [
    "_RINvNtCs1234_4shop4cart3addhEB4_",
    "_ZN4shop4cart3add28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
    "??$pick@V?$vector@HV?$allocator@H@std@@@std@@@shop@@YAHAEBV0@P6AHH@Z@Z",
];

fn seeds() -> impl Iterator<Item = String> {
    let files = parsed_reports().into_iter().flat_map(|parsed| parsed.report.files.into_values());
    let symbols = files.map(|file| file.functions().map(|function| format!("{}\n", function.symbol)).collect());
    symbols.chain(OTHER_COMPILERS.map(String::from))
}

libfuzzer_sys::fuzz_target!(init: sow("symbols", seeds()), |input: &str| {
    let functions: Vec<_> = input.lines().map(|symbol| Function::new(symbol, 1, 1)).collect();
    let groups = symbols::fold(functions.iter().map(Function::borrowed));
    assert!(groups.iter().all(|group| group.name.chars().count() <= 120));
});
