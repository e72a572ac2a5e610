//! What a badge says, and how it looks.

use std::fmt;
use std::str::FromStr;

use coverline_core::percent::{self, Limit};
use coverline_core::series::{Metric, Series, TwoScopes};
use coverline_core::{BranchName, Count, Label, Team};
use serde::{Deserialize, Serialize};
use shields::{BadgeParams, BadgeStyle, render_badge_svg};

use crate::app::error::{Error, Result};
use crate::app::query::{blank_as_none, sought_branch};

const MAX_PRECISION: u8 = 4;
const DEFAULT_THRESHOLDS: Thresholds = Thresholds { yellow: 60.0, green: 80.0 };

/// The query of a badge's address.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    #[serde(deserialize_with = "sought_branch")]
    pub branch: Option<BranchName>,
    #[serde(deserialize_with = "blank_as_none")]
    pub flag: Option<Label>,
    #[serde(deserialize_with = "blank_as_none")]
    pub component: Option<Label>,
    #[serde(deserialize_with = "blank_as_none")]
    pub team: Option<Team>,
    #[serde(skip_serializing_if = "is_default")]
    pub metric: Metric,
    #[serde(skip_serializing_if = "is_default", serialize_with = "by_name")]
    pub style: BadgeStyle,
    #[serde(skip_serializing_if = "is_default")]
    pub precision: Precision,
    #[serde(deserialize_with = "blank_as_none")]
    pub label: Option<Label>,
    #[serde(deserialize_with = "blank_as_none")]
    pub thresholds: Option<Thresholds>,
    #[serde(rename = "t")]
    pub token: Option<String>,
    /// Coveralls has badges for tags. Here a tag is on no branch, so its badge is unknown.
    #[serde(skip_serializing, deserialize_with = "blank_as_none")]
    pub tag: Option<Label>,
    /// Older addresses name the forge here, if at all.
    #[serde(skip_serializing)]
    pub service: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn by_name<S: serde::Serializer>(style: &BadgeStyle, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(style.as_str())
}

impl From<TwoScopes> for Error {
    fn from(error: TwoScopes) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Options {
    pub fn series(&self) -> Result<Series> {
        Ok(Series::of(self.flag.clone(), self.component.clone(), self.team.clone(), self.metric)?)
    }

    pub fn render(&self, series: &Series, count: Option<Count>) -> String {
        let label = self.label.as_ref().map_or_else(|| series.title(), Label::to_string);
        let (message, color) = match count.and_then(|count| percent::format(count, self.precision.0)) {
            Some(number) => (format!("{number}%"), self.thresholds.unwrap_or(DEFAULT_THRESHOLDS).color(&number)),
            None => ("unknown".to_owned(), "lightgrey"),
        };
        render_badge_svg(&BadgeParams {
            style: self.style,
            message_color: Some(color),
            ..BadgeParams::new(&label, &message)
        })
    }
}

/// How many decimal places the percentage may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct Precision(pub u8);

impl TryFrom<u8> for Precision {
    type Error = String;

    fn try_from(places: u8) -> Result<Self, String> {
        (places <= MAX_PRECISION).then_some(Self(places)).ok_or_else(|| format!("use 0 to {MAX_PRECISION} places"))
    }
}

/// The percentages from which a badge is yellow and green, written `60,80`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "String")]
pub struct Thresholds {
    yellow: f64,
    green: f64,
}

impl Thresholds {
    /// Goes by the number as it is printed, so that two badges that say the same look the same.
    fn color(self, printed: &str) -> &'static str {
        match printed.parse::<f64>().unwrap_or_default() {
            percent if percent >= self.green => "brightgreen",
            percent if percent >= self.yellow => "yellow",
            _ => "red",
        }
    }
}

impl FromStr for Thresholds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = |text: &str| text.trim().parse::<f64>().ok().filter(|number| Limit::try_from(*number).is_ok());
        let pair = text.split_once(',').and_then(|(yellow, green)| percent(yellow).zip(percent(green)));
        match pair {
            Some((yellow, green)) if yellow <= green => Ok(Self { yellow, green }),
            _ => Err("use two rising percentages, such as 60,80"),
        }
    }
}

impl fmt::Display for Thresholds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{},{}", self.yellow, self.green)
    }
}

impl From<Thresholds> for String {
    fn from(thresholds: Thresholds) -> Self {
        thresholds.to_string()
    }
}
