//! Sends the server the content that it lacks.

use std::collections::BTreeMap;

use coverline_core::GitBlobId;
use coverline_core::attachments::{AttachmentKind, Encoded};
use coverline_core::blob::{self, Address, Blob, Kind};
use coverline_core::chunk::{Chunk, ChunkRef};
use coverline_core::wire::{CONTENT_BATCH_BYTES, Content, Inventory, SourcesQuestion, WantedSources};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::checkout::Checkout;
use crate::client::Client;
use crate::console;
use crate::error::Error;
use crate::git::read_inside;
use crate::sources::Texts;
use crate::threads::{share_out, together};

/// Keeps each question to the server below 2 MB.
const NAMES_PER_QUESTION: usize = 16_000;
/// Text can shrink a hundredfold, and the server has to expand a batch again.
const EXPANDED_BATCH_BYTES: usize = 8 * CONTENT_BATCH_BYTES;
/// From this many on, two requests at once are worth a second connection and flush: both ends then use two cores.
const ITEMS_WORTH_TWO_REQUESTS: usize = 32;
const NAMES_WORTH_TWO_REQUESTS: usize = 1000;
const CONFLICT: u16 = 409;
const ROUNDS: u32 = 3;

/// `deliver` sends content and then makes the call that names it. That is done again if some was cleared meanwhile.
pub fn until_whole<T>(deliver: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    let mut round = 1;
    loop {
        match deliver() {
            Err(Error::Refused { status: CONFLICT, .. }) if round < ROUNDS => round += 1,
            result => return result,
        }
    }
}

/// Everything that a job or a finish call names.
#[derive(Default)]
pub struct Parcel {
    blobs: BTreeMap<Address, Blob>,
    pub texts: Texts,
    /// Whether a partial clone may ask `origin` for the texts that it lacks.
    pub may_fetch: bool,
}

impl Parcel {
    fn add(&mut self, blob: Blob) -> Address {
        let address = blob.address();
        self.blobs.insert(address, blob);
        address
    }

    /// Gives their names.
    pub fn add_all(&mut self, blobs: Vec<Blob>) -> Vec<Address> {
        blobs.into_iter().map(|blob| self.add(blob)).collect()
    }

    /// Gives the names of each attachment's blobs.
    pub fn attach(&mut self, attachments: Encoded) -> BTreeMap<AttachmentKind, Vec<Address>> {
        attachments.into_kinds().map(|(kind, blobs)| (kind, self.add_all(blobs))).collect()
    }

    /// Gives the names of its chunks.
    pub fn add_report(&mut self, chunks: Vec<Chunk>) -> Vec<ChunkRef> {
        let add = |chunk: Chunk| ChunkRef { shape: self.add(chunk.shape), counts: self.add(chunk.counts) };
        chunks.into_iter().map(add).collect()
    }

    pub fn send_more(&self, texts: Texts, client: &Client, checkout: &Checkout) -> Result<(), Error> {
        Self { blobs: BTreeMap::new(), texts, may_fetch: self.may_fetch }.send_missing(client, checkout)
    }

    pub fn send_missing(&self, client: &Client, checkout: &Checkout) -> Result<(), Error> {
        self.send(self.missing(client)?, client, checkout)
    }

    /// The answer depends on the file list and the texts. After a build's first job those are mostly there already.
    pub fn send_and_ask(
        &self,
        question: &SourcesQuestion,
        client: &Client,
        checkout: &Checkout,
    ) -> Result<WantedSources, Error> {
        let (lacking, ask) = (self.missing(client)?, || client.wanted_sources(question));
        let lacks_tree =
            lacking.blobs.iter().any(|address| self.blobs.get(address).is_some_and(|blob| blob.is(Kind::Tree)));
        if lacks_tree || !lacking.texts.is_empty() || lacking.blobs.is_empty() {
            return self.send(lacking, client, checkout).and_then(|()| ask());
        }
        let (sent, wanted) = together(|| self.send(lacking, client, checkout), ask);
        sent.and(wanted)
    }

    /// Only what was offered is looked up, so a server cannot ask for other files.
    fn send(&self, Inventory { blobs, texts }: Inventory, client: &Client, checkout: &Checkout) -> Result<(), Error> {
        if blobs.is_empty() && texts.is_empty() {
            return Ok(());
        }
        let style = ProgressStyle::with_template("Sending {wide_bar} {percent}%").expect("the template is valid");
        let items = (blobs.len() + texts.len()) as u64;
        let progress = ProgressBar::new(items).with_style(style).with_finish(ProgressFinish::AndClear);
        let batch = || Batch::new(client, &progress);
        let send_texts = || {
            let stored =
                share_out(&texts, ITEMS_WORTH_TWO_REQUESTS, |some| self.send_checked_out(some, checkout, batch()))?;
            self.send_stored(&stored.concat(), checkout, batch())
        };
        let send_blobs = || share_out(&blobs, ITEMS_WORTH_TWO_REQUESTS, |some| self.send_blobs(some, batch()));
        let (blobs_sent, texts_sent) = together(send_blobs, send_texts);
        blobs_sent.and(texts_sent)
    }

    fn send_blobs(&self, blobs: &mut dyn Iterator<Item = &Address>, mut batch: Batch) -> Result<(), Error> {
        blobs.filter_map(|address| self.blobs.get(address)).try_for_each(|blob| batch.add_blob(blob))?;
        batch.flush()
    }

    fn send_stored(&self, stored: &[GitBlobId], checkout: &Checkout, mut batch: Batch) -> Result<(), Error> {
        if let Some(git) = &checkout.git {
            if self.may_fetch && !git.fetch_texts(stored) {
                console::warn("This partial clone could not fetch from `origin`, so some source text may not be sent.");
            }
            git.read_texts(stored, |text| batch.add_text(text))?;
        }
        batch.flush()
    }

    /// The work tree is much quicker to read than git's objects, but a checkout can change a text's line ends. Returns
    /// the texts that only git has.
    fn send_checked_out(
        &self,
        texts: &mut dyn Iterator<Item = &GitBlobId>,
        checkout: &Checkout,
        mut batch: Batch,
    ) -> Result<Vec<GitBlobId>, Error> {
        let mut stored = Vec::new();
        for (&id, path) in texts.filter_map(|id| self.texts.get_key_value(id)) {
            let checked_out = path.as_ref().and_then(|path| read_inside(&checkout.root, path));
            match checked_out.filter(|text| GitBlobId::of(text) == id) {
                Some(text) => batch.add_text(&text)?,
                None => stored.push(id),
            }
        }
        batch.flush().map(|()| stored)
    }

    fn missing(&self, client: &Client) -> Result<Inventory, Error> {
        let (blobs, texts) = (Vec::from_iter(self.blobs.keys().copied()), Vec::from_iter(self.texts.keys().copied()));
        let names = blobs.len() + texts.len();
        let questions =
            names.div_ceil(NAMES_PER_QUESTION).next_multiple_of(if names < NAMES_WORTH_TWO_REQUESTS { 1 } else { 2 });
        let question = |at| Inventory { blobs: share(&blobs, at, questions), texts: share(&texts, at, questions) };
        let ask = |&at: &usize| client.missing(&question(at));
        let answers: Vec<Vec<_>> = share_out(&Vec::from_iter(0..questions), 2, |some| some.map(ask).collect())?;
        let mut lacking = Inventory::default();
        for answer in answers.into_iter().flatten() {
            lacking.blobs.extend(answer.blobs);
            lacking.texts.extend(answer.texts);
        }
        Ok(lacking)
    }
}

fn share<T: Copy>(items: &[T], at: usize, shares: usize) -> Vec<T> {
    items[items.len() * at / shares..items.len() * (at + 1) / shares].to_vec()
}

struct Batch<'a> {
    client: &'a Client,
    content: Content,
    packed_bytes: usize,
    expanded_bytes: usize,
    /// Draws on a terminal only.
    progress: &'a ProgressBar,
}

impl<'a> Batch<'a> {
    fn new(client: &'a Client, progress: &'a ProgressBar) -> Self {
        Self { client, content: Content::default(), packed_bytes: 0, expanded_bytes: 0, progress }
    }

    fn add_blob(&mut self, blob: &Blob) -> Result<(), Error> {
        let packed = self.make_room(blob.bytes())?;
        self.content.blobs.push(packed.into());
        Ok(())
    }

    fn add_text(&mut self, text: &[u8]) -> Result<(), Error> {
        let packed = self.make_room(text)?;
        self.content.texts.push(packed.into());
        Ok(())
    }

    /// Compresses an item, and sends the batch first if the item would not fit.
    fn make_room(&mut self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        let packed = blob::compress(bytes);
        if self.packed_bytes + packed.len() > CONTENT_BATCH_BYTES
            || self.expanded_bytes + bytes.len() > EXPANDED_BATCH_BYTES
        {
            self.flush()?;
        }
        self.packed_bytes += packed.len();
        self.expanded_bytes += bytes.len();
        self.progress.inc(1);
        Ok(packed)
    }

    fn flush(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.packed_bytes) == 0 {
            return Ok(());
        }
        self.expanded_bytes = 0;
        self.client.send_content(&std::mem::take(&mut self.content))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::client::stand_in::{client, serve};
    use crate::git::scratch::Scratch;

    fn lacking(texts: &[&str]) -> String {
        let texts = texts.iter().map(|text| GitBlobId::of(text.as_bytes())).collect();
        serde_json::to_string(&Inventory { blobs: Vec::new(), texts }).unwrap()
    }

    #[test]
    fn what_is_both_offered_and_lacking_is_sent_and_again_after_a_conflict() {
        let repo = Scratch::new();
        repo.write("known.py", "known").write("new.py", "new").write("secret.txt", "secret").commit("Start");
        repo.write("new.py", "edited since");
        let texts = ["known", "new"].map(|text| (GitBlobId::of(text.as_bytes()), Some(format!("{text}.py"))));
        let parcel = Parcel { texts: texts.into(), ..Parcel::default() };
        let (first, second) = (lacking(&["new", "secret"]), lacking(&["known"]));
        let (url, requests) = serve(&[("200 OK", &first), ("204 OK", ""), ("200 OK", &second), ("204 OK", "")]);

        let conflict =
            Cell::new(Some(Error::Refused { host: String::new(), status: CONFLICT, message: String::new() }));
        let (client, checkout) = (client(&url), repo.checkout());
        until_whole(|| parcel.send_missing(&client, &checkout).and(conflict.take().map_or(Ok(()), Err))).unwrap();

        let requests = requests.join().unwrap();
        let sent = [1, 3].map(|at| Content::decode(&requests[at].body).unwrap().texts);
        assert_eq!(sent, [[blob::compress(b"new")], [blob::compress(b"known")]]);
    }

    #[test]
    fn many_names_are_shared_between_two_questions_and_both_answers_count() {
        let texts = (0..=NAMES_WORTH_TWO_REQUESTS).map(|number| (GitBlobId::of(number.to_string().as_bytes()), None));
        let parcel = Parcel { texts: texts.collect(), ..Parcel::default() };
        let (url, requests) = serve(&[("200 OK", &lacking(&["1"])), ("200 OK", &lacking(&["2"]))]);

        assert_eq!(parcel.missing(&client(&url)).unwrap().texts.len(), 2);
        let questions = requests.join().unwrap().into_iter();
        let mut asked: Vec<_> =
            questions.flat_map(|request| serde_json::from_slice::<Inventory>(&request.body).unwrap().texts).collect();
        asked.sort();
        assert!(asked.iter().eq(parcel.texts.keys()));
    }
}
