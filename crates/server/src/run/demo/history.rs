//! The demo's commits. Each is named after the change of `shop.txt` that it makes.

use std::collections::HashSet;

use chrono::TimeDelta;
use coverline_core::codeowners::CodeOwnersFile;
use coverline_core::upload::{Ancestor, CommitFacts, PullFacts};
use coverline_core::{BranchName, GitBlobId, PullNumber, Sha};

const MAIN: &str = "main";
const CODEOWNERS: &str = "* @example/storefront\n/src/checkout/ @example/checkout\n/src/stock.rs @example/checkout\n\
                          /src/payments/ @example/payments\n/src/money.rs @example/payments\n";
const COPIED_EVERY: usize = 5;

/// The name, its age in hours, and the message.
type Entry = (&'static str, i64, &'static str);

struct Strand {
    branch: &'static str,
    pull_request: Option<i64>,
    starts_at: Option<&'static str>,
    commits: &'static [Entry],
}

const STRANDS: [Strand; 4] = [
    Strand {
        branch: MAIN,
        pull_request: None,
        starts_at: None,
        commits: &[
            ("start", 986, "Add the catalogue, the basket and checkout"),
            ("money-tests", 934, "Test parsing and printing of amounts"),
            ("shipping", 865, "Quote shipping by zone and weight"),
            ("basket-tests", 811, "Test the basket's limits"),
            ("discounts", 747, "Add coupons"),
            ("search-tests", 692, "Test the search and the bestseller list"),
            ("stock", 650, "Reserve stock when an order is placed"),
            ("tax", 573, "Charge sales tax by region"),
            ("checkout-tests", 526, "Test cancelled orders and payment notices"),
            ("refunds", 452, "Add partial refunds"),
            ("heavy-parcels", 387, "Split heavy orders into several parcels"),
            ("refund-tests", 309, "Test the limits of a refund"),
            ("rounding", 262, "Round percentages half up"),
            ("discount-tests", 190, "Test minimum spend and three for two"),
            ("price-filter", 101, "Filter the search by price"),
            ("low-stock", 28, "Reorder products that run low"),
        ],
    },
    Strand {
        branch: "release/1.0",
        pull_request: None,
        starts_at: Some("checkout-tests"),
        commits: &[
            ("rounding", 259, "Round percentages half up (backport)"),
            ("release-tests", 122, "Test that a cancelled order frees its stock"),
        ],
    },
    Strand {
        branch: "save-for-later",
        pull_request: Some(41),
        starts_at: Some("low-stock"),
        commits: &[
            ("save-for-later", 22, "Keep saved items apart from the basket"),
            ("saved-tests", 5, "Let customers save items for later"),
        ],
    },
    Strand {
        branch: "gift-cards",
        pull_request: Some(42),
        starts_at: Some("low-stock"),
        commits: &[("gift-cards", 1, "Accept gift cards at checkout")],
    },
];

/// The commits in whose tests the card processor happened to be slow, which makes one line flaky.
const SLOW_RUNS: [&str; 7] =
    ["basket-tests", "stock", "tax", "heavy-parcels", "discount-tests", "low-stock", "saved-tests"];

pub struct Commit {
    pub facts: CommitFacts,
    pub age: TimeDelta,
    pub changes: HashSet<&'static str>,
}

/// Oldest first.
pub fn commits() -> Vec<Commit> {
    let mut commits: Vec<Commit> = Vec::new();
    for strand in &STRANDS {
        let fork = strand.starts_at.and_then(|name| sha(MAIN, name));
        let mut parent = fork.clone();
        for &(name, hours, message) in strand.commits {
            let before = commits.iter().find(|commit| commit.facts.sha == parent);
            let mut changes = before.map(|commit| commit.changes.clone()).unwrap_or_default();
            changes.remove("timeout");
            changes.extend([name].into_iter().chain(SLOW_RUNS.contains(&name).then_some("timeout")));
            let sha = sha(strand.branch, name);
            let pull_request = strand.pull_request.and_then(|number| PullNumber::try_from(number).ok());
            let facts = CommitFacts {
                ancestry: Vec::from_iter(sha.clone().map(|sha| Ancestor { sha, parents: Vec::from_iter(parent) })),
                branch: BranchName::parse(strand.branch),
                pull_request: pull_request.map(|number| PullFacts {
                    head: sha.clone(),
                    target: BranchName::parse(MAIN),
                    merge_base: fork.clone(),
                    ..PullFacts::numbered(number)
                }),
                message: Some(message.to_owned()),
                author: Some(if pull_request.is_some() { "Demo Contributor" } else { "Demo Maintainer" }.to_owned()),
                sha: sha.clone(),
                codeowners: Some(vec![CodeOwnersFile::new("CODEOWNERS", CODEOWNERS.as_bytes())]),
                ..CommitFacts::default()
            };
            parent = sha;
            commits.push(Commit { facts, age: TimeDelta::hours(hours), changes });
        }
    }
    commits.sort_by_key(|commit| -commit.age);
    commits
}

/// Every few of `main`'s, as the history of another repository.
pub fn commits_of_copy(repo: &str) -> Vec<Commit> {
    let mut parent = None;
    let on_main = commits().into_iter().filter(|commit| commit.facts.branch == BranchName::parse(MAIN));
    let copy = |mut commit: Commit| {
        let facts = &mut commit.facts;
        facts.sha = sha(repo, facts.message.as_deref().unwrap_or_default());
        let parents = Vec::from_iter(std::mem::replace(&mut parent, facts.sha.clone()));
        facts.ancestry = Vec::from_iter(facts.sha.clone().map(|sha| Ancestor { sha, parents }));
        commit
    };
    on_main.step_by(COPIED_EVERY).map(copy).collect()
}

fn sha(branch: &str, name: &str) -> Option<Sha> {
    Sha::parse(&GitBlobId::of(format!("{branch} {name}").as_bytes()).to_string())
}
