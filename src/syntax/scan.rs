//! Looks for bytes, many at a time.
//!
//! What the line layer looks for is seldom more than a few words away, and a call to `memchr` costs
//! more than such a search. These are compiled into their callers.

use std::ops::RangeInclusive;

use wide::u8x16;

const LANES: usize = 16;

/// Sets all the bits of each byte that is looked for, and clears the rest.
pub(crate) trait Test: Fn(u8x16) -> u8x16 + Copy {}
impl<T: Fn(u8x16) -> u8x16 + Copy> Test for T {}

pub(crate) fn any_of<const N: usize>(wanted: [u8; N]) -> impl Test {
    move |block: u8x16| wanted.iter().fold(u8x16::splat(0), |found, &byte| found | block.simd_eq(u8x16::splat(byte)))
}

pub(crate) fn none_of<const N: usize>(unwanted: [u8; N]) -> impl Test {
    move |block| !any_of(unwanted)(block)
}

pub(crate) fn outside(range: RangeInclusive<u8>) -> impl Test {
    let (low, high) = range.into_inner();
    move |block: u8x16| (block - u8x16::splat(low)).simd_gt(u8x16::splat(high - low))
}

/// The offset of each byte that passes, in order.
#[inline(always)]
pub(crate) fn forwards(text: &str, test: impl Test) -> impl Iterator<Item = usize> {
    let (mut rest, mut start, mut found) = (text.as_bytes(), 0, 0_u32);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while found == 0 {
                start = text.len() - rest.len();
                (found, rest) = match rest.split_first_chunk() {
                    Some((block, more)) => (whole_block(block, test), more),
                    None if rest.is_empty() => return None,
                    None => (part_block(text.as_bytes(), start, test), &[][..]),
                };
            }
            let at = start + found.trailing_zeros() as usize;
            found &= found - 1;
            Some(at)
        },
    )
}

/// The same, from the last to the first.
#[inline(always)]
pub(crate) fn backwards(text: &str, test: impl Test) -> impl Iterator<Item = usize> {
    let (mut rest, mut found) = (text.as_bytes(), 0_u32);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while found == 0 {
                (found, rest) = match rest.split_last_chunk() {
                    Some((more, block)) => (whole_block(block, test), more),
                    None if rest.is_empty() => return None,
                    None => (part_block(rest, 0, test), &[][..]),
                };
            }
            let last = found.ilog2();
            found ^= 1 << last;
            Some(rest.len() + last as usize)
        },
    )
}

/// The offset of the first byte that passes, or else the length.
#[inline(always)]
pub(crate) fn until(text: &str, test: impl Test) -> usize {
    forwards(text, test).next().unwrap_or(text.len())
}

/// The offset just after the last byte that passes, or else zero.
#[inline(always)]
pub(crate) fn back_until(text: &str, test: impl Test) -> usize {
    backwards(text, test).next().map_or(0, |at| at + 1)
}

/// One bit for each byte.
#[inline(always)]
fn whole_block(block: &[u8; 2 * LANES], test: impl Test) -> u32 {
    let (halves, _) = block.as_chunks();
    bits(halves[0], test) | bits(halves[1], test) << LANES
}

/// One bit for each byte from `start` on, where less than a block is left. The two reads overlap.
#[inline(always)]
fn part_block(bytes: &[u8], start: usize, test: impl Test) -> u32 {
    let rest = &bytes[start..];
    match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => bits(first, test) | bits(last, test) << (rest.len() - LANES),
        (None, Some(&last)) => bits(last, test) >> (LANES - rest.len()),
        _ => bits(padded(rest).to_le_bytes(), test) & ((1 << rest.len()) - 1),
    }
}

#[inline(always)]
fn bits(bytes: [u8; LANES], test: impl Test) -> u32 {
    test(u8x16::from_array(bytes)).to_bitmask()
}

/// A few bytes as one number, since a copy through memory would stall.
#[inline(always)]
fn padded(bytes: &[u8]) -> u128 {
    if let (Some(&low), Some(&high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(low)) | u128::from(u64::from_le_bytes(high)) << (8 * (bytes.len() - 8))
    } else if let (Some(&low), Some(&high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (bytes.len() - 4))).into()
    } else {
        bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::{Test, any_of, backwards, forwards, none_of, outside};

    fn agrees(text: &str, test: impl Test, passes: fn(u8) -> bool) {
        let mut expected: Vec<_> = (0..text.len()).filter(|&at| passes(text.as_bytes()[at])).collect();
        assert_eq!(forwards(text, test).collect::<Vec<_>>(), expected, "{text:?}");
        expected.reverse();
        assert_eq!(backwards(text, test).collect::<Vec<_>>(), expected, "{text:?}");
    }

    #[test]
    fn finds_what_a_plain_loop_finds_at_every_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..70).cycle().take(2_000) {
            let text: String =
                (0..length).filter_map(|_| random.choice(['a', 'z', '{', '`', ' ', ':', '\0', 'é'])).collect();
            agrees(&text, any_of([b':', 0]), |byte| matches!(byte, b':' | 0));
            agrees(&text, none_of([b' ']), |byte| byte != b' ');
            agrees(&text, outside(b'a'..=b'z'), |byte| !byte.is_ascii_lowercase());
        }
    }
}
