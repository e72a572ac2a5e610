//! Texts from git's object store.

use std::io::{self, BufReader, BufWriter, Write};
use std::process::Stdio;

use coverline_core::GitBlobId;

use super::output::next_text;
use super::{Git, GitError};

impl Git {
    /// Hands over each text in turn, leaving out those that the clone lacks and those too large to send.
    pub fn read_texts<E: From<GitError>>(
        &self,
        ids: &[GitBlobId],
        mut receive: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut git = self.command();
        git.args(["cat-file", "--batch", "--buffer"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = git.spawn().map_err(GitError::from)?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let outcome = std::thread::scope(|scope| {
            // If git stops reading, the replies end too, so a failed write needs no report of its own.
            scope.spawn(|| {
                let mut requests = BufWriter::new(requests);
                ids.iter().try_for_each(|id| writeln!(requests, "{id}"))
            });
            let (mut replies, mut text) = (BufReader::with_capacity(1 << 16, replies), Vec::new());
            while next_text(&mut replies, &mut text).map_err(cut_short)? {
                receive(&text)?;
            }
            Ok(())
        });
        child.wait().map_err(GitError::from)?;
        outcome
    }
}

fn cut_short(error: io::Error) -> GitError {
    GitError::Failed { command: "cat-file".to_owned(), message: error.to_string() }
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;
    use super::*;

    #[test]
    fn a_blobless_clone_fetches_the_texts_that_it_lacks() {
        let origin = Scratch::new();
        origin.write("src/a.py", "a").commit("Start");
        origin.git(&["config", "uploadpack.allowFilter", "true"]);
        let address = format!("file://{}", origin.path().display());
        let clone = Scratch::made_by(&["clone", "--depth=1", "--filter=blob:none", "--sparse", &address, "."]);
        let (git, ids, mut texts) = (clone.open(), [GitBlobId::of(b"a")], Vec::new());
        assert!(git.fetch_texts(&ids));
        let keep = |text: &[u8]| {
            texts.push(text.to_vec());
            Ok::<_, GitError>(())
        };
        git.read_texts(&ids, keep).unwrap();
        assert_eq!(texts, [b"a"]);
    }

    #[test]
    fn texts_that_the_clone_lacks_are_left_out() {
        let repo = Scratch::new();
        repo.write("a.py", "one\n\ntwo").write("empty.py", "").commit("Start");
        let ids = [&b"one\n\ntwo"[..], b"never stored", b""].map(GitBlobId::of);
        let mut texts = Vec::new();
        let keep = |text: &[u8]| {
            texts.push(text.to_vec());
            Ok::<_, GitError>(())
        };
        repo.open().read_texts(&ids, keep).unwrap();
        assert_eq!(texts, [&b"one\n\ntwo"[..], b""]);
    }
}
