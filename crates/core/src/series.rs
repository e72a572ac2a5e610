//! Which of a build's figures a badge or a chart shows.

use serde::{Deserialize, Serialize};

use crate::count::Measure;
use crate::figures::Summary;
use crate::gates::Scope;
use crate::{Count, Label, Totals};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The headline: lines, with branches if `count_branches` is set.
    #[default]
    Coverage,
    Lines,
    Branches,
    Functions,
}

impl Metric {
    pub const ALL: [Self; 4] = [Self::Coverage, Self::Lines, Self::Branches, Self::Functions];

    /// `None` with nothing to count.
    pub fn count(self, totals: Totals, measure: Measure) -> Option<Count> {
        let count = match self {
            Self::Coverage => totals.headline(measure),
            Self::Lines => totals.lines,
            Self::Branches => totals.branches,
            Self::Functions => totals.functions,
        };
        (count.total > 0).then_some(count)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Coverage => "coverage",
            Self::Lines => "lines",
            Self::Branches => "branches",
            Self::Functions => "functions",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Choose a flag or a component, not both.")]
pub struct TwoScopes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Series {
    pub scope: Scope,
    pub metric: Metric,
}

impl Series {
    pub fn of(flag: Option<Label>, component: Option<Label>, metric: Metric) -> Result<Self, TwoScopes> {
        let scope = match (flag, component) {
            (None, None) => Scope::Build,
            (Some(flag), None) => Scope::Flag(flag),
            (None, Some(component)) => Scope::Component(component),
            (Some(_), Some(_)) => return Err(TwoScopes),
        };
        Ok(Self { scope, metric })
    }

    /// `None` if the build has no such flag or component, or nothing to count in it.
    pub fn count(&self, summary: &Summary) -> Option<Count> {
        let totals = summary.totals_of(&self.scope)?;
        self.metric.count(totals, summary.measure)
    }

    /// `coverage`, `unit coverage`, `api branches`
    pub fn title(&self) -> String {
        match &self.scope {
            Scope::Flag(name) | Scope::Component(name) => format!("{name} {}", self.metric.as_str()),
            Scope::Build => self.metric.as_str().to_owned(),
        }
    }
}
