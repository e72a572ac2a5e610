//! Line charts as SVG. Places are percentages, so a chart fills any width and its text keeps its size.

use askama::Template;
use coverline_core::{Count, Time};
use coverline_store::builds::Build;

use crate::app::links::Link;
use crate::web::pages::show;

/// The distances between grid lines to choose from, in points.
const STEPS: [f64; 8] = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0];
const MAX_GAPS: f64 = 4.0;
const TIME_LABELS: usize = 5;

/// Builds stand at equal distances, so that each is as easy to point at, however close in time they are.
#[derive(Template)]
#[template(path = "repo/chart.html")]
pub struct Chart {
    description: String,
    grid: Vec<(f64, String)>,
    times: Vec<(f64, String)>,
    dots: Vec<Dot>,
    column: f64,
    line: String,
}

struct Dot {
    x: f64,
    y: f64,
    href: Link,
    figure: String,
    subject: String,
}

/// One figure on a chart.
pub struct Point {
    pub at: Time,
    /// What it is the figure of, such as `Build 12`.
    pub name: String,
    pub count: Count,
    pub href: Link,
}

impl Chart {
    pub fn new(what: &str, builds: Vec<(&Build, Count, Link)>) -> Option<Self> {
        let point = |(build, count, href): (&Build, _, _)| Point {
            at: build.dated_at(),
            name: show::build_name(build),
            count,
            href,
        };
        Self::of_points(what, builds.into_iter().map(point).collect())
    }

    /// `points` are oldest first. `None` if there are none.
    pub fn of_points(what: &str, points: Vec<Point>) -> Option<Self> {
        let (first, last) = (points.first()?, points.last()?);
        let description = format!("{what}, from {} to {}", show::percent(first.count), show::percent(last.count));
        let time_format = match (last.at - first.at).num_days() {
            ..2 => "%b %-d, %H:%M",
            2..300 => "%b %-d",
            _ => "%b %Y",
        };
        let axis = Axis::around(points.iter().map(|point| percent(point.count)));
        let column = 100.0 / points.len() as f64;
        let x = |at: usize| round(column * (at as f64 + 0.5));
        let labelled = (0..TIME_LABELS).map(|nth| nth * (points.len() - 1) / (TIME_LABELS - 1));
        let mut times: Vec<_> = labelled.map(|at| (x(at), points[at].at.format(time_format).to_string())).collect();
        times.dedup_by(|next, kept| next.1 == kept.1);
        let dots = points.into_iter().enumerate().map(|(place, Point { at, name, count, href })| Dot {
            x: x(place),
            y: axis.place(percent(count)),
            href,
            figure: show::percent(count),
            subject: format!("{name}, {}", at.date_naive()),
        });
        let dots: Vec<_> = dots.collect();
        let line = polyline(dots.iter().map(|dot| (dot.x, dot.y)));
        Some(Self { description, grid: axis.grid(), times, dots, column: round(column), line })
    }

    /// The outline of what lies below the line.
    fn area(&self) -> String {
        let [first, last] = [self.dots.first(), self.dots.last()].map(|dot| dot.map_or(0.0, |dot| dot.x));
        format!("{first},100 {} {last},100", self.line)
    }
}

/// The points of a small chart with no axes, in a box of 100 by 100. `None` with fewer than two.
pub fn sparkline(counts: &[Count]) -> Option<String> {
    let gaps = counts.len().checked_sub(1).filter(|&gaps| gaps > 0)?;
    let axis = Axis::around(counts.iter().copied().map(percent));
    let place = |(at, count): (usize, &Count)| (round(100.0 * at as f64 / gaps as f64), axis.place(percent(*count)));
    Some(polyline(counts.iter().enumerate().map(place)))
}

fn percent(count: Count) -> f64 {
    count.percent().unwrap_or_default()
}

fn polyline(points: impl Iterator<Item = (f64, f64)>) -> String {
    points.map(|(x, y)| format!("{x},{y}")).collect::<Vec<_>>().join(" ")
}

/// To two places, which keeps the markup short.
pub fn round(place: f64) -> f64 {
    (place * 100.0).round() / 100.0
}

/// Round percentages that enclose the values, as whole numbers of steps.
struct Axis {
    step: f64,
    low: f64,
    high: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = values.fold((100.0, 0.0), |(least, most): (f64, f64), it| (least.min(it), most.max(it)));
        // The margin keeps a flat line off the edges, and a wobble of a hundredth from looking like a cliff.
        let (least, most) = ((least - 0.15).max(0.0), (most + 0.15).min(100.0));
        let with = |step: f64| Self { step, low: (least / step).floor(), high: (most / step).ceil() };
        STEPS.map(with).into_iter().find(|axis| axis.high - axis.low <= MAX_GAPS).unwrap_or(with(25.0))
    }

    /// From the top.
    fn place(&self, value: f64) -> f64 {
        round(100.0 * (self.high - value / self.step) / (self.high - self.low))
    }

    fn grid(&self) -> Vec<(f64, String)> {
        let values = (self.low as u32..=self.high as u32).map(|steps| f64::from(steps) * self.step);
        values.map(|value| (self.place(value), format!("{}%", round(value)))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64]) -> Vec<String> {
        Axis::around(values.iter().copied()).grid().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn the_axis_has_round_labels_from_0_to_100_at_most() {
        assert_eq!(labels(&[64.2, 71.9]), ["60%", "65%", "70%", "75%"]);
        assert_eq!(labels(&[0.0, 100.0]), ["0%", "25%", "50%", "75%", "100%"]);
        assert_eq!(labels(&[100.0]), ["99.8%", "99.9%", "100%"]);
        assert_eq!(labels(&[0.0]), ["0%", "0.1%", "0.2%"]);
    }
}
