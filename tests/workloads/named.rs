// The faults of named.c, under Rust names.
const STRIDE: usize = 128 * 1024;

#[inline(always)]
fn inner(memory: &mut [u8]) {
    let mut page = 0;
    while page < 50 {
        memory[page * STRIDE + STRIDE / 2] = 1; // Line of the faults.
        page += 1;
    }
}

#[inline(never)]
fn hot(memory: &mut [u8]) {
    inner(memory);
}

extern "C" {
    fn prctl(option: i32, a: usize, b: usize, c: usize, d: usize) -> i32;
}

fn main() {
    const PR_SET_THP_DISABLE: i32 = 41;
    unsafe { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) };
    let mut memory = vec![0u8; 50 * STRIDE];
    hot(&mut memory);
    std::hint::black_box(memory);
}
