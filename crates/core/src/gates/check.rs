//! What a gate says of a build, or of one flag, component or team.

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::settings::{Rules, Settings};
use crate::{Label, Team};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Passed,
    Failed,
    Pending,
    Skipped,
    /// It holds on the files whose text is known, but one with missed lines may have changed and its text is unknown.
    Error,
}

impl CheckState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Skipped => "skipped",
            Self::Error => "error",
        }
    }
}

/// The part of a build that a gate looks at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case", tag = "kind", content = "name")]
pub enum Scope {
    Build,
    Flag(Label),
    Component(Label),
    Team(Team),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Check {
    /// The gate's key in the settings: `min_patch`, `flags.unit.min_patch`, `components.api.max_lost`.
    pub name: String,
    pub scope: Scope,
    pub state: CheckState,
    pub summary: String,
    /// Whatever its state, it fails no verdict.
    #[serde(default)]
    pub informational: bool,
}

impl Check {
    /// The name of the check on the settings file, which has no gate.
    pub const SETTINGS: &str = "settings";

    pub fn gate(&self) -> Option<&'static Gate> {
        Gate::ALL.iter().find(|gate| self.scope.check_name(gate) == self.name)
    }

    /// Whether it is in this state, and counts towards the verdict.
    pub fn decides(&self, state: CheckState) -> bool {
        self.state == state && !self.informational
    }
}

impl Scope {
    /// Every scope that the settings have rules for, the whole build first.
    pub fn all(settings: &Settings) -> Vec<(Self, Rules)> {
        let only_informs = |rules: &Rules| rules.informational || settings.informational || !rules.counted;
        let own = |rules: &Rules| Rules { informational: only_informs(rules), ..rules.clone() };
        let flags = settings.flags.iter().map(|(name, rules)| (Self::Flag(name.clone()), own(rules)));
        let components = settings.components.iter().map(|(name, rules)| (Self::Component(name.clone()), own(rules)));
        let teams = settings.teams.iter().map(|(name, rules)| (Self::Team(name.clone()), own(rules)));
        std::iter::once((Self::Build, settings.rules())).chain(flags).chain(components).chain(teams).collect()
    }

    /// Its table and its name there, in the settings and in a summary: `flags` and `unit`. `None` for the whole build.
    pub fn place(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::Build => None,
            Self::Flag(name) => Some(("flags", name.as_str())),
            Self::Component(name) => Some(("components", name.as_str())),
            Self::Team(name) => Some(("teams", name.as_str())),
        }
    }

    /// The keys that lead to its totals in the JSON of a [`crate::figures::Summary`].
    pub fn path_in_summary(&self) -> Vec<&str> {
        self.place().map_or(vec!["totals"], |(table, name)| vec![table, name])
    }

    /// Why a build has no totals for it.
    pub fn absence(&self) -> &'static str {
        match self {
            Self::Team(_) => "CODEOWNERS does not name this team",
            _ => "The build has no job with this flag",
        }
    }

    /// The checks of a scope that has no figures to judge.
    pub fn unjudged(&self, rules: &Rules, state: CheckState, why: &str) -> Vec<Check> {
        rules.gates.iter().map(|(gate, _)| self.check(gate, rules, (state, why.to_owned()))).collect()
    }

    pub(crate) fn check(&self, gate: &Gate, rules: &Rules, (state, summary): (CheckState, String)) -> Check {
        Check { name: self.check_name(gate), scope: self.clone(), state, summary, informational: rules.informational }
    }

    pub(crate) fn check_name(&self, Gate { key, .. }: &Gate) -> String {
        self.place().map_or_else(|| (*key).to_owned(), |(table, name)| format!("{table}.{name}.{key}"))
    }
}
