//! The gates that are set, as keys of the settings.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Gate, Needs};
use crate::percent::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Bound {
    Points(Limit),
    Count(u64),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gates(BTreeMap<&'static str, Bound>);

impl Gates {
    pub fn iter(&self) -> impl Iterator<Item = (&'static Gate, Bound)> {
        Gate::ALL.iter().filter_map(|gate| Some((gate, *self.0.get(gate.key)?)))
    }

    pub fn has(&self, gate: &Gate) -> bool {
        self.0.contains_key(gate.key)
    }

    /// Whether any of them needs a base.
    pub fn compare(&self) -> bool {
        self.iter().any(|(gate, _)| gate.needs != Needs::Totals)
    }
}

impl Gate {
    fn bound(&self, value: &Value) -> Result<Bound, String> {
        if self.is_count() {
            return value.as_u64().map(Bound::Count).ok_or_else(|| format!("{value} is not a whole number from 0"));
        }
        value.as_f64().ok_or_else(|| format!("{value} is not a number"))?.try_into().map(Bound::Points)
    }
}

/// A gate that is not set is null.
impl Serialize for Gates {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(Gate::ALL.iter().map(|gate| (gate.key, self.0.get(gate.key))))
    }
}

impl<'de> Deserialize<'de> for Gates {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut gates = BTreeMap::new();
        for (key, value) in BTreeMap::<String, Value>::deserialize(input)? {
            let gate = Gate::ALL.iter().find(|gate| gate.key == key);
            let gate = gate.ok_or_else(|| D::Error::custom(format!("unknown field `{key}`")))?;
            if !value.is_null() {
                gates.insert(gate.key, gate.bound(&value).map_err(D::Error::custom)?);
            }
        }
        Ok(Self(gates))
    }
}

#[cfg(feature = "openapi")]
mod schema {
    use utoipa::openapi::RefOr;
    use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};

    use super::{Gate, Gates};

    impl utoipa::PartialSchema for Gates {
        fn schema() -> RefOr<Schema> {
            let add = |gates: ObjectBuilder, gate: &Gate| {
                let number = if gate.is_count() { Type::Integer } else { Type::Number };
                let limit = ObjectBuilder::new()
                    .schema_type(SchemaType::from_iter([number, Type::Null]))
                    .minimum(Some(0))
                    .maximum((!gate.is_count()).then_some(100))
                    .description(Some(format!("{}. {}", gate.label, gate.hint)));
                gates.property(gate.key, limit)
            };
            Gate::ALL.iter().fold(ObjectBuilder::new(), add).into()
        }
    }

    impl utoipa::ToSchema for Gates {}
}
