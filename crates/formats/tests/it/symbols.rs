use coverline_core::Function;
use coverline_formats::symbols::{demangle, fold};

#[test]
fn symbols_of_each_compiler_are_demangled() {
    for (symbol, name) in [
        ("_ZN4shop4Cart3addERKNS_4ItemEj", "shop::Cart::add(shop::Item const&, unsigned int)"),
        ("__Z4pickIiET_S0_S0_", "int pick<int>(int, int)"),
        ("src/main.cpp:_ZL6unusedi", "unused(int)"),
        ("C:\\src\\main.c;helper", "helper"),
        ("_ZN4shop4cart3add17h0123456789abcdefE", "shop::cart::add"),
        ("_RNvNtCs1234_4shop4cart3add", "shop::cart::add"),
        ("?add@Cart@shop@@QEAAHPEBDH@Z", "shop::Cart::add(char const*, int)"),
        ("shop::Cart::~Cart().2", "shop::Cart::~Cart()"),
    ] {
        assert_eq!(demangle(symbol), name);
    }
}

#[test]
fn other_names_stay_as_they_are() {
    for name in ["f", "i", "Run", "_Zebra", "?", "(anonymous_2)", "main.func1.2", "System.Void A.B.c::Run()", "é"] {
        assert_eq!(demangle(name), name);
    }
}

#[test]
fn symbols_that_would_explode_stay_mangled() {
    let doubling: String =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().map(|at| format!("S_IS{at}_S{at}_E")).collect();
    let multiplying: String = (0..9).map(|at| format!("P6AX{}@Z", at.to_string().repeat(40))).collect();
    for symbol in
        [format!("_Z1f1AIiE{doubling}"), format!("?f@@YAXPAH{multiplying}@Z"), format!("_Z1f{}i", "P".repeat(5000))]
    {
        assert_eq!(demangle(&symbol), symbol);
    }
    assert!(demangle(&format!("?f@@YAX{}H@Z", "PA".repeat(500))).starts_with("f(int*"));
}

/// Name, line, hits and number of instances.
fn folded(functions: &[(&str, u32, u64)]) -> Vec<(String, u32, u64, usize)> {
    let functions: Vec<_> = functions.iter().map(|&(symbol, line, hits)| Function::new(symbol, line, hits)).collect();
    let groups = fold(functions.iter().map(Function::borrowed));
    groups.into_iter().map(|group| (group.name, group.line, group.hits, group.instances.len())).collect()
}

#[test]
fn instances_and_destructors_fold_but_overloads_and_namesakes_do_not() {
    let groups = folded(&[
        ("_Z4pickIiET_S0_S0_", 1, 2),
        ("_Z4pickIlET_S0_S0_", 1, 3),
        ("_ZN4CartD0Ev", 7, 0),
        ("_ZN4CartD2Ev", 6, 1),
        ("_Z3addi", 9, 1),
        ("_Z3addd", 9, 0),
        ("Box<int>::operator<(Box<int> const&) const", 12, 1),
        ("Box<long>::operator<(Box<long> const&) const", 12, 1),
        ("render", 20, 1),
        ("render", 30, 0),
        ("<shop::Cart<u8> as core::fmt::Debug>::fmt", 40, 1),
        ("<shop::Cart<i8> as core::fmt::Debug>::fmt", 40, 1),
    ]);
    let expected = [
        ("pick<…>(…)", 1, 5, 2),
        ("Cart::~Cart()", 6, 1, 2),
        ("add(double)", 9, 0, 1),
        ("add(int)", 9, 1, 1),
        ("Box<…>::operator<(Box<…> const&) const", 12, 2, 2),
        ("render", 20, 1, 1),
        ("render", 30, 0, 1),
        ("<shop::Cart<…> as core::fmt::Debug>::fmt", 40, 2, 2),
    ];
    assert_eq!(groups, expected.map(|(name, line, hits, instances)| (name.to_owned(), line, hits, instances)));
}

#[test]
fn a_long_lambda_name_keeps_what_identifies_it() {
    let parameters = ["shop::checkout::Basket const&"; 8].join(", ");
    let name = format!("shop::Cart::total({parameters})::{{lambda({parameters})#2}}::operator()(int) const");
    let group = &fold([Function::new(&*name, 1, 1).borrowed()])[0];
    assert_eq!(group.name, "shop::Cart::total(…)::{lambda(…)#2}::operator()(int) const");
    assert_eq!(group.instances[0].name, name);
    let deep = &folded(&[(&format!("{}run()", "größe::".repeat(50)), 1, 1)])[0].0;
    assert!(deep.starts_with("…::größe::") && deep.ends_with("::run()") && deep.chars().count() <= 120, "{deep}");
}
