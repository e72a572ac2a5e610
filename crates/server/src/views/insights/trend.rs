//! One figure of a branch's builds over time.

use std::collections::BTreeMap;

use chrono::{TimeDelta, Utc};
use coverline_core::series::Series;
use coverline_core::{BuildId, Count};
use coverline_store::builds::Build;
use coverline_store::history::{self, Step};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{OnBranch, cut_page};
use crate::app::error::Result;

const MAX_POINTS: u32 = 100;
const RECENT_POINTS: u32 = 50;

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

#[derive(Default)]
pub struct Trend {
    /// Oldest first. A build that lacks the figure is left out.
    pub points: Vec<(Build, Count)>,
    /// Whether the range has too many builds to show them all.
    pub sampled: bool,
}

impl OnBranch<'_> {
    pub async fn trend(&self, series: &Series, range: Range) -> Result<Trend> {
        let (pool, repo) = (self.app.store.pool(), self.repo.id);
        let first = match range.days() {
            Some(days) => history::first_since(pool, repo, Utc::now() - TimeDelta::days(days)).await?,
            None => Some(BuildId(0)),
        };
        let (Some(branch), Some(first)) = (&self.branch, first) else { return Ok(Trend::default()) };
        let size = if range == Range::Recent { RECENT_POINTS } else { MAX_POINTS };
        let mut steps = history::newest(pool, repo, branch, first, size + 1).await?;
        let sampled = cut_page(&mut steps, size).is_some() && range != Range::Recent;
        if sampled {
            steps = history::sample(pool, repo, branch, first, size).await?;
        }
        let point = |build: Build| series.count(build.summary.as_ref()?).map(|count| (build, count));
        Ok(Trend { points: oldest_first(steps).into_iter().filter_map(point).collect(), sampled })
    }
}

/// In order of upload, except that an old commit that was uploaded late goes before the builds that are based on it.
fn oldest_first(steps: Vec<Step>) -> Vec<Build> {
    let mut left: BTreeMap<_, _> = steps.into_iter().map(|step| (step.build.id, step)).collect();
    let mut ordered = Vec::new();
    while let Some((_, earliest)) = left.pop_first() {
        let with_bases: Vec<_> = std::iter::successors(Some(earliest), |step| left.remove(&step.base_id?)).collect();
        ordered.extend(with_bases.into_iter().rev().map(|step| step.build));
    }
    ordered
}
