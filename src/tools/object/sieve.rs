//! Finds the few bytes of a text that the scan must look at, at the speed of memory.

const BLOCK: usize = 32;
/// The processor's own prefetching stops at the end of each page.
const PREFETCH_DISTANCE: usize = 4096;

/// `//` and `/*`, a NUL, the `<` of `!<arch>` and the `.ve` of `.version`.
#[inline(always)]
fn is_candidate(first: u8, second: u8, third: u8) -> bool {
    // Among printable characters, `| 5` makes a `/` only of `*`, `+`, `.` and itself.
    ((first == b'/') & (second | 5 == b'/'))
        | (first == 0)
        | (first == b'<')
        | ((second == b'v') & (first == b'.') & (third == b'e'))
}

/// The first candidate at or after `from`.
pub fn next_candidate(text: &[u8], from: usize) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(text: &[u8], from: usize) -> Option<usize> {
            search(text, from)
        }
        // SAFETY: this processor has AVX2.
        return unsafe { with_avx2(text, from) };
    }
    search(text, from)
}

/// One pass for all the patterns, which `memchr` would need two for. The compiler vectorises it.
#[inline(always)]
fn search(text: &[u8], mut from: usize) -> Option<usize> {
    while let Some(window) = text.get(from..)?.first_chunk::<{ BLOCK + 2 }>() {
        prefetch(window.as_ptr().wrapping_add(PREFETCH_DISTANCE));
        let hit = |index: usize| is_candidate(window[index], window[index + 1], window[index + 2]);
        if (0..BLOCK).fold(false, |any, index| any | hit(index)) {
            let mut hits = [0; BLOCK];
            for (index, slot) in hits.iter_mut().enumerate() {
                *slot = u8::from(hit(index));
            }
            let (low, high) = (hits.as_chunks().0[0], hits.as_chunks().0[1]);
            let (low, high) = (u128::from_le_bytes(low), u128::from_le_bytes(high));
            let zeros = if low != 0 { low.trailing_zeros() } else { 128 + high.trailing_zeros() };
            return Some(from + zeros as usize / 8);
        }
        from += BLOCK;
    }
    let byte = |index: usize| text.get(index).copied().unwrap_or(b' ');
    (from..text.len()).find(|&index| is_candidate(text[index], byte(index + 1), byte(index + 2)))
}

#[inline(always)]
fn prefetch(_address: *const u8) {
    // SAFETY: every x86-64 has SSE, and a prefetch of any address is only a hint.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(_address.cast(), _MM_HINT_T0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_pattern_at_every_offset() {
        for pattern in ["//", "/*", "\0", "<", ".ve"] {
            for offset in 0..3 * BLOCK {
                let mut text = b"a/b.v ".repeat(BLOCK)[..offset].to_vec();
                text.extend([b" ", pattern.as_bytes(), &b" ".repeat(offset % 7 * 9)].concat());
                assert_eq!(next_candidate(&text, 0), Some(offset + 1), "{pattern:?}");
                assert_eq!(next_candidate(&text, offset + 2), None, "{pattern:?}");
            }
        }
    }
}
