//! Reading what git prints. Nothing here runs it.

use std::io::{self, BufRead, Read};

use coverline_core::upload::Ancestor;
use coverline_core::{GitBlobId, Sha, Time, blob};

/// The checked-out commit.
pub struct History {
    pub sha: Sha,
    pub tree: Option<Sha>,
    pub parents: Vec<Sha>,
    pub subject: Option<String>,
    pub author: Option<String>,
    pub committed_at: Option<Time>,
    pub committer: Option<String>,
    pub committer_email: Option<String>,
    /// This commit and its first-parent ancestors, each with all its parents.
    pub ancestry: Vec<Ancestor>,
}

/// A path whose content differs between two commits. A rename is two of these.
#[derive(Clone)]
pub struct Change {
    pub path: String,
    /// The earlier content, if that was a regular file.
    pub old: Option<GitBlobId>,
}

pub struct IndexEntry<'a> {
    pub mode: u32,
    pub id: &'a str,
    pub path: &'a str,
}

/// From `rev-list --header`. `None` if it lists no commit.
pub fn history(printed: &str) -> Option<History> {
    let ancestry: Vec<_> = printed.split('\0').filter_map(parse_ancestor).collect();
    let Ancestor { sha, parents } = ancestry.first().cloned()?;
    let stored = printed.split('\0').next().unwrap_or_default();
    let [author, committer] = ["author ", "committer "].map(|role| headers(stored, role).next().and_then(parse_person));
    let subject = stored.lines().skip_while(|line| !line.is_empty()).map(str::trim).find(|line| !line.is_empty());
    Some(History {
        sha,
        tree: headers(stored, "tree ").next().and_then(Sha::parse),
        parents,
        subject: subject.map(str::to_owned),
        author: author.map(|author| author.name.to_owned()),
        committed_at: committer.and_then(|committer| committer.time),
        committer: committer.map(|committer| committer.name.to_owned()),
        committer_email: committer.map(|committer| committer.email.to_owned()),
        ancestry,
    })
}

#[derive(Clone, Copy)]
struct Person<'a> {
    name: &'a str,
    email: &'a str,
    time: Option<Time>,
}

/// From `NAME <EMAIL> SECONDS ZONE`. The seconds are UTC's, whatever the zone.
fn parse_person(header: &str) -> Option<Person<'_>> {
    let (who, when) = header.rsplit_once('>')?;
    let (name, email) = who.split_once('<')?;
    let time = when.split_whitespace().next().and_then(|seconds| Time::from_timestamp(seconds.parse().ok()?, 0));
    Some(Person { name: name.trim(), email, time })
}

fn parse_ancestor(stored: &str) -> Option<Ancestor> {
    let sha = Sha::parse(stored.split_whitespace().next()?)?;
    Some(Ancestor { sha, parents: headers(stored, "parent ").filter_map(Sha::parse).collect() })
}

fn headers<'a>(stored: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    stored.lines().take_while(|line| !line.is_empty()).filter_map(move |line| line.strip_prefix(prefix))
}

/// From `diff-tree -z --raw`.
pub fn changes(printed: &str) -> Vec<Change> {
    let mut fields = printed.split_terminator('\0');
    let changes = std::iter::from_fn(|| {
        let (modes_and_ids, path) = (fields.next()?, fields.next()?);
        let old_id = modes_and_ids.split(' ').nth(2).filter(|_| modes_and_ids.starts_with(":100"));
        Some(Change { path: path.to_owned(), old: old_id.and_then(GitBlobId::from_hex) })
    });
    changes.collect()
}

/// From `ls-files -z --stage`, whose entries are `MODE ID STAGE<tab>PATH`.
pub fn index_entries(printed: &str) -> impl Iterator<Item = IndexEntry<'_>> {
    printed.split('\0').filter_map(|entry| {
        let (fields, path) = entry.split_once('\t')?;
        let mut fields = fields.split(' ');
        Some(IndexEntry { mode: u32::from_str_radix(fields.next()?, 8).ok()?, id: fields.next()?, path })
    })
}

/// From `cat-file --batch`, whose reply is `ID TYPE SIZE`, the content and a line end; or `ID missing`.
/// Returns false after the last.
pub fn next_text(replies: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<bool> {
    loop {
        let mut header = String::new();
        if replies.read_line(&mut header)? == 0 {
            return Ok(false);
        }
        match header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) {
            Some(size) if size <= blob::MAX_BYTES as u64 => {
                text.resize(size as usize, 0);
                replies.read_exact(text)?;
                return replies.read_exact(&mut [0]).map(|()| true);
            }
            Some(size) => drop(io::copy(&mut replies.take(size.saturating_add(1)), &mut io::sink())?),
            None => {}
        }
    }
}
