//! Counts and line numbers as tools really write them.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Visitor};

/// The builder decides what an odd number means, and warns about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Whole(u64),
    /// Negative, fractional, above 64 bits, or NaN for whatever is no number at all.
    Odd(f64),
}

impl Number {
    pub const MISSING: Self = Self::Odd(f64::NAN);

    #[inline]
    pub fn parse(text: &[u8]) -> Self {
        digits(text).map_or_else(|| Self::parse_unusual(text), Self::Whole)
    }

    #[cold]
    fn parse_unusual(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text.trim_ascii());
        text.parse().map_or_else(|_| text.parse().map_or(Self::MISSING, Self::from_float), Self::Whole)
    }

    /// Listings for people shorten a large count to `1.2k` or `3M`.
    pub fn abbreviated(text: &[u8]) -> Self {
        let power = text.last().and_then(|unit| b"kMGTPE".iter().position(|known| known == unit));
        let Some(power) = power else { return Self::parse(text) };
        let scaled = |value: f64| Self::from_float((value * 1000_f64.powi(power as i32 + 1)).round());
        String::from_utf8_lossy(&text[..text.len() - 1]).parse().map_or(Self::MISSING, scaled)
    }

    fn from_float(value: f64) -> Self {
        let is_whole = value.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&value);
        if is_whole { Self::Whole(value as u64) } else { Self::Odd(value) }
    }

    /// The nearest count: 0 for what is negative or no number, and at least 1 for anything above 0.
    #[inline]
    pub fn clamped(self) -> u64 {
        match self {
            Self::Whole(value) => value,
            Self::Odd(value) if value > 0.0 => (value as u64).max(1),
            Self::Odd(_) => 0,
        }
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self::Whole(value)
    }
}

impl From<bool> for Number {
    fn from(covered: bool) -> Self {
        Self::Whole(covered.into())
    }
}

impl Default for Number {
    fn default() -> Self {
        Self::MISSING
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_u64<E>(self, value: u64) -> Result<Number, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
        Ok(Number::from_float(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::from_float(value))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Number, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Number, E> {
        Ok(Number::parse(value.as_bytes()))
    }

    /// JavaScript writes NaN as null.
    fn visit_unit<E>(self) -> Result<Number, E> {
        Ok(Number::MISSING)
    }
}

/// The value of 1 to 19 decimal digits, which cannot overflow.
#[inline]
pub(crate) fn digits(text: &[u8]) -> Option<u64> {
    if !(1..20).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |value, byte| byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0')))
}

/// A number for a branch that its tool names with text. It is stored, so it must never change: 31 bits of FNV-1a,
/// which leaves out the block of counted branches.
pub(crate) fn text_id(text: &[u8]) -> u32 {
    text.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) >> 1
}
