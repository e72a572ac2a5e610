//! The names that a repository or an owner can have.

use super::error::{Error, Result};

/// These begin addresses of the server's own, and a forge's name begins a repository's.
const RESERVED_FORGES: [&str; 9] =
    ["api", "builds", "healthz", "jobs", "metrics", "repos", "rerun_build", "upload", "webhook"];
const MAX_PATH_BYTES: usize = 255;

fn is_part(part: &str) -> bool {
    !matches!(part, "" | "." | ".." | "-")
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

pub fn is_forge_name(name: &str) -> bool {
    is_part(name) && name.len() <= MAX_PATH_BYTES && !RESERVED_FORGES.contains(&name)
}

pub fn check_name(forge: &str, path: &str) -> Result<()> {
    if !is_forge_name(forge) {
        return Err(Error::Invalid(format!(
            "A forge's name is one word of letters, digits, `.`, `_` and `-`, such as `github`, and none of: {}.",
            RESERVED_FORGES.join(", ")
        )));
    }
    if !path.split('/').all(is_part) || path.len() > MAX_PATH_BYTES {
        let remedy = "A path is a name on the forge, such as `acme/shop`, of letters, digits, `.`, `_` and `-`.";
        return Err(Error::Invalid(remedy.to_owned()));
    }
    Ok(())
}

/// People copy a repository's name from its address for cloning.
pub fn plain_name(name: &str) -> &str {
    name.trim().trim_matches('/').trim_end_matches(".git")
}
