//! New missed lines that are old misses in a block that was moved or re-indented.

use std::collections::{HashMap, HashSet};

use super::classify::Followed;
use super::renames::hash;
use super::{LineMap, Presence, Side};
use crate::text;

const MIN_BLOCK: usize = 3;
/// How far a match is followed each way. It only has to be enough to prefer a line's true origin to a look-alike.
const REACH: usize = 12;
const MAX_CANDIDATES: usize = 64;

/// A line that is not blank.
struct Row {
    number: u32,
    /// Of its text without indentation.
    hash: u64,
    /// Whether the diff removes or adds it.
    changed: bool,
}

/// A removed line, as (file, row).
type Origin = (usize, usize);

/// None if the diff touches no line of this side, since nothing then moved into or out of it.
fn rows(file: &Followed, side: Side) -> Vec<Row> {
    let mut hunks = file.diff.hunks().iter();
    let (version, is_touched, follow): (_, _, fn(&LineMap, u32) -> Option<u32>) = match side {
        Side::Before => (&file.before, hunks.any(|hunk| !hunk.before.is_empty()), LineMap::now_of),
        Side::Now => (&file.now, hunks.any(|hunk| !hunk.now.is_empty()), LineMap::before_of),
    };
    let text = version.as_ref().and_then(|version| version.text.as_deref()).filter(|_| is_touched);
    let lines = (1..).zip(text::lines(text.unwrap_or_default()).map(<[u8]>::trim_ascii));
    let row = |(number, line)| Row { number, hash: hash(line), changed: follow(&file.diff, number).is_none() };
    lines.filter(|(_, line)| !line.is_empty()).map(row).collect()
}

/// The blocks of the least size that hold `rows[at]`, each as its hashes and the row's place in it.
fn blocks(rows: &[Row], at: usize) -> impl Iterator<Item = ([u64; MIN_BLOCK], usize)> {
    (0..MIN_BLOCK).filter_map(move |place| {
        let block = rows.get(at.checked_sub(place)?..)?.first_chunk::<MIN_BLOCK>()?;
        Some((block.each_ref().map(|row| row.hash), place))
    })
}

/// How many changed lines match around the two rows. Lines that the diff kept in place, such as a closing brace
/// inside a re-indented block, join the block without counting towards it.
fn block_size(old: &[Row], old_at: usize, new: &[Row], new_at: usize) -> usize {
    fn matching<'a>(pairs: impl Iterator<Item = (&'a Row, &'a Row)>) -> usize {
        pairs.take(REACH).take_while(|(a, b)| a.hash == b.hash).filter(|(a, b)| a.changed || b.changed).count()
    }
    matching(old[old_at..].iter().zip(&new[new_at..]))
        + matching(old[..old_at].iter().rev().zip(new[..new_at].iter().rev()))
}

/// The missed lines that moved into a file, and those of its base that moved out.
#[derive(Default, Debug)]
pub(crate) struct MovedMisses {
    pub arrived: HashSet<u32>,
    pub left: HashSet<u32>,
}

/// One for each file.
pub(super) fn moved_misses(files: &[Followed]) -> Vec<MovedMisses> {
    let old: Vec<_> = files.iter().map(|file| rows(file, Side::Before)).collect();
    let mut removed: HashMap<_, Vec<Origin>> = HashMap::new();
    for (file, rows) in old.iter().enumerate() {
        for at in (0..rows.len()).filter(|&at| rows[at].changed) {
            blocks(rows, at).for_each(|block| removed.entry(block).or_default().push((file, at)));
        }
    }
    let hits_before = |(file, at): Origin| files[file].before.as_ref()?.coverage.hits(old[file][at].number);
    // Code that was copied twice is excused once.
    let mut spent: HashSet<Origin> = HashSet::new();
    let mut excuse_in = |index: usize, file: &Followed| {
        let new = if removed.is_empty() { Vec::new() } else { rows(file, Side::Now) };
        let hits = |row: &Row| match file.now.as_ref()? {
            now if now.presence == Presence::UnreportedSource => Some(0),
            now => now.coverage.hits(row.number),
        };
        let mut excused = HashSet::new();
        for (at, row) in new.iter().enumerate().filter(|(_, row)| row.changed && hits(row) == Some(0)) {
            let candidates = blocks(&new, at).filter_map(|block| removed.get(&block)).flat_map(|origins| {
                origins.iter().take(MAX_CANDIDATES * MAX_CANDIDATES).filter(|o| !spent.contains(o)).take(MAX_CANDIDATES)
            });
            let sized = candidates.map(|&origin| (block_size(&old[origin.0], origin.1, &new, at), origin));
            let best = sized.max_by_key(|&(size, origin)| (size, origin.0 == index, hits_before(origin) == Some(0)));
            if let Some((MIN_BLOCK.., origin)) = best {
                spent.insert(origin);
                excused.extend((hits_before(origin) == Some(0)).then_some(row.number));
            }
        }
        excused
    };
    let arrivals = files.iter().enumerate().map(|(index, file)| excuse_in(index, file));
    let mut moved: Vec<_> = arrivals.map(|arrived| MovedMisses { arrived, left: HashSet::new() }).collect();
    for (file, at) in spent.into_iter().filter(|&origin| hits_before(origin) == Some(0)) {
        moved[file].left.insert(old[file][at].number);
    }
    moved
}
