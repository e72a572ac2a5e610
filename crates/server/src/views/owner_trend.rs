//! An owner's coverage over time.

use chrono::{TimeDelta, Utc};
use coverline_core::gates::Scope;
use coverline_core::series::{Metric, Series};
use coverline_core::{Count, Time};
use coverline_store::owner_history::{self, PastSum};
use serde::Deserialize;
use utoipa::ToSchema;

use super::owner::OwnerStanding;
use crate::app::App;
use crate::app::error::Result;
use crate::app::links::Link;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OwnerRange {
    Month,
    #[default]
    Quarter,
    Year,
}

impl OwnerRange {
    /// Each with its name in an address and on a page.
    pub const ALL: [(Self, &str, &str); 3] = [
        (Self::Month, "month", "Last 30 days"),
        (Self::Quarter, "quarter", "Last 90 days"),
        (Self::Year, "year", "Last year"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(range, ..)| *range == self).map_or("", |(_, name, _)| name)
    }

    /// Makes a link stay in this range.
    pub fn keep(self, link: Link) -> Link {
        link.with_some("range", (self != Self::default()).then(|| self.name()))
    }

    /// Each point costs a look at every repository, so they are few. Oldest first, and without `now`.
    fn moments(self, now: Time) -> Vec<Time> {
        let (points, days_apart) = match self {
            Self::Month => (10, 3),
            Self::Quarter => (13, 7),
            Self::Year => (13, 28),
        };
        (1..=points).rev().map(|back| now - TimeDelta::days(back * days_apart)).collect()
    }
}

pub struct OwnerPoint {
    pub at: Time,
    /// How many repositories had a build by then.
    pub repos: u64,
    pub coverage: Count,
}

impl OwnerStanding {
    /// Oldest first. The last point is the standing itself, and the others count the same repositories.
    pub async fn trend(&self, app: &App, scope: &Scope, range: OwnerRange) -> Result<Vec<OwnerPoint>> {
        let measured: Vec<_> = self
            .repos
            .iter()
            .filter(|it| it.summary().and_then(|summary| summary.totals_of(scope)).is_some())
            .map(|it| it.repo.id)
            .collect();
        let coverage = self.count(&Series { scope: scope.clone(), metric: Metric::Coverage }).unwrap_or_default();
        let now = Utc::now();
        let past = owner_history::sums_at(app.store.pool(), &measured, scope, &range.moments(now)).await?;
        let point =
            |PastSum { at, repos, covered, total }| OwnerPoint { at, repos, coverage: Count::new(covered, total) };
        let present = OwnerPoint { at: now, repos: measured.len() as u64, coverage };
        Ok(past.into_iter().map(point).chain([present]).filter(|point| point.coverage.total > 0).collect())
    }
}
