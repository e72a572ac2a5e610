//! Reading the fields of a query string.

use std::fmt::Display;
use std::str::FromStr;

use coverline_core::BranchName;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// For a query's fields: a form sends an empty one where it means none.
pub fn blank_as_none<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(input: D) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(input)?;
    (!text.trim().is_empty()).then(|| text.parse().map_err(D::Error::custom)).transpose()
}

/// For a query's branch. Scripts pass on whatever ref they have, and one that is no branch simply has no builds.
pub fn sought_branch<'de, D: Deserializer<'de>>(input: D) -> Result<Option<BranchName>, D::Error> {
    Ok(BranchName::sought(&String::deserialize(input)?))
}
