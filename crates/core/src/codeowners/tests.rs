use serde_json::json;

use super::*;
use crate::Count;

fn read(dialect: Dialect, text: &str) -> CodeOwners {
    CodeOwners::read(&[CodeOwnersFile::new("CODEOWNERS", text.as_bytes())], Some(dialect))
}

/// Each case is a path, and its teams with spaces between them.
#[track_caller]
fn assert_owned(owners: &CodeOwners, cases: &[(&str, &str)]) {
    for (path, expected) in cases {
        let teams: Vec<_> = owners.teams_of(path).into_iter().map(Team::as_str).collect();
        assert_eq!(teams.join(" "), *expected, "{path}");
    }
}

#[test]
fn on_github_the_last_match_wins() {
    let owners = read(
        Dialect::GitHub,
        "* @all\n*.js @web # and not @other\n/pay/ @Acme/Pay lee@example.com\nlib/* @lib\nvendor/ @vendor\n\
         **/jobs @jobs\n/pay/legacy\n/my\\ app/ @spaces\n/{a,b}.c @braces\n/pages/\\[id\\]/ @pages\n",
    );
    assert_eq!(owners.warning(), None);
    assert_owned(
        &owners,
        &[
            ("deep/a.c", "@all"),
            ("deep/a.js", "@web"),
            ("pay/deep/a.js", "@acme/pay lee@example.com"),
            ("Pay/a.c", "@all"),
            ("src/pay/a.c", "@all"),
            ("lib/a.c", "@lib"),
            ("lib/deep/a.c", "@all"),
            ("src/lib/a.c", "@all"),
            ("src/vendor/deep/a.c", "@vendor"),
            ("src/jobs/deep/a.c", "@jobs"),
            ("pay/legacy/a.c", ""),
            ("my app/a.c", "@spaces"),
            ("a.c", "@all"),
            ("{a,b}.c", "@braces"),
            ("pages/[id]/a.c", "@pages"),
            ("/usr/include/a.h", ""),
        ],
    );
}

#[test]
fn github_skips_a_wrong_line() {
    let owners = read(Dialect::GitHub, "* @all\n\n/a/ payments\n!/b/ @b\n/[cd]/ @c\n");
    assert_owned(&owners, &[("a/x", "@all"), ("b/x", "@all"), ("c/x", "@all")]);
    let expected = "Skipped 3 lines of CODEOWNERS, read as GitHub reads it. Line 3: “payments” is neither an @name \
                    nor an email address.";
    assert_eq!(owners.warning(), Some(expected));
}

#[test]
fn each_of_gitlabs_sections_adds_its_owners() {
    let owners = read(
        Dialect::GitLab,
        "* @all\n^[Money matters][2] @pay\n!pay/generated/\npay/\npay/tax.rb @tax # @audit\n[Web] @web\n*.js\n\
         /site @site\n/flat/** @flat\nui/theme/ @design\n[MONEY MATTERS]\n/pay/old/ @old\n",
    );
    assert_owned(
        &owners,
        &[
            ("pay/deep/a.js", "@all @pay @web"),
            ("src/pay/tax.rb", "@all @audit @tax"),
            ("pay/generated/a.js", "@all @web"),
            ("pay/old/a.rb", "@all @old"),
            ("site/a.rb", "@all"),
            ("flat/a.rb", "@all @flat"),
            ("flat/deep/a.rb", "@all"),
            ("src/ui/theme/a.js", "@all @design"),
        ],
    );
}

#[test]
fn each_of_giteas_expressions_adds_its_owners() {
    let owners = read(
        Dialect::Gitea,
        ".*\\\\.go @go # @nobody\n/pay/.* acme/pay\n!pay/.* @rest\nmy\\ app/\\#1 @odd\npay @prefix\n(?!a).* @ahead\n",
    );
    assert_owned(
        &owners,
        &[("pay/a.go", "@acme/pay @go"), ("pay/ago", "@acme/pay"), ("a.go", "@go @rest"), ("my app/#1", "@odd @rest")],
    );
    assert!(owners.warning().unwrap().contains("Line 6: look-around"), "{:?}", owners.warning());
}

#[test]
fn each_forge_reads_the_first_of_its_places() {
    let files = |places: &[&str]| -> Vec<_> {
        places.iter().map(|place| CodeOwnersFile::new(place, format!("a.c @{place}").as_bytes())).collect()
    };
    let all = files(&PLACES);
    assert_owned(&CodeOwners::read(&all, Some(Dialect::GitHub)), &[("a.c", "@.github/codeowners")]);
    assert_owned(&CodeOwners::read(&all, Some(Dialect::GitLab)), &[("a.c", "@codeowners")]);
    assert_owned(&CodeOwners::read(&all[2..], Some(Dialect::Gitea)), &[("a.c", "@.gitea/codeowners")]);
    let misplaced = CodeOwners::read(&files(&[".github/CODEOWNERS"]), Some(Dialect::GitLab));
    assert_eq!(misplaced.warning(), Some(".github/CODEOWNERS names no teams: GitLab does not look there."));
}

#[test]
fn an_unknown_forge_shows_in_the_files_folder_or_syntax() {
    let guess = |path, text: &str| Dialect::guess(&[CodeOwnersFile::new(path, text.as_bytes())]);
    assert_eq!(guess(".gitlab/CODEOWNERS", "* @a"), Dialect::GitLab);
    assert_eq!(guess("CODEOWNERS", "* @a\n[Web]\n*.js @b"), Dialect::GitLab);
    assert_eq!(guess("docs/CODEOWNERS", "pay/.* @a"), Dialect::Gitea);
    assert_eq!(guess("CODEOWNERS", "# pay/.*\n/.* @a\n.eslintrc.* @b"), Dialect::GitHub);
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let text = "\u{feff}/pay/\t@pay\r\n/web/ @web\r\n";
    for saved in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let owners = CodeOwners::read(&[CodeOwnersFile::new("CODEOWNERS", &saved)], None);
        assert_owned(&owners, &[("pay/a.c", "@pay"), ("web/a.c", "@web")]);
    }
}

#[test]
fn a_file_past_the_limit_names_nobody_and_says_so() {
    let owners = read(Dialect::GitHub, &"* @all\n".repeat(MAX_BYTES / 6));
    assert_eq!(owners.warning(), Some("CODEOWNERS names no teams: it is larger than 3 MiB."));
}

#[test]
fn a_shared_file_counts_for_both_teams_and_a_team_with_gates_needs_no_file() {
    let owners = read(Dialect::GitHub, "* @a\n/shared/ @a @b\n/empty/ @gated\n/idle/ @idle\n");
    let settings = serde_json::from_value(json!({"teams": {"@Gated": {}, "@unknown": {}}})).unwrap();
    let lines = |covered, total| Totals { lines: Count::new(covered, total), ..Totals::default() };
    let totals = owners.totals(&settings, [("x.c", lines(1, 2)), ("shared/y.c", lines(3, 4))]);
    assert_eq!(json!(totals), json!({"@a": lines(4, 6), "@b": lines(3, 4), "@gated": lines(0, 0)}));
}
