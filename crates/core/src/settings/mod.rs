//! What a repository asks of its builds.

mod file;
mod globs;
mod inherited;
mod layer;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

pub use self::file::{Mistake, SettingsFile};
pub use self::globs::Globs;
pub use self::inherited::{Inherited, OwnerSettings};
pub use self::layer::{Layer, SettingsError};
use crate::count::Measure;
use crate::gates::Gates;
use crate::upload::Carry;
use crate::{Label, Team};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Settings {
    /// Takes every key that is none of the others, and refuses those that are no gate.
    #[serde(flatten)]
    pub gates: Gates,
    /// `min_patch` passes a change that misses no more lines than this.
    pub patch_allowance: u64,
    /// Checks are shown as they are, and fail no verdict.
    pub informational: bool,
    pub count_branches: bool,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub ignore: Globs,
    /// The files that tests should reach. Unset, they are told from the files that are measured.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub sources: Option<Globs>,
    /// The files that are tests. Unset, each language's usual names and folders.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub tests: Option<Globs>,
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub carryforward: Carry,
    pub carryforward_max_days: Span,
    pub expected_jobs: Option<u32>,
    pub timeout_minutes: Span,
    pub flags: BTreeMap<Label, Rules>,
    pub components: BTreeMap<Label, Rules>,
    /// By their names in `CODEOWNERS`.
    pub teams: BTreeMap<Team, Rules>,
    /// The name of the commit status.
    pub status_name: Option<Label>,
    /// Whether to comment on pull requests.
    pub comment: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gates: Gates::default(),
            patch_allowance: 0,
            informational: false,
            count_branches: false,
            ignore: Globs::default(),
            sources: None,
            tests: None,
            carryforward: Carry::Nothing,
            carryforward_max_days: Span(30.0),
            expected_jobs: None,
            timeout_minutes: Span(60.0),
            flags: BTreeMap::new(),
            components: BTreeMap::new(),
            teams: BTreeMap::new(),
            status_name: None,
            comment: true,
        }
    }
}

const COUNTED_IS_FOR_FLAGS: &str = "only a flag can have `counted = false`; `ignore` leaves files out";

/// The gates of a flag, a component or a team.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Rules {
    /// The files that count. With none, all do.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Globs,
    #[serde(flatten)]
    pub gates: Gates,
    pub patch_allowance: u64,
    /// Its checks are shown as they are, and fail no verdict.
    pub informational: bool,
    /// Whether it gets a commit status of its own.
    pub status: bool,
    /// False for a flag that is only to be looked at: it is in no total, is never awaited and moves no verdict.
    pub counted: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            paths: Globs::default(),
            gates: Gates::default(),
            patch_allowance: 0,
            informational: false,
            status: false,
            counted: true,
        }
    }
}

impl Rules {
    pub fn covers(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.matches(path)
    }
}

/// A length of time in the unit that its setting names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "f64")]
pub struct Span(f64);

impl Span {
    pub fn get(self) -> f64 {
        self.0
    }

    fn times(self, unit: TimeDelta) -> TimeDelta {
        TimeDelta::milliseconds((self.0 * unit.num_milliseconds() as f64) as i64)
    }
}

impl TryFrom<f64> for Span {
    type Error = String;

    fn try_from(amount: f64) -> Result<Self, String> {
        if (0.0..=1e6).contains(&amount) { Ok(Self(amount)) } else { Err(format!("{amount} is not from 0 to 1000000")) }
    }
}

impl Settings {
    /// Finds the mistakes that reading alone does not.
    fn check(&self) -> Result<(), String> {
        if let Some((name, _)) = self.components.iter().find(|(_, rules)| rules.paths.is_empty()) {
            return Err(format!("`{name}` needs `paths`"));
        }
        if self.components.values().chain(self.teams.values()).any(|rules| !rules.counted) {
            return Err(COUNTED_IS_FOR_FLAGS.to_owned());
        }
        let scoped =
            self.flags.values().chain(self.components.values()).chain(self.teams.values()).map(|rules| &rules.paths);
        scoped.chain([&self.ignore]).chain(&self.sources).chain(&self.tests).try_for_each(Globs::check)
    }

    /// Whether the two differ at most in how results are shown on the forge.
    pub fn judges_like(&self, other: &Self) -> bool {
        *other == Self { comment: other.comment, status_name: other.status_name.clone(), ..self.clone() }
    }

    /// The gates of the whole build.
    pub fn rules(&self) -> Rules {
        let Self { patch_allowance, informational, .. } = *self;
        Rules { gates: self.gates.clone(), patch_allowance, informational, status: true, ..Rules::default() }
    }

    pub fn counts_flag(&self, flag: &Label) -> bool {
        self.flags.get(flag).is_none_or(|rules| rules.counted)
    }

    /// One flag that does not count is enough to keep a job out, whatever others it has.
    pub fn counts_job<'a>(&self, mut flags: impl Iterator<Item = &'a Label>) -> bool {
        flags.all(|flag| self.counts_flag(flag))
    }

    pub fn measure(&self) -> Measure {
        if self.count_branches { Measure::LinesAndBranches } else { Measure::Lines }
    }

    pub fn timeout(&self) -> TimeDelta {
        self.timeout_minutes.times(TimeDelta::minutes(1))
    }

    pub fn max_carried_age(&self) -> TimeDelta {
        self.carryforward_max_days.times(TimeDelta::days(1))
    }

    pub fn status_name(&self) -> &str {
        self.status_name.as_ref().map_or("coverage/coverline", Label::as_str)
    }
}
