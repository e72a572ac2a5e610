//! Sharing out `limits.spooled_bytes` among the files in the temporary directory.
//!
//! Nothing waits for room, because two half-arrived bodies could wait for ever. When it runs out, the address that
//! holds the most without an upload token loses a file. So uploads with a token always get room that others hold, and a
//! Coveralls job, whose token is not known until it has arrived, gets it from whoever floods the server.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::net::IpAddr;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use coverline_core::LimitExceeded;

use super::client::Client;

pub struct TempSpace {
    limit: u64,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    holdings: HashMap<u64, Holding>,
    total: u64,
    last_id: u64,
}

struct Holding {
    client: Option<Arc<Client>>,
    file: Arc<File>,
    bytes: u64,
}

impl Holding {
    /// The address that it counts against, or `None` if it cannot be taken away.
    fn debtor(&self) -> Option<IpAddr> {
        self.client.as_ref().filter(|client| !client.has_upload_token()).map(|client| client.subscriber())
    }
}

impl Ledger {
    /// The largest file of the address that holds the most.
    fn first_to_go(&self) -> Option<u64> {
        let mut held = HashMap::<_, u64>::new();
        for (address, bytes) in self.holdings.values().filter_map(|it| Some((it.debtor()?, it.bytes))) {
            *held.entry(address).or_default() += bytes;
        }
        let ranked = self.holdings.iter().filter_map(|(&id, it)| Some((held.get(&it.debtor()?)?, it.bytes, id)));
        ranked.max().map(|(.., id)| id)
    }

    fn remove(&mut self, id: u64) -> Option<Holding> {
        self.holdings.remove(&id).inspect(|holding| self.total -= holding.bytes)
    }
}

impl TempSpace {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, ledger: Mutex::default() })
    }

    pub fn create(self: &Arc<Self>, client: Option<Arc<Client>>) -> io::Result<TempFile> {
        let file = Arc::new(tempfile::tempfile()?);
        let mut ledger = self.ledger();
        ledger.last_id += 1;
        let id = ledger.last_id;
        ledger.holdings.insert(id, Holding { client, file: file.clone(), bytes: 0 });
        Ok(TempFile { space: self.clone(), id, file })
    }

    /// Returns where in the file the new bytes go.
    fn grow(&self, id: u64, more: u64) -> io::Result<u64> {
        let mut ledger = self.ledger();
        let holding = ledger.holdings.get_mut(&id).ok_or_else(|| self.exceeded())?;
        let end = holding.bytes;
        holding.bytes += more;
        ledger.total += more;
        let mut lost = Vec::new();
        while ledger.total > self.limit {
            let loser = ledger.first_to_go().unwrap_or(id);
            lost.extend(ledger.remove(loser));
        }
        let is_kept = ledger.holdings.contains_key(&id);
        drop(ledger);
        // A file's owner may be stalled, and keep it open for a long time yet.
        lost.iter().try_for_each(|holding| holding.file.set_len(0))?;
        if is_kept { Ok(end) } else { Err(self.exceeded()) }
    }

    fn exceeded(&self) -> io::Error {
        let what = "the size in bytes of all the large requests under way";
        io::Error::other(LimitExceeded { what, setting: "spooled_bytes", limit: self.limit })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file with no name. Once its room is taken away, reading and writing fail with [`LimitExceeded`].
pub struct TempFile {
    space: Arc<TempSpace>,
    id: u64,
    file: Arc<File>,
}

impl TempFile {
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.space.grow(self.id, bytes.len() as u64)?)
    }

    pub fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let length = self.file.read_at(buffer, position)?;
        self.check_is_kept().map(|()| length)
    }

    pub fn check_is_kept(&self) -> io::Result<()> {
        if self.space.ledger().holdings.contains_key(&self.id) { Ok(()) } else { Err(self.space.exceeded()) }
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        self.space.ledger().remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_of(space: &Arc<TempSpace>, host: u8, bytes: usize) -> io::Result<TempFile> {
        let file = space.create(Some(Client::at([198, 51, 100, host].into())))?;
        file.append(&vec![host; bytes]).map(|()| file)
    }

    #[test]
    fn the_address_that_holds_the_most_makes_room_and_its_file_is_not_read_short() {
        let space = TempSpace::new(100);
        let [large, small, others] = [(1, 35), (1, 25), (2, 38)].map(|(host, n)| file_of(&space, host, n).unwrap());
        let newcomer = file_of(&space, 3, 10).unwrap();
        assert!(large.read_at(&mut [0; 4], 0).is_err() && large.append(b"more").is_err());
        assert_eq!(large.file.metadata().unwrap().len(), 0);
        assert!([small, others, newcomer].iter().all(|file| file.read_at(&mut [0; 4], 0).unwrap() == 4));
        assert!(file_of(&space, 4, 101).is_err());
        assert_eq!(space.ledger().total, 0);
    }

    #[tokio::test]
    async fn an_upload_with_a_token_takes_room_from_smaller_files_and_never_loses_its_own() {
        let (space, client) = (TempSpace::new(100), Client::at([198, 51, 100, 9].into()));
        client.clone().scope(async { Client::note_upload_token() }).await;
        let strangers: Vec<_> = (0..5).map(|host| file_of(&space, host, 20).unwrap()).collect();
        let [upload, second] = [(); 2].map(|()| space.create(Some(client.clone())).unwrap());
        upload.append(&[0; 90]).unwrap();
        assert!(strangers.iter().all(|file| file.check_is_kept().is_err()));
        assert!(file_of(&space, 1, 20).is_err() && second.append(&[0; 20]).is_err());
        upload.check_is_kept().unwrap();
    }
}
