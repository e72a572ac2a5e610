//! Telling apart the files that have one name in a report that was joined from those of several packages.

use std::collections::{BTreeSet, HashMap};

use coverline_core::{FileCoverage, Report};

use super::infer::{Inference, MAX_TIED};
use super::text::{join, without_tail};
use super::texts::Texts;
use super::unresolved::Unresolved;
use crate::Sections;

/// A section that only one file can be, which shows the package that the report was at.
#[derive(Clone, Copy)]
struct Anchor<'a> {
    position: usize,
    folder: &'a str,
}

/// Takes out of `report` the repeated paths that are several files, and returns them under those files' names.
pub fn take_apart(
    report: &mut Report,
    sections: &Sections,
    inference: &Inference,
    texts: &Texts,
    unresolved: &mut Unresolved,
) -> Report {
    let mut apart = Report::default();
    let repeats = sections.repeated.iter().map(|(path, parts)| (path.as_str(), parts, namesakes(path, inference)));
    let repeats: Vec<_> = repeats.filter(|(_, _, files)| files.len() > 1).collect();
    if repeats.is_empty() {
        return apart;
    }
    let mut positions: HashMap<&str, Vec<usize>> = repeats.iter().map(|(path, ..)| (*path, Vec::new())).collect();
    let (mut anchors, mut packages_repeat) = (Vec::new(), false);
    for (position, path) in sections.order.lines().enumerate() {
        if let Some(positions) = positions.get_mut(path) {
            positions.push(position);
        } else if let Some(folder) = inference.only_folder(path) {
            anchors.push(Anchor { position, folder });
            packages_repeat |= sections.repeated.contains_key(path);
        }
    }
    // The shards of one package repeat all its files.
    if packages_repeat && anchors.windows(2).all(|pair| pair[0].folder == pair[1].folder) {
        return apart;
    }
    for (path, parts, files) in repeats {
        let is_known = sections.is_whole() && files.len() <= MAX_TIED;
        let choices = is_known.then(|| choices(path, parts, &positions[path], &files, &anchors, texts));
        match choices.and_then(|choices| assign(choices, !packages_repeat)) {
            Some(assigned) if report.files.remove(path).is_some() => {
                assigned.into_iter().zip(parts).for_each(|(file, part)| apart.add(file.to_owned(), part.clone()));
            }
            _ => unresolved.note_joined(path, &files),
        }
    }
    apart
}

/// Empty if the report lies in the package that has the file.
fn namesakes<'a>(path: &str, Inference { files, place, .. }: &Inference<'_, 'a>) -> Vec<&'a str> {
    if place.homes().skip(1).any(|home| files.get(&join(home, path)).is_some()) {
        return Vec::new();
    }
    let mut namesakes: Vec<_> = files.ending_with(path).take(MAX_TIED + 1).collect();
    if namesakes.len() <= MAX_TIED {
        place.prefer_near(&mut namesakes);
    }
    namesakes
}

/// For each section, the files that are long enough and in the package of a neighbour.
fn choices<'a>(
    path: &str,
    parts: &[FileCoverage],
    positions: &[usize],
    files: &[&'a str],
    anchors: &[Anchor],
    texts: &Texts,
) -> Vec<Vec<&'a str>> {
    let of_section = |(index, (&position, part)): (usize, (&usize, &FileCoverage))| {
        let (earlier, later) = anchors.split_at(anchors.partition_point(|anchor| anchor.position < position));
        // Another section of the same name is in another package, and so is everything beyond it.
        let before = earlier.last().filter(|anchor| positions[..index].last() < Some(&anchor.position));
        let after = later.first().filter(|anchor| positions.get(index + 1).is_none_or(|next| anchor.position < *next));
        let mut files: Vec<&str> = files.iter().copied().filter(|file| texts.fits(file, part)).collect();
        super::narrow(&mut files, |file| {
            before.iter().chain(&after).any(|near| near.folder == without_tail(file, path))
        });
        files
    };
    positions.iter().zip(parts).enumerate().map(of_section).collect()
}

/// The file of each section. If each file comes only once, one that is taken is ruled out for the other sections.
fn assign(mut choices: Vec<Vec<&str>>, each_comes_once: bool) -> Option<Vec<&str>> {
    for _ in 0..if each_comes_once { MAX_TIED } else { 0 } {
        let taken: BTreeSet<&str> = choices.iter().filter(|files| files.len() == 1).map(|files| files[0]).collect();
        choices.iter_mut().filter(|files| files.len() > 1).for_each(|files| files.retain(|file| !taken.contains(file)));
    }
    choices.iter().map(|files| if let [only] = files[..] { Some(only) } else { None }).collect()
}
