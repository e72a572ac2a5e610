//! Whose way of reading `CODEOWNERS` applies, and where each forge looks for the file.

use serde::{Deserialize, Serialize};

use super::{CodeOwnersFile, gitlab};

/// Wherever any forge looks.
pub const PLACES: [&str; 6] = [
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".github/CODEOWNERS",
    ".gitlab/CODEOWNERS",
    ".gitea/CODEOWNERS",
    ".forgejo/CODEOWNERS",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CodeOwnersDialect))]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    GitHub,
    GitLab,
    /// Also Forgejo's.
    Gitea,
}

impl Dialect {
    /// The first that has a file is the only one read.
    pub fn places(self) -> &'static [&'static str] {
        match self {
            Self::GitHub => &[".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
            Self::GitLab => &["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"],
            Self::Gitea => &["CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"],
        }
    }

    /// By a forge's name or its host's, such as `gitlab` or `github.example.com`.
    pub fn of_forge_named(name: &str) -> Option<Self> {
        name.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphabetic()).find_map(|word| match word {
            "github" => Some(Self::GitHub),
            "gitlab" => Some(Self::GitLab),
            "gitea" | "forgejo" | "codeberg" => Some(Self::Gitea),
            _ => None,
        })
    }

    /// By a folder that only one forge looks in, or else by syntax that only one has.
    pub(super) fn guess(files: &[CodeOwnersFile]) -> Self {
        let by_folder = files.iter().find_map(|file| Self::of_forge_named(&file.path));
        let mut lines = files.iter().filter_map(|file| file.text.as_deref()).flat_map(str::lines).map(str::trim);
        let by_line = |line: &str| {
            let pattern = line.split_whitespace().next().filter(|pattern| !pattern.starts_with('#'))?;
            let is_expression = pattern.contains(r"\\.") || (pattern.ends_with("/.*") && pattern != "/.*");
            gitlab::heading(line).map(|_| Self::GitLab).or(is_expression.then_some(Self::Gitea))
        };
        by_folder.or_else(|| lines.find_map(by_line)).unwrap_or(Self::GitHub)
    }
}
