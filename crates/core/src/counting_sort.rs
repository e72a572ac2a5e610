//! Sorting by a number that spans little more than the items do, as the lines of one file do.

/// Counting takes a slot for each number, so past this many an item, comparing is quicker.
const MAX_SLOTS_PER_ITEM: usize = 8;

/// Items with equal numbers keep their order.
pub fn sort_by_number<T: Copy>(items: &mut [T], number: impl Fn(&T) -> u32) {
    if items.is_sorted_by_key(&number) {
        return;
    }
    let slots = items.iter().map(&number).max().unwrap_or(0) as usize;
    if slots / MAX_SLOTS_PER_ITEM > items.len() {
        return items.sort_by_key(number);
    }
    let mut places = vec![0; slots + 1];
    items.iter().for_each(|item| places[number(item) as usize] += 1);
    places.iter_mut().fold(0, |earlier, place| earlier + std::mem::replace(place, earlier));
    for item in Vec::from(&*items) {
        let place = &mut places[number(&item) as usize];
        items[*place] = item;
        *place += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_order_is_that_of_a_stable_sort(numbers in prop::collection::vec(0..20u32, 0..30), last: u32, shift in 0..32u32) {
            let mut items: Vec<_> = [last >> shift].into_iter().chain(numbers).zip(0..).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_by_number(&mut items, |item| item.0);
            prop_assert_eq!(items, expected);
        }
    }
}
