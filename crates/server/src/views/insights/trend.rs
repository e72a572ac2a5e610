//! One figure of a branch's builds over time.

use std::fmt;
use std::str::FromStr;

use chrono::{TimeDelta, Utc};
use coverline_core::series::Series;
use coverline_core::{BuildId, Count, Label};
use coverline_store::builds::Build;
use coverline_store::history::{self, Step};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{OnBranch, sample};
use crate::app::error::{Error, Result};

const MAX_POINTS: usize = 100;
const RECENT_POINTS: usize = 50;
/// How far back a figure is sought that not every build has, such as a nightly flag's.
const SEARCHED_BUILDS: u32 = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Range {
    /// The last 50 builds.
    #[default]
    Recent,
    Week,
    Month,
    Quarter,
    Year,
    All,
}

impl Range {
    /// Each with its name in an address and on a page.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::Recent, "recent", "Last 50 builds"),
        (Self::Week, "week", "Last 7 days"),
        (Self::Month, "month", "Last 30 days"),
        (Self::Quarter, "quarter", "Last 90 days"),
        (Self::Year, "year", "Last year"),
        (Self::All, "all", "All time"),
    ];

    fn days(self) -> Option<i64> {
        match self {
            Self::Recent | Self::All => None,
            Self::Week => Some(7),
            Self::Month => Some(30),
            Self::Quarter => Some(90),
            Self::Year => Some(365),
        }
    }
}

/// The builds that a trend covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Last(Range),
    /// Both are included. An address has it as `12-340`.
    Between {
        from: BuildId,
        to: BuildId,
    },
}

impl Default for Period {
    fn default() -> Self {
        Self::Last(Range::default())
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Range::ALL.iter().find(|(_, name, _)| *name == text).map(|(range, ..)| Self::Last(*range));
        let ids = text.split_once('-').and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
        let between = ids.map(|(from, to)| Self::Between { from: BuildId(from), to: BuildId(to) });
        named.or(between).ok_or("use `recent`, `week`, `month`, `quarter`, `year` or `all`")
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Last(chosen) => {
                out.write_str(Range::ALL.iter().find(|(range, ..)| range == chosen).map_or("", |(_, name, _)| name))
            }
            Self::Between { from, to } => write!(out, "{from}-{to}"),
        }
    }
}

impl Period {
    pub fn of(range: Range, from: Option<BuildId>, to: Option<BuildId>) -> Result<Self> {
        match (from, to) {
            (None, None) => Ok(Self::Last(range)),
            (Some(from), Some(to)) => Ok(Self::Between { from, to }),
            _ => Err(Error::Invalid("Give both `from` and `to`, or neither.".to_owned())),
        }
    }
}

pub struct Trend {
    /// Oldest first. A build that lacks the figure is left out.
    pub points: Vec<(Build, Count)>,
    /// How many builds the points stand for.
    pub builds: usize,
}

impl Trend {
    pub fn is_sampled(&self) -> bool {
        self.builds > MAX_POINTS
    }
}

impl OnBranch<'_> {
    pub async fn trend(&self, series: &Series, period: Period) -> Result<Trend> {
        let mut all = match period {
            Period::Last(Range::Recent) => self.recent_with_imports(series, RECENT_POINTS).await?,
            Period::Last(range) => {
                let since = range.days().map(|days| Utc::now() - TimeDelta::days(days));
                let is_earlier = |step: &Step| Some(step.dated_at) < since;
                let lineage =
                    self.lineage_with_imports(&series.scope, |steps| steps.last().is_some_and(is_earlier)).await?;
                figures(series, lineage.iter().filter(|step| !is_earlier(step))).collect()
            }
            Period::Between { from, to } => {
                let place = |steps: &[Step], id| steps.iter().position(|step| step.id == id);
                let lineage = self.lineage_with_imports(&series.scope, |steps| place(steps, from).is_some()).await?;
                let between = place(&lineage, to).zip(place(&lineage, from));
                figures(series, between.and_then(|(to, from)| lineage.get(to..=from)).unwrap_or_default()).collect()
            }
        };
        all.reverse();
        let values: Vec<_> = all.iter().map(|(_, count)| count.percent().unwrap_or_default()).collect();
        let ids: Vec<_> = sample::extremes(&values, MAX_POINTS).into_iter().map(|at| all[at].0).collect();
        let point = |build: Build| {
            let count = series.count(build.summary.as_ref()?).or(series.share(build.imported_percent))?;
            Some((build, count))
        };
        let builds = history::builds(self.app.store.pool(), &ids).await?;
        Ok(Trend { points: builds.into_iter().filter_map(point).collect(), builds: all.len() })
    }

    /// The figure in the last uploaded builds that have it, newest first.
    pub async fn recent(&self, series: &Series, count: usize) -> Result<Vec<(BuildId, Count)>> {
        Ok(recent_figures(series, &self.lineage(&series.scope, has_recent(series, count)).await?, count))
    }

    /// As [`Self::recent`], with the imported builds.
    pub async fn recent_with_imports(&self, series: &Series, count: usize) -> Result<Vec<(BuildId, Count)>> {
        let lineage = self.lineage_with_imports(&series.scope, has_recent(series, count)).await?;
        Ok(recent_figures(series, &lineage, count))
    }

    /// Also those that the latest build lacks.
    pub async fn recent_flags(&self) -> Result<Vec<Label>> {
        let Some(branch) = &self.branch else { return Ok(Vec::new()) };
        Ok(history::recent_flags(self.app.store.pool(), self.repo.id, branch, SEARCHED_BUILDS).await?)
    }
}

fn has_recent(series: &Series, count: usize) -> impl Fn(&[Step]) -> bool {
    move |steps| steps.len() >= SEARCHED_BUILDS as usize || figures(series, steps).count() >= count
}

fn recent_figures(series: &Series, steps: &[Step], count: usize) -> Vec<(BuildId, Count)> {
    figures(series, steps.iter().take(SEARCHED_BUILDS as usize)).take(count).collect()
}

fn figures<'a>(series: &Series, steps: impl IntoIterator<Item = &'a Step>) -> impl Iterator<Item = (BuildId, Count)> {
    steps.into_iter().filter_map(|step| {
        Some((step.id, series.metric.count(step.totals?, step.measure).or(series.share(step.imported_percent))?))
    })
}
