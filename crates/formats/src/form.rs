//! Picking a Coveralls job out of a URL-encoded form that comes in pieces.

use percent_encoding::percent_decode;

/// The names that clients give to the field that holds the job.
pub const FIELD_NAMES: [&str; 2] = ["json_file", "json"];

#[derive(Default)]
pub struct Form {
    at: Place,
    /// The start of a name, or of an escape, that the last piece ended in.
    unfinished: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Name,
    OtherField,
    Job,
    AfterJob,
}

impl Form {
    pub fn has_job(&self) -> bool {
        matches!(self.at, Place::Job | Place::AfterJob)
    }

    /// Returns the part of the job that this piece completes.
    pub fn decode(&mut self, mut piece: &[u8]) -> Vec<u8> {
        while let (Place::Name | Place::OtherField, [byte, rest @ ..]) = (self.at, piece) {
            self.pass(*byte);
            piece = rest;
        }
        let Place::Job = self.at else { return Vec::new() };
        let end = memchr::memchr(b'&', piece);
        let mut encoded = std::mem::take(&mut self.unfinished);
        encoded.extend(piece[..end.unwrap_or(piece.len())].iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
        match (end, encoded.as_slice()) {
            (Some(_), _) => self.at = Place::AfterJob,
            (None, [.., b'%']) => self.unfinished = encoded.split_off(encoded.len() - 1),
            (None, [.., b'%', _]) => self.unfinished = encoded.split_off(encoded.len() - 2),
            (None, _) => {}
        }
        percent_decode(&encoded).collect()
    }

    fn pass(&mut self, byte: u8) {
        let mut name = std::mem::take(&mut self.unfinished);
        let mut known = FIELD_NAMES.iter().map(|known| known.as_bytes());
        self.at = match (self.at, byte) {
            (_, b'&') => Place::Name,
            (Place::Name, b'=') if known.any(|known| known == name) => Place::Job,
            (Place::Name, _) => {
                name.push(byte);
                if !FIELD_NAMES.iter().any(|known| known.as_bytes().starts_with(&name)) {
                    self.at = Place::OtherField;
                    return;
                }
                self.unfinished = name;
                Place::Name
            }
            (other, _) => other,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_decodes_the_same_however_it_is_cut() {
        let form = b"jso=1&other=json=2&json=%7B%22a+b%22%3A%22%25%2B%26%22%7D&json=3";
        for size in 1..=form.len() {
            let mut decoder = Form::default();
            let job: Vec<_> = form.chunks(size).flat_map(|piece| decoder.decode(piece)).collect();
            assert_eq!(job, br#"{"a b":"%+&"}"#, "in pieces of {size}");
        }
    }
}
