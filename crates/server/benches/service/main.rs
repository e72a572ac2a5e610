//! Times the real executable and its own PostgreSQL on generated input: `cargo bench -p coverline [-- SCENARIO...]`.

mod fairness;
mod named_tests;
mod project;
mod scenarios;
mod server;

use anyhow::{Result, bail};

type Scenario = fn() -> Result<()>;

const SCENARIOS: [(&str, Scenario); 9] = [
    ("large", || scenarios::second_commit(5_000)),
    ("huge", || scenarios::second_commit(50_000)),
    ("tests", || named_tests::beside_a_plain_build(5_000)),
    ("shards", scenarios::shards),
    ("coveralls", scenarios::large_coveralls_job),
    ("small", scenarios::small_jobs),
    ("backfill", scenarios::backfill),
    ("fairness", fairness::small_beside_each_load),
    ("history", scenarios::history),
];

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let names = SCENARIOS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no scenario `{unknown}`; choose from {}", names.join(", "));
    }
    for (name, run) in SCENARIOS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name)) {
        println!("\n{name}");
        run()?;
    }
    Ok(())
}
