//! One change in each language, as its usual coverage tool measured it. `tests/changes/measure.sh` runs the tools.
//!
//! The change adds an untested line, reformats one untested statement and edits the later line of another, and adds an
//! exempt function and a file that nothing loads. Comments in the programs say which lines are findings.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Project;
use crate::support::assert_has;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Also returns each marked line as `PATH:LINE KIND`.
fn push_side(project: &Project, folder: &Path) -> (Value, Vec<String>) {
    let mut marked = Vec::new();
    for file in files_in(folder) {
        let (path, text) = (file.strip_prefix(folder).unwrap().to_str().unwrap(), fs::read_to_string(&file).unwrap());
        project.checkout.write(path, &text);
        for (number, line) in (1..).zip(text.lines()) {
            let kinds = [(" untested", "new_missed"), (" edited", "edited"), (" unreported", "unreported")];
            let kind = kinds.iter().find(|(comment, _)| line.ends_with(comment));
            marked.extend(kind.map(|(_, kind)| format!("{path}:{number} {kind}")));
        }
    }
    marked.sort();
    (project.push(&fs::read_to_string(folder.with_extension("report")).unwrap()), marked)
}

async fn judge(language: &str) {
    let project = Project::new().await;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/changes").join(language);
    push_side(&project, &folder.join("before"));
    let (build, marked) = push_side(&project, &folder.join("after"));

    let findings = project.findings(&build).await;
    let (mut places, functions): (Vec<_>, Vec<_>) = findings.iter().map(|it| it.rsplit_once(' ').unwrap()).unzip();
    places.sort_unstable();
    assert_eq!(places, marked, "{}", build["comparison"]);
    for (function, expected) in functions.iter().zip(["fare", "refund", "toll"]) {
        assert!(function.to_lowercase().ends_with(expected), "{findings:?}");
    }
    let checks = json!([{"name": "max_untested", "state": "failed"}, {"name": "max_lost", "state": "passed"}]);
    assert_has(&build, &json!({"checks": checks, "comparison": {"escapes": [{"kind": "exempt"}]}}));
    assert!(build["checks"][0]["summary"].as_str().unwrap().starts_with("2 untested lines added, besides 1 edited"));
}

macro_rules! languages {
    ($($language:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn $language() {
            judge(stringify!($language)).await;
        }
    )*};
}

languages!(c, cpp, go, java, javascript, kotlin, php, python, ruby, rust, typescript);

/// These hits are written by hand, on the lines that Coverlet counts: each statement's, and each brace of a body.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn c_sharp() {
    let project = Project::new().await;
    let start = "class Tickets\n{\n  int Fare(int km)\n  { @1\n";
    project.push(&project.write("Tickets.cs", &format!("{start}    return km; @1\n  }} @1\n}}")));
    let change = "    if (km > 100) @1\n    { @0\n      return 150; @0\n    }\n    return km; @1\n  } @1\n\
                  [ExcludeFromCodeCoverage]\n  int Toll(int km) => km / 10;\n}";
    let build = project.push(&project.write("Tickets.cs", &format!("{start}{change}")));
    assert_eq!(project.findings(&build).await, ["Tickets.cs:7 new_missed Tickets.Fare"]);
    assert_has(
        &build["comparison"],
        &json!({"escapes": [{"line": 11, "kind": "excluded"}], "excused": {"not_code": 1}}),
    );
}
