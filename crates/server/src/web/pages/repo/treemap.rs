//! A map of a build's files: a tile's area is its number of relevant lines.

use std::cmp::Reverse;

use askama::Template;
use coverline_core::listing::{Entry, Listing};
use coverline_core::{BuildId, Count, Totals};

use super::chart::round;
use crate::app::links::{self, Link};
use crate::web::pages::show;

const MAX_TILES: usize = 48;
/// Width over height on a wide screen, where tiles are nearest to square.
const ASPECT: f64 = 2.8;

#[derive(Template)]
#[template(path = "repo/treemap.html")]
pub struct Treemap {
    tiles: Vec<Tile>,
}

struct Tile {
    /// In percent of the map.
    place: Rect,
    name: String,
    title: String,
    lines: Count,
    href: Link,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Rect {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl Treemap {
    pub fn new(build: BuildId, listing: &Listing) -> Self {
        let (entries, rest) = entries(listing);
        let sizes: Vec<_> = entries.iter().chain(&rest).map(|entry| size(entry) as f64).collect();
        let places = squarify(&sizes, Rect { x: 0.0, y: 0.0, width: 100.0 * ASPECT, height: 100.0 });
        let tile = |(entry, at): (&Entry<'_>, Rect)| {
            let (name, title, href) = match entry.path {
                "" => ("Others".to_owned(), "The other files", links::build_page(build, "files")),
                path if entry.is_folder() => {
                    (label(path, &entries), entry.path, links::build_page(build, "files").with("folder", entry.path))
                }
                path => (label(path, &entries), entry.path, links::source(build, entry.path)),
            };
            let (x, width) = (round(at.x / ASPECT), round(at.width / ASPECT));
            let place = Rect { x, y: round(at.y), width, height: round(at.height) };
            Tile { place, name, title: title.to_owned(), lines: entry.totals.lines, href }
        };
        Self { tiles: entries.iter().chain(&rest).zip(places).map(tile).collect() }
    }
}

impl Tile {
    /// The class that hides the label where the tile is too small for it.
    fn room(&self) -> &'static str {
        match (self.place.width, self.place.height) {
            (..5.0, _) | (_, ..12.0) => "no-room",
            (..12.0, _) => "wide-only",
            _ => "",
        }
    }

    /// The lines that fit, each with its class. A tile cuts off a long line, so the folders get one of their own.
    fn caption(&self) -> Vec<(&'static str, String)> {
        let last_part = self.name.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
        let (folders, name) = self.name.split_at(last_part);
        let lines = [("name", folders.to_owned()), ("name", name.to_owned()), ("figure", show::percent(self.lines))];
        let room = if self.place.height < 17.0 { 2 } else { 3 };
        lines.into_iter().filter(|(_, text)| !text.is_empty()).take(room).collect()
    }
}

/// The path's last part. Where other tiles have that too, the folders that differ go first: `billing/…/example/`.
fn label(path: &str, tiles: &[Entry<'_>]) -> String {
    fn parts(path: &str) -> Vec<&str> {
        path.split_inclusive('/').collect()
    }
    let own = parts(path);
    let Some((name, folders)) = own.split_last() else { return String::new() };
    let others = tiles.iter().map(|tile| parts(tile.path));
    let namesakes: Vec<_> = others.filter(|other| other.last() == Some(name) && *other != own).collect();
    let shared_start = |other: &Vec<&str>| own.iter().zip(other).take_while(|(a, b)| a == b).count();
    let shared_end = |other: &Vec<&str>| own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let (Some(start), Some(end)) = (namesakes.iter().map(shared_start).min(), namesakes.iter().map(shared_end).min())
    else {
        return (*name).to_owned();
    };
    match folders.get(start..own.len() - end).filter(|differing| !differing.is_empty()) {
        Some(differing) => format!("{}{}{name}", differing.concat(), if end > 1 { "…/" } else { "" }),
        None => own[start.min(folders.len()).saturating_sub(1)..].concat(),
    }
}

fn size(entry: &Entry<'_>) -> u64 {
    entry.totals.lines.total
}

/// Opens the largest folders for as long as their contents fit. Returns those entries, largest first, and the sum of
/// any that did not fit.
fn entries(listing: &Listing) -> (Vec<Entry<'_>>, Option<Entry<'_>>) {
    let children = |folder| listing.children(folder).into_iter().filter(|entry| size(entry) > 0);
    let mut entries: Vec<_> = children("").collect();
    let mut closed = Vec::new();
    let whole = size(&listing.folder(""));
    while let Some(at) = (0..entries.len()).filter(|&at| entries[at].is_folder()).max_by_key(|&at| size(&entries[at])) {
        let folder = entries.swap_remove(at);
        let inside: Vec<_> = children(folder.path).collect();
        // A folder that is most of the map is opened even if it does not fit, since its one tile would say nothing.
        match entries.len() + closed.len() + inside.len() <= MAX_TILES || size(&folder) > whole / 2 {
            true => entries.extend(inside),
            false => closed.push(folder),
        }
        if entries.len() > MAX_TILES {
            break;
        }
    }
    entries.append(&mut closed);
    entries.sort_by_key(|entry| (Reverse(size(entry)), entry.path));
    let rest = entries.split_off(entries.len().min(MAX_TILES));
    let files = rest.iter().map(|entry| entry.files).sum();
    let others = Entry { path: "", files, totals: rest.iter().map(|entry| entry.totals).sum::<Totals>() };
    (entries, (files > 0).then_some(others))
}

/// Fills `free` with rows along its shorter side, ending each row where one more tile would make it less square.
fn squarify(mut sizes: &[f64], mut free: Rect) -> Vec<Rect> {
    let scale = free.width * free.height / sizes.iter().sum::<f64>();
    let mut places = Vec::new();
    while !sizes.is_empty() {
        let side = free.width.min(free.height);
        let depth = |row: &[f64]| row.iter().sum::<f64>() * scale / side;
        let worst = |row: &[f64]| {
            let square = depth(row).powi(2);
            row.iter().map(|size| size * scale / square).fold(1.0, |worst: f64, it| worst.max(it).max(1.0 / it))
        };
        let length = (1..sizes.len()).find(|&length| worst(&sizes[..=length]) > worst(&sizes[..length]));
        let (row, rest) = sizes.split_at(length.unwrap_or(sizes.len()));
        let (depth, is_column, mut along) = (depth(row), free.width >= free.height, 0.0);
        for length in row.iter().map(|size| size * scale / depth) {
            places.push(match is_column {
                true => Rect { x: free.x, y: free.y + along, width: depth, height: length },
                false => Rect { x: free.x + along, y: free.y, width: length, height: depth },
            });
            along += length;
        }
        free = match is_column {
            true => Rect { x: free.x + depth, width: free.width - depth, ..free },
            false => Rect { y: free.y + depth, height: free.height - depth, ..free },
        };
        sizes = rest;
    }
    places
}

#[cfg(test)]
mod tests {
    use coverline_core::listing::FileTotals;

    use super::*;

    #[test]
    fn tiles_fill_the_map_in_proportion_without_overlap() {
        let sizes = [6.0, 6.0, 4.0, 3.0, 2.0, 2.0, 1.0];
        let places = squarify(&sizes, Rect { x: 0.0, y: 0.0, width: 6.0, height: 4.0 });
        for (at, (a, size)) in places.iter().zip(sizes).enumerate() {
            assert!((a.width * a.height - size).abs() < 1e-9 && a.x + a.width < 6.001 && a.y + a.height < 4.001);
            let before = |a: &Rect, b: &Rect| a.x + a.width < b.x + 1e-9 || a.y + a.height < b.y + 1e-9;
            assert!(places[..at].iter().all(|b| before(a, b) || before(b, a)));
        }
    }

    #[test]
    fn tiles_of_one_name_are_labelled_by_the_folders_that_differ() {
        let paths = ["app/pay/src/com/example/", "app/web/src/com/example/", "a/mod.rs", "a/b/mod.rs", "a/only.rs"];
        let tiles = paths.map(|path| Entry { path, files: 1, totals: Totals::default() });
        let labels = paths.map(|path| label(path, &tiles));
        assert_eq!(labels, ["pay/…/example/", "web/…/example/", "a/mod.rs", "b/mod.rs", "only.rs"]);
    }

    #[test]
    fn a_large_folder_is_opened_and_its_smallest_files_are_summed() {
        let totals = Totals { lines: Count::new(1, 2), ..Totals::default() };
        let listing =
            Listing::new((100..200).map(|n| FileTotals { path: format!("src/app/{n}.rs"), totals }).collect());
        let (entries, rest) = entries(&listing);
        assert_eq!((entries.len(), entries[0].path), (MAX_TILES, "src/app/100.rs"));
        assert_eq!(rest.map(|rest| size(&rest)), Some(2 * (100 - MAX_TILES as u64)));
    }
}
