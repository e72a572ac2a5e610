//! Telling apart the files that have one name in a report that was joined from those of several packages.

use std::collections::{HashMap, HashSet};

use coverline_core::path::{file_name, of_section};
use coverline_core::{FileCoverage, Report};

use super::infer::{Inference, MAX_TIED};
use super::narrow;
use super::text::{ends_in, join, within, without_tail};
use super::texts::Texts;
use super::unresolved::Unresolved;
use crate::Sections;

/// Each pass carries a deduction from one end of the report to the other.
const ELIMINATION_PASSES: usize = 4;

/// A section that only one file can be, which shows the package that the report was at.
#[derive(Clone, Copy)]
struct Anchor<'a> {
    position: usize,
    folder: &'a str,
}

/// A path that has several sections.
struct Repeat<'r, 'a> {
    path: &'r str,
    /// `None` if they were too large to keep.
    parts: Option<Vec<FileCoverage>>,
    /// For each section, the folders of the anchors before and after it.
    neighbours: Vec<[Option<&'a str>; 2]>,
    /// The folders from which the path leads to a file.
    folders: Vec<&'a str>,
}

pub struct Joined<'r, 'a> {
    pub inference: Inference<'r, 'a>,
    pub texts: &'r Texts,
    pub source_roots: &'r [String],
    /// The checkout's folder.
    pub root: Option<&'r str>,
}

impl<'a> Joined<'_, 'a> {
    /// Takes out of `report` the repeated paths that may be several files, and returns each under a name of its own.
    pub fn take_apart(&self, report: &mut Report, sections: &Sections, unresolved: &mut Unresolved) -> Report {
        let mut apart = Report::default();
        let paths = sections.paths();
        // Where every path is a file of the repository there are no packages, so one repeated anchor shows shards.
        let is_repeated_anchor =
            |file| sections.is_repeated(file) && self.inference.only_folder(&paths[file]).is_some();
        if paths.len() == report.files.len()
            && self.inference.files.has_all(report.files.keys())
            && sections.order().iter().copied().any(is_repeated_anchor)
        {
            return apart;
        }
        let only_folders: Vec<_> = paths.iter().map(|path| self.inference.only_folder(path)).collect();
        let mut positions = vec![Vec::new(); paths.len()];
        let mut anchors = Vec::new();
        for (position, &file) in sections.order().iter().enumerate() {
            anchors.extend(only_folders[file].map(|folder| Anchor { position, folder }));
            positions[file].push(position);
        }
        let mut repeated: Vec<_> = (0..paths.len()).filter(|&file| sections.is_repeated(file)).collect();
        let is_anchor = |file: usize| only_folders[file].is_some() && !positions[file].is_empty();
        let repeated_anchors = repeated.iter().filter(|&&file| is_anchor(file)).count();
        let has_packages = anchors.windows(2).any(|pair| pair[0].folder != pair[1].folder);
        // The shards of one package repeat all its files.
        if !has_packages && repeated_anchors > 0 {
            return apart;
        }
        repeated.sort_by_key(|&file| &paths[file]);
        for file in repeated {
            let path = paths[file].as_str();
            let Some(folders) = self.folders(path).filter(|folders| has_packages || folders.len() > 1) else {
                continue;
            };
            let files: Vec<String> = folders.iter().map(|folder| join(folder, path)).collect();
            if !report.files.contains_key(path) || (files.len() > 1 && unresolved.ignores_all(&files)) {
                continue;
            }
            let neighbours = neighbours(&positions[file], &anchors);
            let repeat = Repeat { path, parts: sections.parts(file), neighbours, folders };
            let each_comes_once = repeated_anchors == usize::from(is_anchor(file));
            let assigned = self.assign(&repeat, each_comes_once);
            if files.len() <= 1 && !repeat.has_untracked_namesake(&assigned) {
                continue;
            }
            report.files.remove(path);
            match &repeat.parts {
                None => unresolved.note_left_out(path, &files),
                Some(_) if assigned.contains(&None) => unresolved.note_joined(path, &files),
                Some(_) => {}
            }
            for (number, (folder, part)) in (1..).zip(assigned.into_iter().zip(repeat.parts.unwrap_or_default())) {
                let name = folder.map_or_else(|| of_section(number, path), |folder| join(folder, path));
                if folder.is_some() && self.inference.files.get(&name).is_none() {
                    unresolved.note_missing(&name);
                }
                apart.add(name, part);
            }
        }
        apart
    }

    /// The folders of the files that the path may be. `None` if the report says which one it is, or if the path is
    /// another spelling of some file.
    fn folders(&self, path: &str) -> Option<Vec<&'a str>> {
        let Inference { files, place, .. } = self.inference;
        if place.homes().skip(1).any(|home| files.get(&join(home, path)).is_some()) {
            return None;
        }
        let mut namesakes: Vec<_> = files.ending_with(path).take(MAX_TIED + 1).collect();
        if namesakes.is_empty() && files.ending_like(file_name(path)).next().is_some() {
            return None;
        }
        if (2..=MAX_TIED).contains(&namesakes.len()) {
            place.prefer_near(&mut namesakes);
            let under = |root: &String| {
                let folders = namesakes.iter().map(|file| without_tail(file, path));
                folders.filter(|folder| self.may_be_at(root, folder)).max_by_key(|folder| folder.len())
            };
            let named: HashSet<&str> = self.source_roots.iter().filter_map(under).collect();
            narrow(&mut namesakes, |file| named.contains(without_tail(file, path)));
            if named.len() == 1 && self.source_roots.len() == 1 {
                return None;
            }
        }
        Some(namesakes.into_iter().map(|file| without_tail(file, path)).collect())
    }

    /// Whether one of the report's source roots may be this folder of the repository.
    fn may_be_at(&self, source_root: &str, folder: &str) -> bool {
        match self.root.and_then(|root| within(source_root, root)) {
            Some(inner) => inner == folder,
            None => !source_root.is_empty() && (folder.is_empty() || ends_in(source_root, folder)),
        }
    }

    /// The folder of each section, where the evidence leaves just one.
    fn assign(&self, repeat: &Repeat<'_, 'a>, each_comes_once: bool) -> Vec<Option<&'a str>> {
        let sections = 0..repeat.neighbours.len();
        let mut choices: Vec<_> = sections.map(|section| self.choices(repeat, section, each_comes_once)).collect();
        if each_comes_once {
            eliminate(&mut choices);
        }
        let only = |folders: &Vec<&'a str>| if let [only] = folders[..] { Some(only) } else { None };
        let mut claims: HashMap<Option<&str>, usize> = HashMap::new();
        choices.iter().for_each(|folders| *claims.entry(only(folders)).or_default() += 1);
        // Of several sections with one claim, one at the edge of the package may be the whole of the next package.
        let stands = |folder: Option<&str>, neighbours: &[Option<&str>; 2]| {
            !each_comes_once || repeat.folders.len() <= 1 || claims[&folder] == 1 || *neighbours == [folder; 2]
        };
        let folders = choices.iter().map(only).zip(&repeat.neighbours);
        folders.map(|(folder, neighbours)| folder.filter(|_| stands(folder, neighbours))).collect()
    }

    /// The folders in which a section's file is long enough, and of those the ones of its neighbours.
    fn choices(&self, repeat: &Repeat<'_, 'a>, section: usize, each_comes_once: bool) -> Vec<&'a str> {
        let Repeat { path, parts, neighbours, folders } = repeat;
        let mut near: Vec<&str> = neighbours[section].into_iter().flatten().collect();
        near.dedup();
        let part = parts.as_ref().and_then(|parts| parts.get(section));
        let fits = |folder: &&str| {
            let file = self.inference.files.get(&join(folder, path));
            file.is_some_and(|file| part.is_none_or(|part| self.texts.fits(file, part)))
        };
        let some_are_untracked = each_comes_once && neighbours.len() > folders.len();
        match folders[..] {
            // Too many were found to list them all.
            _ if folders.len() > MAX_TIED => near.into_iter().filter(fits).collect(),
            _ if some_are_untracked && !near.is_empty() => near,
            [only] if near.is_empty() || near.contains(&only) => vec![only],
            [] | [_] => near,
            _ => {
                let mut fitting: Vec<&str> = folders.iter().copied().filter(fits).collect();
                narrow(&mut fitting, |folder| near.contains(&folder));
                fitting
            }
        }
    }
}

impl Repeat<'_, '_> {
    /// Whether the sections are in different packages, although no more than one of those tracks such a file.
    fn has_untracked_namesake(&self, assigned: &[Option<&str>]) -> bool {
        let packages: HashSet<&str> = assigned.iter().flatten().copied().collect();
        let is_near = |folder: &&str| self.neighbours.iter().any(|near| near.contains(&Some(folder)));
        self.parts.is_some()
            && packages.len() > 1
            && self.folders.iter().all(|folder| packages.contains(folder) && is_near(folder))
    }
}

/// Another section of the same name is in another package, and so is everything beyond it.
fn neighbours<'a>(positions: &[usize], anchors: &[Anchor<'a>]) -> Vec<[Option<&'a str>; 2]> {
    let of_section = |(index, &position): (usize, &usize)| {
        let before = anchors[..anchors.partition_point(|anchor| anchor.position < position)].last();
        let after = anchors.get(anchors.partition_point(|anchor| anchor.position <= position));
        let before = before.filter(|anchor| positions[..index].last() < Some(&anchor.position));
        let after = after.filter(|anchor| positions.get(index + 1).is_none_or(|next| anchor.position < *next));
        [before, after].map(|anchor| anchor.map(|anchor| anchor.folder))
    };
    positions.iter().enumerate().map(of_section).collect()
}

/// A folder that one section must be in is ruled out for the others.
fn eliminate(choices: &mut [Vec<&str>]) {
    let mut taken: HashSet<&str> = choices.iter().filter(|folders| folders.len() == 1).map(|only| only[0]).collect();
    for _ in 0..ELIMINATION_PASSES {
        for section in (0..choices.len()).chain((0..choices.len()).rev()) {
            let folders = &mut choices[section];
            if folders.len() > 1 {
                folders.retain(|folder| !taken.contains(folder));
                taken.extend(folders.first().filter(|_| folders.len() == 1));
            }
        }
    }
}
