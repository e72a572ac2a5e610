//! What the uploader reads from git. It is seeded with what git prints of this checkout.
#![no_main]

use std::process::Command;

use coverline_fuzz::{project_root, sow};

#[path = "../../crates/uploader/src/git/output.rs"]
#[allow(dead_code)]
mod output;

fn seeds() -> [Vec<u8>; 4] {
    let git = |arguments: &str| {
        Command::new("git").current_dir(project_root()).args(arguments.split(' ')).output().unwrap().stdout
    };
    [
        git("rev-list --header --first-parent --max-count=3 HEAD --"),
        git("ls-files -z -t --stage --modified scripts"),
        git("diff-tree -r -z --raw --no-renames HEAD~1 HEAD --"),
        format!("{0} blob 3\nabc\n{0} missing\n", "a".repeat(40)).into(),
    ]
}

libfuzzer_sys::fuzz_target!(init: sow("git_output", seeds()), |printed: &[u8]| {
    let text = String::from_utf8_lossy(printed);
    output::history(&text).inspect(|history| assert_eq!(history.ancestry[0].sha, history.sha));
    output::changes(&text);
    output::index_entries(&text).count();
    let (mut replies, mut content) = (printed, Vec::new());
    while output::next_text(&mut replies, &mut content).unwrap_or(false) {
        assert!(content.len() < printed.len());
    }
});
