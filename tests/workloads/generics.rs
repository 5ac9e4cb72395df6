//! generics CPU-SECONDS: iterator chains, trees, sorting and trait objects, on two threads.
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::Hash;
use std::hint::black_box;

extern "C" {
    /// The CPU time of the process, in microseconds.
    fn clock() -> i64;
}

#[inline(never)]
fn tally<K: Ord + Hash + Clone + Debug>(keys: impl Iterator<Item = K>) -> usize {
    let mut counts: HashMap<K, usize> = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    let mut rows: Vec<_> = counts.into_iter().collect();
    rows.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let labels: BTreeMap<_, _> = rows.iter().map(|(k, n)| (format!("{k:?}"), n)).collect();
    labels.len()
}

fn numbers(seed: u64) -> Box<dyn Iterator<Item = u64>> {
    let next = |x: &u64| Some(x.wrapping_mul(6364136223846793005).wrapping_add(1));
    Box::new(std::iter::successors(Some(seed), next).map(|x| x >> 52).take(5000))
}

#[inline(never)]
fn churn(until: i64) {
    while unsafe { clock() } < until {
        black_box(tally(numbers(1)));
        black_box(tally(numbers(2).map(|x| x.to_string())));
        black_box(tally(numbers(3).zip(numbers(4)).filter(|(a, b)| a < b)));
    }
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).map_or(1.0, |text| text.parse().unwrap());
    let until = (seconds * 1e6) as i64;
    std::thread::scope(|scope| {
        scope.spawn(|| churn(until));
        churn(until);
    });
}
