//! The messages by which `coverline import` sends another service's past totals.

use serde::{Deserialize, Serialize};

use crate::count::Measure;
use crate::figures::Summary;
use crate::{BranchName, Count, Sha, Time, Totals};

/// JSON [`Source`] in; [`Resumption`] out.
pub const RESUME_ROUTE: &str = "/api/v2/uploads/history/resume";
/// JSON [`HistoryPage`] in; [`PageReceipt`] out.
pub const HISTORY_ROUTE: &str = "/api/v2/uploads/history";
pub const MAX_PAGE_BUILDS: usize = 1000;
/// Far past any real build, and small enough that the sum of an owner's repositories cannot overflow.
const MAX_COUNT: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ImportService))]
#[cfg_attr(feature = "sql", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Coveralls,
    Codecov,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Coveralls => "Coveralls",
            Self::Codecov => "Codecov",
        }
    }

    pub fn notice(self) -> String {
        format!("This build was imported from {}. It has only its totals, and is no other build's base.", self.name())
    }
}

/// A list of builds on another service.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ImportSource))]
pub struct Source {
    pub service: Service,
    /// It only tells one import from another. The server never contacts it.
    pub address: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Resumption {
    /// 1, unless an import from there was cut short.
    pub page: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HistoryPage {
    pub source: Source,
    /// Newest first. Of several for one commit and branch, the first is kept.
    pub builds: Vec<PastBuild>,
    /// Null after the last page.
    pub next_page: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PageReceipt {
    /// The others were there already.
    pub added: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PastBuild {
    pub sha: Sha,
    pub branch: BranchName,
    /// Of the commit or else of the build, whichever the service tells.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub date: Time,
    pub message: Option<String>,
    pub author: Option<String>,
    pub coverage: PastCoverage,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum PastCoverage {
    Counted {
        lines: Count,
        branches: Count,
        /// What the service's own percentage counted.
        measure: Measure,
        files: u64,
    },
    /// Where the service gives no counts.
    Percent(f64),
}

impl PastCoverage {
    pub fn is_possible(self) -> bool {
        match self {
            Self::Counted { lines, branches, .. } => {
                let fits = |count: Count| count.covered <= count.total && count.total <= MAX_COUNT;
                lines.total > 0 && fits(lines) && fits(branches)
            }
            Self::Percent(percent) => (0.0..=100.0).contains(&percent),
        }
    }

    pub fn summary(self) -> Summary {
        let Self::Counted { lines, branches, measure, files } = self else { return Summary::default() };
        Summary { measure, totals: Totals { lines, branches, ..Totals::default() }, files, ..Summary::default() }
    }

    pub fn bare_percent(self) -> Option<f64> {
        if let Self::Percent(percent) = self { Some(percent) } else { None }
    }
}

/// A bare percentage in the form that charts and bars draw. Its two numbers count nothing, and must not be shown.
pub fn as_share(percent: f64) -> Count {
    const WHOLE: u32 = 1_000_000_000;
    Count::new((percent / 100.0 * f64::from(WHOLE)).round() as u64, WHOLE.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_could_overflow_a_sum_are_not_possible() {
        let is_possible = |lines, branches| {
            let (lines, branches) = (Count::new(1, lines), Count::new(0, branches));
            PastCoverage::Counted { lines, branches, measure: Measure::Lines, files: 1 }.is_possible()
        };
        assert!(is_possible(50_000_000, 0) && !is_possible(1 << 63, 0) && !is_possible(2, 1 << 63));
    }
}
