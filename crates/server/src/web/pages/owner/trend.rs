//! The chart of an owner's coverage, or of one team's across it.

use askama::Template;
use coverline_core::gates::Scope;

use crate::app::App;
use crate::app::error::Result;
use crate::app::links::Link;
use crate::views::owner::OwnerStanding;
use crate::views::owner_trend::{OwnerPoint, OwnerRange};
use crate::web::pages::repo::{Chart, Point, Select};

#[derive(Template)]
#[template(path = "owner/trend.html")]
pub struct TrendCard {
    chart: Option<Chart>,
    range: Select,
    scope: Scope,
}

impl TrendCard {
    pub async fn load(app: &App, standing: &OwnerStanding, scope: Scope, range: OwnerRange) -> Result<Self> {
        let point = |OwnerPoint { at, repos, coverage }| Point {
            at,
            name: format!("{repos} {}", if repos == 1 { "repository" } else { "repositories" }),
            count: coverage,
            href: Link::to("#repositories"),
        };
        let points = standing.trend(app, &scope, range).await?.into_iter().map(point).collect();
        let range = Select::new("range", "Range", OwnerRange::ALL.map(|(_, name, text)| (name, text)), range.name());
        Ok(Self { chart: Chart::of_points("Coverage", points), range, scope })
    }
}
