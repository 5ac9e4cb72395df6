// The peak is the table's 8 MB, which standard library code allocates for it.

#[inline(never)]
fn table(length: u64) -> Vec<u64> {
    (0..length).collect()
}

fn main() {
    let numbers = table(std::hint::black_box(1_000_000));
    let words: Vec<String> = numbers.iter().take(1000).map(|n| n.to_string()).collect();
    println!("{}", std::hint::black_box(&words).len() + std::hint::black_box(&numbers).len());
}
