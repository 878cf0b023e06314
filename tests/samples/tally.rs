// Nearly all of its time is in functions that are inlined into main.
use std::collections::HashMap;

extern "C" {
    fn clock() -> std::os::raw::c_long;
    fn rand() -> std::os::raw::c_int;
}

#[inline(always)]
fn lookup(counts: &mut HashMap<u32, u32>, keys: &[u32]) -> u32 {
    keys.iter().fold(0, |sum, key| sum ^ *counts.entry(key % 5000).or_insert(*key))
}

#[inline(always)]
fn scramble(keys: &mut [u32], seed: u32) {
    for key in keys {
        *key = (key.wrapping_mul(2654435761) % (*key | 0x10001)).wrapping_add(*key) ^ seed;
    }
}

fn main() {
    let mut counts = HashMap::new();
    let mut keys: Vec<u32> = (0..20000).map(|i| i * 7919).collect();

    while unsafe { clock() } < 1_000_000 {
        let seed = lookup(&mut counts, &keys);
        // Out of step with any clock.
        for _ in 0..unsafe { rand() } % 3 {
            scramble(&mut keys, seed);
        }
    }
}
