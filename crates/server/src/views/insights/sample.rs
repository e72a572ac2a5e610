//! Choosing the points that stand for a long series.

use std::collections::BTreeSet;

/// The places of at most `limit` values, in order. Each stretch of the series keeps its lowest value, its highest and
/// its steepest fall. Wherever the chosen values fall, the series itself fell at that very place.
pub fn extremes(values: &[f64], limit: usize) -> Vec<usize> {
    let mut choices = (1..limit / 2).rev().map(|stretches| choose(values, values.len().div_ceil(stretches)));
    match values.len() > limit {
        true => choices.find(|chosen| chosen.len() <= limit).unwrap_or_default(),
        false => (0..values.len()).collect(),
    }
}

fn choose(values: &[f64], stretch: usize) -> Vec<usize> {
    let change = |at: usize| values[at] - values[at.saturating_sub(1)];
    let mut chosen = BTreeSet::from([0, values.len() - 1]);
    for start in (0..values.len()).step_by(stretch) {
        let places = start..values.len().min(start + stretch);
        let least = |key: &dyn Fn(usize) -> f64| places.clone().min_by(|&a, &b| key(a).total_cmp(&key(b)));
        let steepest = least(&change).filter(|&at| change(at) < 0.0);
        chosen.extend([least(&|at| values[at]), least(&|at| -values[at]), steepest].into_iter().flatten());
    }
    let drawn_falls = chosen.iter().zip(chosen.iter().skip(1)).filter(|&(&from, &to)| values[to] < values[from]);
    let real_falls: Vec<_> = drawn_falls.filter_map(|(&from, &to)| (from..=to).rfind(|&at| change(at) < 0.0)).collect();
    chosen.extend(real_falls);
    chosen.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noisy_series_keeps_its_ends_and_extremes_and_falls_only_where_it_fell() {
        for length in [101, 300, 5000] {
            let mut values: Vec<_> = (0..length).map(|at| (50 + at * at % 17 + at / 40 % 5) as f64).collect();
            (values[37], values[90]) = (1.0, 99.0);
            let chosen = extremes(&values, 100);
            assert!(chosen.len() <= 100 && [0, 37, 90, length - 1].iter().all(|at| chosen.contains(at)));
            for pair in chosen.windows(2).filter(|pair| values[pair[1]] < values[pair[0]]) {
                assert!(values[pair[1]] < values[pair[1] - 1], "{pair:?}");
            }
        }
    }
}
