//! Codecov's own JSON, which `cargo llvm-cov --codecov`, ExCoveralls and Coverage.jl write.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use crate::builder::Builder;
use crate::input::Input;
use crate::number::Number;
use crate::syntax::json::{self, ITEM, JsonReader, Step, Taken};
use crate::{Problem, ReadError};

pub fn read(input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    json::read(input, &mut Codecov { builder, items: 0 })
}

struct Codecov<'a> {
    builder: &'a mut Builder,
    /// Of a file that is a list. Its first item stands for line 0.
    items: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Hits {
    /// A count, or `covered/total` of the line's branches.
    Text(String),
    /// `true` is a line that ran in part.
    Count(Number),
    /// Start column, end column and hits.
    Spans(Vec<(IgnoredAny, IgnoredAny, Number)>),
}

impl JsonReader for Codecov<'_> {
    fn step(&mut self, keys: &[&str]) -> Step {
        match keys {
            [] | ["coverage"] | ["coverage", _] => Step::Enter,
            ["coverage", _, _] => Step::Take,
            _ => Step::Skip,
        }
    }

    fn take<'de, D: Deserializer<'de>>(&mut self, keys: &[&str], value: D) -> Taken<D::Error> {
        let line = match keys {
            [_, _, key] if *key != ITEM => Number::parse(key.as_bytes()),
            _ => self.items.into(),
        };
        self.items += 1;
        Ok(Option::deserialize(value)?.map_or(Ok(()), |hits| self.line(line, hits)))
    }

    fn leave(&mut self, keys: &[&str]) -> Result<(), Problem> {
        let ["coverage", path] = keys else { return Ok(()) };
        self.items = 0;
        self.builder.end_file(path)
    }
}

impl Codecov<'_> {
    fn line(&mut self, line: Number, hits: Hits) -> Result<(), Problem> {
        let hits = match hits {
            // Codecov's mark for a line that is skipped.
            Hits::Count(Number::Odd(-1.0)) => return Ok(()),
            Hits::Text(text) if text == "-1" => return Ok(()),
            Hits::Count(hits) => hits,
            Hits::Spans(spans) => spans.iter().map(|(_, _, hits)| hits.clamped()).max().unwrap_or(0).into(),
            Hits::Text(text) => match text.split_once('/') {
                None => Number::parse(text.as_bytes()),
                Some((covered, total)) => {
                    let [covered, total] = [covered, total].map(|n| self.builder.count(Number::parse(n.as_bytes())));
                    if total > 1 {
                        self.builder.counted_branches(line, covered, total)?;
                    }
                    (covered > 0).into()
                }
            },
        };
        self.builder.line(line, hits)
    }
}
