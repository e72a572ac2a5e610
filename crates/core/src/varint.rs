//! Postcard's numbers one at a time, for the lists that are too long to pass through serde item by item.

use std::sync::Arc;

use serde::Deserialize;

#[inline(always)]
pub(crate) fn push(bytes: &mut Vec<u8>, number: impl Into<u64>) {
    let mut number = number.into();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// All of `numbers`, which are mostly a byte long each.
pub(crate) fn encode(numbers: impl Iterator<Item = u32> + Clone) -> Arc<[u8]> {
    let mut all_bits = 0;
    let lowest_byte = |number| {
        all_bits |= number;
        number as u8
    };
    let mut bytes: Vec<_> = numbers.clone().map(lowest_byte).collect();
    if all_bits >= 0x80 {
        bytes.clear();
        numbers.for_each(|number| push(&mut bytes, number));
    }
    bytes.into()
}

/// What is left of some postcard data. Each read gives `None` if the data ends or is damaged.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let (number, rest) = match self.0 {
            [low @ 0..0x80, rest @ ..] => (u64::from(*low), rest),
            [low, high @ 0..0x80, rest @ ..] => (u64::from(low & 0x7f) | u64::from(*high) << 7, rest),
            [] => return None,
            longer => postcard::take_from_bytes(longer).ok()?,
        };
        self.0 = rest;
        number.try_into().ok()
    }

    pub fn value<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let value;
        (value, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(value)
    }

    /// The bytes that have been read since the reader was `earlier`.
    pub fn since(self, earlier: Self) -> &'a [u8] {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn numbers_are_spelled_as_postcard_does(bits: u64, shift in 0..64u32) {
            let (number, mut bytes) = (bits >> shift, Vec::new());
            push(&mut bytes, number);
            prop_assert_eq!(&bytes, &postcard::to_stdvec(&number)?);
            prop_assert_eq!(Reader(&bytes).number(), Some(number));
            prop_assert_eq!(Reader(&bytes).number::<u32>(), number.try_into().ok());
            prop_assert_eq!(Reader(&bytes[..bytes.len() - 1]).number::<u64>(), None);
        }

        #[test]
        fn a_list_is_its_numbers_one_after_another(numbers in prop::collection::vec(prop_oneof![0..130u32, any::<u32>()], 0..4)) {
            prop_assert_eq!(&*encode(numbers.iter().copied()), &postcard::to_stdvec(&numbers)?[1..]);
        }
    }
}
