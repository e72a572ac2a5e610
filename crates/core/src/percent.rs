//! Percentages that never mislead: decided on exact fractions, and never rounded to 0%, 100% or -0.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Count;

/// Limits are exact to a millionth of a point.
const SCALE: i128 = 1_000_000;

/// A count as a percentage with up to `decimals` places and no sign: `64.81`, `100`. `None` with nothing to count.
pub fn format(count: Count, decimals: u8) -> Option<String> {
    if count.total == 0 {
        return None;
    }
    let unit = 10u128.pow(u32::from(decimals.min(9)));
    let (covered, total) = (u128::from(count.covered), u128::from(count.total));
    let rounded = (covered * 200 * unit + total) / (2 * total);
    let lowest = u128::from(covered > 0);
    let highest = 100 * unit - u128::from(covered < total);
    Some(decimal(rounded.clamp(lowest, highest), unit))
}

/// `64.81%`, or a dash with nothing to count.
pub fn text(count: Count) -> String {
    format(count, 2).map_or_else(|| "–".to_owned(), |digits| digits + "%")
}

fn decimal(scaled: u128, unit: u128) -> String {
    let places = unit.ilog10() as usize;
    let digits = format!("{}.{:0places$}", scaled / unit, scaled % unit);
    digits.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// An exact number of percentage points.
#[derive(Clone, Copy, Debug)]
pub struct Points {
    numerator: i128,
    denominator: i128,
}

impl Points {
    pub const ZERO: Self = Self { numerator: 0, denominator: 1 };

    pub fn of(count: Count) -> Option<Self> {
        (count.total > 0).then(|| Self { numerator: 100 * i128::from(count.covered), denominator: count.total.into() })
    }

    /// `now` less `before`. `None` if either has nothing to count.
    pub fn change(before: Count, now: Count) -> Option<Self> {
        let (before, now) = (Self::of(before)?, Self::of(now)?);
        let (gained, had) =
            (now.numerator.saturating_mul(before.denominator), before.numerator.saturating_mul(now.denominator));
        Some(Self { numerator: gained - had, denominator: now.denominator.saturating_mul(before.denominator) })
    }

    pub fn as_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    pub fn is_negative(self) -> bool {
        self.numerator < 0
    }

    pub fn is_zero(self) -> bool {
        self.numerator == 0
    }

    pub fn at_least(self, limit: Limit) -> bool {
        self.numerator.saturating_mul(SCALE) >= limit.scaled().saturating_mul(self.denominator)
    }

    /// Whether this change is a fall of no more than `limit`.
    pub fn falls_at_most(self, limit: Limit) -> bool {
        self.numerator.saturating_mul(SCALE) >= -limit.scaled().saturating_mul(self.denominator)
    }

    /// The size without a sign: two decimals, or as many as it takes to show that it is not zero.
    pub fn magnitude(self) -> String {
        self.magnitude_unlike("0")
    }

    /// The size with enough digits to tell it from `limit`, so that a failure justifies itself.
    pub fn magnitude_beside(self, limit: Limit) -> String {
        self.magnitude_unlike(&limit.to_string())
    }

    fn magnitude_unlike(self, other: &str) -> String {
        let (size, whole) = (self.numerator.unsigned_abs(), self.denominator.unsigned_abs());
        let at = |places: u32| {
            let unit = 10u128.pow(places);
            decimal((size.saturating_mul(2 * unit).saturating_add(whole)) / (2 * whole), unit)
        };
        let misleads = |digits: &str| digits == other || digits == "0" || (digits == "100" && size != 100 * whole);
        (2..=9).map(at).find(|digits| !misleads(digits)).unwrap_or_else(|| at(2))
    }
}

/// A change with its sign: `+0.1`, `-0.004`, `0`.
impl fmt::Display for Points {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.magnitude() {
            digits if digits == "0" => out.write_str("0"),
            digits => write!(out, "{}{digits}", if self.is_negative() { '-' } else { '+' }),
        }
    }
}

/// A gate's limit, from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "f64")]
pub struct Limit(f64);

impl Limit {
    pub const ZERO: Self = Self(0.0);

    fn scaled(self) -> i128 {
        (self.0 * SCALE as f64).round() as i128
    }
}

impl TryFrom<f64> for Limit {
    type Error = String;

    fn try_from(points: f64) -> Result<Self, String> {
        if (0.0..=100.0).contains(&points) {
            Ok(Self(points.abs()))
        } else {
            Err(format!("{points} is not from 0 to 100"))
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(points: f64) -> Limit {
        Limit::try_from(points).unwrap()
    }

    #[test]
    fn the_ends_are_printed_only_when_true() {
        assert_eq!(format(Count::new(9996, 10000), 0).unwrap(), "99");
        assert_eq!(format(Count::new(999_999, 1_000_000), 2).unwrap(), "99.99");
        assert_eq!(format(Count::new(1, 1_000_000), 2).unwrap(), "0.01");
        assert_eq!(text(Count::new(7, 7)), "100%");
        assert_eq!(text(Count::new(0, 7)), "0%");
        assert_eq!(text(Count::new(45593, 70353)), "64.81%");
        assert_eq!(format(Count::new(0, 0), 2), None);
    }

    #[test]
    fn a_change_shows_its_first_digit_and_never_minus_zero() {
        let change = |before, now| Points::change(before, now).unwrap().to_string();
        assert_eq!(change(Count::new(1336, 1683), Count::new(2672, 3366)), "0");
        assert_eq!(change(Count::new(50_000, 100_000), Count::new(49_999, 100_000)), "-0.001");
        assert_eq!(change(Count::new(1, 2), Count::new(2, 3)), "+16.67");
    }

    #[test]
    fn limits_are_inclusive_and_exact() {
        assert!(Points::of(Count::new(29, 100)).unwrap().at_least(limit(29.0)));
        assert!(Points::of(Count::new(801, 1000)).unwrap().at_least(limit(80.1)));
        let just_under = Points::of(Count::new(799_999, 1_000_000)).unwrap();
        assert!(!just_under.at_least(limit(80.0)));
        assert_eq!(just_under.magnitude_beside(limit(80.0)), "79.9999");
        let fall = Points::change(Count::new(803, 1000), Count::new(802, 1000)).unwrap();
        assert!(fall.falls_at_most(limit(0.1)) && !fall.falls_at_most(limit(0.09)));
    }
}
