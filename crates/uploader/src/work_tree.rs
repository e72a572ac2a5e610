//! What the files on disk add to a report.

use std::path::{Component, Path, PathBuf};

use coverline_core::{Report, text};
use coverline_formats::paths::WorkTree;

use crate::git::read_inside;
use crate::walk;

/// Its root is canonical.
pub struct Disk(pub PathBuf);

impl WorkTree for Disk {
    fn text(&self, path: &str) -> Option<Vec<u8>> {
        read_inside(&self.0, path)
    }

    fn real_path(&self, path: &str) -> Option<String> {
        let path =
            Some(Path::new(path)).filter(|path| path.components().all(|part| matches!(part, Component::Normal(_))));
        walk::relative(&self.0.join(path?).canonicalize().ok()?, &self.0)
    }
}

/// SimpleCov applies `# :nocov:` only when it renders, so its result set still has those lines.
pub fn drop_nocov_lines(report: &mut Report, root: &Path) {
    for (path, file) in &mut report.files {
        let marks = nocov_marks(&read_inside(root, path).unwrap_or_default());
        if !marks.is_empty() {
            file.retain_lines(|line| marks.binary_search(&line).is_err_and(|before| before % 2 == 0));
        }
    }
    report.files.retain(|_, file| file.has_lines());
}

/// The lines that switch measuring off and on again.
fn nocov_marks(source: &[u8]) -> Vec<u32> {
    let is_mark = |line: &[u8]| {
        line.trim_ascii_start().strip_prefix(b"#").is_some_and(|rest| rest.trim_ascii_start().starts_with(b":nocov:"))
    };
    (1..).zip(text::lines(source)).filter(|(_, line)| is_mark(line)).map(|(number, _)| number).collect()
}

#[cfg(test)]
mod tests {
    use coverline_core::FileCoverage;

    use super::*;
    use crate::git::scratch::Scratch;

    #[test]
    fn nocov_lasts_until_the_next_one_or_the_end() {
        let repo = Scratch::new();
        repo.write("a.rb", "a\n  # :nocov:\nb\n  #:nocov:\nc ':nocov:'\n# :nocov:\nd\n");
        let mut report: Report = [("a.rb", FileCoverage::from_hits([Some(0); 7]))].into_iter().collect();
        drop_nocov_lines(&mut report, repo.path());
        assert!(report.files["a.rb"].lines().map(|line| line.number).eq([1, 5]));
    }

    #[cfg(unix)]
    #[test]
    fn a_symlink_is_followed_only_to_a_file_of_the_checkout() {
        let (repo, outside) = (Scratch::new(), Scratch::new());
        repo.write("src/cart.h", "a\n");
        std::os::unix::fs::symlink(".", repo.path().join("src/shop")).unwrap();
        std::os::unix::fs::symlink(outside.path(), repo.path().join("out")).unwrap();
        let disk = Disk(repo.path().canonicalize().unwrap());
        assert_eq!(disk.real_path("src/shop/shop/cart.h").as_deref(), Some("src/cart.h"));
        assert_eq!((disk.real_path("out"), disk.real_path("../a")), (None, None));
    }
}
