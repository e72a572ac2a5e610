//! Writes the static site to a folder.

use std::io::{self, ErrorKind};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use coverline_core::Time;
use coverline_core::text::decode;
use coverline_html::site::{self, ASSETS_FOLDER, INDEX, JudgedChange, Origin, PAGES_FOLDER, Page, Site};

use crate::console;
use crate::error::Error;
use crate::git::read_inside;
use crate::reports::Merged;

pub const DEFAULT_FOLDER: &str = "coverline-html";
/// Shows that an earlier run made the folder.
const MARKER: &str = ".coverline-site";
/// Holds the new site until it is whole.
const DRAFT: &str = ".coverline-draft";

/// The files' texts are read from `root`, which is canonical.
pub fn write(folder: &Path, merged: &Merged, root: &Path, change: Option<JudgedChange>) -> Result<(), Error> {
    if !claim(folder).map_err(Error::file(folder))? {
        return Err(Error::Usage(format!(
            "{} holds files that `merge --format html` did not write; name a new or empty folder with --output",
            folder.display()
        )));
    }
    let site = Site::new(origin(merged, root), &merged.report, change);
    let without_text = replace(folder, &site, root).map_err(Error::file(folder))?;
    if without_text > 0 {
        let files = console::counted(without_text as u64, "file");
        console::warn(format_args!("the site has no source for {files}, not found below {} (--root)", root.display()));
    }
    console::note(format_args!("Wrote {}", folder.join(INDEX).display()));
    Ok(())
}

fn origin(merged: &Merged, root: &Path) -> Origin {
    let name = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    let written = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).ok();
    Origin {
        title: name(root),
        reports: merged.inputs.iter().map(|path| name(path)).collect(),
        measured_at: merged.inputs.iter().filter_map(written).max().map(Time::from),
    }
}

/// Marks a new or empty folder as a site's. `false` if it is neither, and was not marked before.
fn claim(folder: &Path) -> io::Result<bool> {
    fs::create_dir_all(folder)?;
    if fs::read_dir(folder)?.next().is_some() {
        return Ok(folder.join(MARKER).is_file());
    }
    let notice = format!("Coverline replaces {INDEX}, {PAGES_FOLDER}/ and {ASSETS_FOLDER}/ in this folder.\n");
    fs::write(folder.join(MARKER), notice)?;
    // Otherwise `check` would take the site's scripts for new, untested source.
    fs::write(folder.join(".gitignore"), "*\n")?;
    Ok(true)
}

/// Leaves whatever else is in the folder. Gives the number of files whose text was not found.
fn replace(folder: &Path, site: &Site, root: &Path) -> io::Result<usize> {
    let draft = folder.join(DRAFT);
    remove_folder(&draft)?;
    for inner in [PAGES_FOLDER, ASSETS_FOLDER] {
        fs::create_dir_all(draft.join(inner))?;
    }
    for (name, content) in site::assets() {
        fs::write(draft.join(ASSETS_FOLDER).join(name), content)?;
    }
    let without_text = write_pages(&draft, site, root)?;
    for inner in [PAGES_FOLDER, ASSETS_FOLDER] {
        remove_folder(&folder.join(inner))?;
        fs::rename(draft.join(inner), folder.join(inner))?;
    }
    fs::rename(draft.join(INDEX), folder.join(INDEX))?;
    fs::remove_dir(draft)?;
    Ok(without_text)
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Each core takes the next page. Gives the number of files whose text was not found.
fn write_pages(folder: &Path, site: &Site, root: &Path) -> io::Result<usize> {
    let (pages, next) = (site.pages(), AtomicUsize::new(0));
    let work = || -> io::Result<usize> {
        let mut without_text = 0;
        while let Some(&page) = pages.get(next.fetch_add(1, Ordering::Relaxed)) {
            let mut text = None;
            if let Page::Source(path) = page {
                text = read_inside(root, path);
                without_text += usize::from(text.is_none());
            }
            fs::write(folder.join(page.location()), site.draw(page, text.as_deref().map(decode).as_deref()))?;
        }
        Ok(without_text)
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).sum()
    })
}
