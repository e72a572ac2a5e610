//! The JSON form, in which each report is base64 of zlib.

use std::mem::take;

use base64::prelude::BASE64_STANDARD;
use base64::read::DecoderReader;
use coverline_core::path;
use flate2::read::ZlibDecoder;
use serde::{Deserialize, Deserializer};

use super::{Fixes, Payload};
use crate::input::Input;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub(super) fn read(input: Input, payload: &mut Payload) -> Result<(), ReadError> {
    json::read(input, &mut Reader { payload, name: String::new(), data: String::new() })
}

struct Reader<'a> {
    payload: &'a mut Payload,
    name: String,
    data: String,
}

impl JsonReader for Reader<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["network_files" | "coverage_files"] | ["coverage_files", ITEM] => Step::Enter,
            ["report_fixes"] | ["report_fixes", "value"] => Step::Explore,
            ["network_files", ITEM] | ["coverage_files", ITEM, "filename" | "data"] => Step::Take,
            ["report_fixes", "value", _] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        match keys {
            ["network_files", _] => return Ok(self.payload.track(&String::deserialize(value)?)),
            ["report_fixes", _, file] => drop(self.payload.fixes.insert(path::clean(file), Fixes::deserialize(value)?)),
            [_, _, "filename"] => self.name = String::deserialize(value)?,
            _ => self.data = String::deserialize(value)?,
        }
        Ok(self.payload.limits.check_files(self.payload.fixes.len()).map_err(Problem::from))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        let ["coverage_files", ITEM] = keys else { return Ok(()) };
        let (name, data) = (take(&mut self.name), take(&mut self.data));
        self.payload.add_report(&name, ZlibDecoder::new(DecoderReader::new(data.as_bytes(), &BASE64_STANDARD)))
    }
}
