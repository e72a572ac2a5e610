//! Finds every route of the server, so that a new one is walked without anyone having to remember it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use reqwest::Method;

use crate::support::Api;

/// Stands for `{forge}/{path}`.
pub const REPO: &str = "{repo}";
/// The same for an owner.
pub const OWNER: &str = "{group}";

/// Coveralls' addresses are answered by a layer, which no search for routes finds.
const COVERALLS_ADDRESSES: [&str; 8] = [
    "/{repo}.json",
    "/r/{path}",
    "/builds/{build_id}.json",
    "/builds/{build_id}/source.json",
    "/builds/{commit}",
    "/builds/{commit}.json",
    "/jobs/{job_id}",
    "/jobs/{job_id}.json",
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub pattern: String,
    pub method: String,
}

/// `fill` makes an address of a pattern.
pub async fn all(api: &Api, fill: impl Fn(&str) -> String) -> BTreeSet<Route> {
    let route = |pattern: &str, method: &str| Route { pattern: pattern.to_owned(), method: method.to_uppercase() };
    let mut routes: BTreeSet<_> = COVERALLS_ADDRESSES.iter().map(|pattern| route(pattern, "GET")).collect();
    for (pattern, operations) in api.get("/api/v2/openapi.json").await["paths"].as_object().unwrap() {
        routes.extend(operations.as_object().unwrap().keys().map(|method| route(pattern, method)));
    }
    for source in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/server/src")) {
        for written in first_arguments(&source, ".route(") {
            // Where a router is mounted cannot be read from its file, so the server is asked.
            let mut prefixes = first_arguments(&source, ".nest(");
            prefixes.extend([format!("/{REPO}/-"), format!("/{OWNER}/-"), String::new()]);
            let mut is_served = false;
            for pattern in prefixes.iter().map(|prefix| format!("{prefix}{written}")) {
                let pattern = pattern.strip_suffix("/-/").unwrap_or(&pattern);
                if !pattern.contains(REPO) && passes_for_a_repository(api, &fill(pattern)).await {
                    continue;
                }
                for method in methods(api, &fill(pattern)).await {
                    routes.insert(route(pattern, &method));
                    is_served = true;
                }
            }
            assert!(is_served, "the route {written} is mounted where this search does not look");
        }
    }
    routes
}

/// As any address of two parts or more does, if no route has it.
async fn passes_for_a_repository(api: &Api, address: &str) -> bool {
    let reply = api.admin(Method::GET, address).send().await.unwrap();
    !reply.status().is_success() && reply.text().await.unwrap().contains("There is no such repository.")
}

/// A route lists its methods when it refuses another.
async fn methods(api: &Api, address: &str) -> Vec<String> {
    let reply = api.admin(Method::OPTIONS, address).send().await.unwrap();
    let allowed = reply.headers().get("allow").map_or("", |methods| methods.to_str().unwrap());
    allowed.split(',').filter(|method| !matches!(*method, "" | "HEAD")).map(str::to_owned).collect()
}

fn sources(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![fs::read_to_string(path).unwrap()] })
        .collect()
}

/// Each is a string, or a constant of the same file.
fn first_arguments(source: &str, call: &str) -> Vec<String> {
    let argument = |rest: &str| {
        let written = rest.split(',').next().unwrap().trim();
        let literal = match written.starts_with('"') {
            true => written,
            false => source.split_once(&format!("const {written}: &str =")).expect("a constant of this file").1,
        };
        literal.split('"').nth(1).unwrap().to_owned()
    };
    source.split(call).skip(1).map(argument).collect()
}
