//! How many of something were measured, and how many of those ran.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Count {
    pub total: u64,
    pub covered: u64,
}

impl Count {
    pub const fn new(covered: u64, total: u64) -> Self {
        Self { total, covered }
    }

    /// Counts one item for each hit count.
    pub fn of(hits: impl IntoIterator<Item = u64>) -> Self {
        hits.into_iter().fold(Self::default(), |sum, hits| Self::new(sum.covered + u64::from(hits > 0), sum.total + 1))
    }

    pub fn missed(self) -> u64 {
        self.total.saturating_sub(self.covered)
    }

    /// For display and charts. Decisions use exact fractions instead.
    pub fn percent(self) -> Option<f64> {
        (self.total > 0).then(|| 100.0 * self.covered as f64 / self.total as f64)
    }
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.covered.saturating_add(other.covered), self.total.saturating_add(other.total))
    }
}

impl Sub for Count {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.covered.saturating_sub(other.covered), self.total.saturating_sub(other.total))
    }
}

/// The counts of a file, a folder, a job or a build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    pub lines: Count,
    pub branches: Count,
    pub functions: Count,
}

impl Totals {
    /// The count behind the headline percentage.
    pub fn headline(self, measure: Measure) -> Count {
        match measure {
            Measure::Lines => self.lines,
            Measure::LinesAndBranches => self.lines + self.branches,
        }
    }

    fn combine(self, other: Self, operation: fn(Count, Count) -> Count) -> Self {
        Self {
            lines: operation(self.lines, other.lines),
            branches: operation(self.branches, other.branches),
            functions: operation(self.functions, other.functions),
        }
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, Count::add)
    }
}

impl Sub for Totals {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, Count::sub)
    }
}

macro_rules! summable {
    ($($name:ty),*) => {$(
        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::default(), Add::add)
            }
        }
    )*};
}
summable!(Count, Totals);

/// What the headline percentage counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    #[default]
    Lines,
    LinesAndBranches,
}
