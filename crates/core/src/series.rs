//! Which of a build's figures a badge or a chart shows.

use serde::{Deserialize, Serialize};

use crate::count::Measure;
use crate::figures::Summary;
use crate::gates::Scope;
use crate::import::as_share;
use crate::{Count, Label, Team, Totals};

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
#[error("Choose one of a flag, a component and a team.")]
pub struct TwoScopes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Series {
    pub scope: Scope,
    pub metric: Metric,
}

impl Series {
    pub fn of(
        flag: Option<Label>,
        component: Option<Label>,
        team: Option<Team>,
        metric: Metric,
    ) -> Result<Self, TwoScopes> {
        let scope = match (flag, component, team) {
            (None, None, None) => Scope::Build,
            (Some(flag), None, None) => Scope::Flag(flag),
            (None, Some(component), None) => Scope::Component(component),
            (None, None, Some(team)) => Scope::Team(team),
            _ => return Err(TwoScopes),
        };
        Ok(Self { scope, metric })
    }

    /// `None` if the build has no such scope, or nothing to count in it.
    pub fn count(&self, summary: &Summary) -> Option<Count> {
        let totals = summary.totals_of(&self.scope)?;
        self.metric.count(totals, summary.measure)
    }

    /// What stands for an imported percentage that has no counts, if that is this figure.
    pub fn share(&self, percent: Option<f64>) -> Option<Count> {
        percent.filter(|_| self.scope == Scope::Build && self.metric == Metric::Coverage).map(as_share)
    }

    /// `coverage`, `unit coverage`, `api branches`
    pub fn title(&self) -> String {
        match self.scope.place() {
            Some((_, name)) => format!("{name} {}", self.metric.as_str()),
            None => self.metric.as_str().to_owned(),
        }
    }
}
