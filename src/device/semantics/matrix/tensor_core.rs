//! The arithmetic of tensor cores, after "Accurate Models of NVIDIA Tensor Cores" by Faizan A. Khattak and Mantas
//! Mikaitis.
//!
//! The products are taken in groups. Each is exact, and its exponent is the sum of its factors' exponents, without
//! normalizing. The products and the accumulator are cut toward zero to a fixed number of bits below the
//! greatest exponent among them, and added exactly. The sum is rounded toward zero for `f32`, and to nearest for `f16`.
//!
//! Their recordings have no infinities or NaNs, which here follow IEEE 754, and nothing from sm_75, which gets the
//! rule of sm_80. Everything works on eight columns at once, without branches, for the host's vector unit.

use std::hint::black_box;

use crate::ptx::float::Format;
use crate::ptx::matrix::{Element, Product};

/// The bits of 8 by 8 `f32` values.
pub type Block = [[u32; 8]; 8];

/// Exponents that put a product below, or above, that of any two other numbers.
const OF_ZERO: i32 = -1000;
const NOT_FINITE: i32 = 10_000;
/// Of an input's significand, and of a term before it is aligned.
const INPUT_FRACTION: i32 = 13;
const TERM_FRACTION: i32 = 2 * INPUT_FRACTION;

/// As `std::array::from_fn`, which is not always inlined and would then not get the wider vectors.
#[inline(always)]
pub fn each<T: Copy + Default>(element: impl Fn(usize) -> T) -> [T; 8] {
    let mut all = [T::default(); 8];
    for (index, place) in all.iter_mut().enumerate() {
        *place = element(index);
    }
    all
}

#[derive(Clone, Copy, Default)]
pub struct Terms {
    significands: [u32; 8],
    exponents: [i32; 8],
    /// 0 or -1
    signs: [i32; 8],
}

/// A format of A or B.
#[derive(Clone, Copy)]
pub struct Input {
    /// The low bits that `tf32` ignores.
    ignored: u32,
    exponent_bits: u32,
    fraction_bits: u32,
    first_not_finite: u32,
}

impl Input {
    pub fn of(element: Element) -> Input {
        let (ignored, exponent_bits, fraction_bits) = match element {
            Element::Tf32 => (13, 8, 10),
            Element::Bf16 => (0, 8, 7),
            Element::E4m3 => (0, 4, 3),
            Element::E5m2 => (0, 5, 2),
            _ => (0, 5, 10),
        };
        // `e4m3` has no infinity, and only one NaN of each sign.
        let first_not_finite =
            if element == Element::E4m3 { 0x7f } else { !(u32::MAX << exponent_bits) << fraction_bits };
        Input { ignored, exponent_bits, fraction_bits, first_not_finite }
    }

    /// The bits above an element may be anything.
    #[inline(always)]
    pub fn decode(self, elements: [u32; 8]) -> Terms {
        let Input { ignored, exponent_bits, fraction_bits, first_not_finite } = self;
        let (width, bias, mut terms) =
            (exponent_bits + fraction_bits, (1 << (exponent_bits - 1)) - 1, Terms::default());
        for (index, element) in elements.into_iter().enumerate() {
            let magnitude = element >> ignored & !(u32::MAX << width);
            let field = (magnitude >> fraction_bits).max(1);
            terms.significands[index] =
                (magnitude - ((field - 1) << fraction_bits)) << (INPUT_FRACTION as u32 - fraction_bits);
            let exponent = if magnitude == 0 { OF_ZERO } else { field as i32 - bias };
            terms.exponents[index] =
                if magnitude as i32 >= first_not_finite as i32 { NOT_FINITE } else { exponent };
            terms.signs[index] = (element << (31 - ignored - width)) as i32 >> 31;
        }
        terms
    }
}

impl Terms {
    fn value(&self, index: usize) -> f64 {
        let magnitude = match (self.exponents[index], self.significands[index]) {
            (NOT_FINITE, significand) if significand.is_power_of_two() => f64::INFINITY,
            (NOT_FINITE, _) => f64::NAN,
            (exponent, significand) => f64::from(significand) * power_of_two(exponent - INPUT_FRACTION),
        };
        magnitude.copysign(self.signs[index].into())
    }
}

pub struct Arithmetic {
    /// How many products are added at once.
    pub group: usize,
    /// The bits below the greatest exponent that count.
    kept: i32,
    /// The accumulator is `f16`.
    is_half: bool,
    /// What an `f32` accumulator keeps of an `f64`.
    result_mask: u64,
}

impl Arithmetic {
    pub fn of(product: &Product, gpu: u32) -> Arithmetic {
        let bits = product.a.element.bits();
        // From sm_90 on, these instructions widen 8-bit floats to `f16` first.
        let (group, kept, fraction_bits) = match gpu {
            ..75 => (4, 23, 23),
            75..90 if bits == 8 => (16, 13, 13),
            75..90 => (128 / bits, 24, 23),
            90.. => (256 / bits.max(16), 25, 23),
        };
        let is_half = [product.c, product.d].iter().all(|sum| sum.element == Element::F16);
        Arithmetic { group, kept, is_half, result_mask: u64::MAX << (52 - fraction_bits) }
    }

    /// Adds a group of products to a block of sums. `left` has columns of A. `right(m, k)` gives the rows of B
    /// that go with their element `m`, from the `k`th column on.
    ///
    /// Without `black_box`, the compiler lays its vectors along `k`, and spends its time on shuffles.
    #[inline(always)]
    pub fn accumulate<'t, Rows: Iterator<Item = &'t Terms>>(
        &self,
        block: &mut Block,
        left: &[Terms],
        right: impl Fn(usize, usize) -> Rows,
    ) {
        let (before, least) = (*block, if self.is_half { -14 } else { -126 });
        let (sums, mut greatest) = (block.as_flattened_mut(), [[0; 8]; 8]);
        for (greatest, &sum) in greatest.as_flattened_mut().iter_mut().zip(&*sums) {
            let exponent = if exponent_of(sum) == 128 { NOT_FINITE } else { exponent_of(sum).max(least) };
            *greatest = if sum << 1 == 0 { OF_ZERO / 2 } else { exponent };
        }
        let mut parts = [[[0; 8]; 8]; 2];
        for m in 0..8 {
            let mut most = greatest[m];
            for (a, b) in left.iter().zip(right(m, 0)) {
                black_box(());
                most = each(|n| most[n].max(a.exponents[m] + b.exponents[n]));
            }
            greatest[m] = most;
            let base: [i32; 8] = each(|n| most[n] + TERM_FRACTION - self.kept);
            // Sixteen terms could overflow 32 bits.
            for (half, (left, parts)) in left.chunks(8).zip(&mut parts).enumerate() {
                let mut part = [0; 8];
                for (a, b) in left.iter().zip(right(m, 8 * half)) {
                    black_box(());
                    part = each(|n| {
                        let shift = base[n] - a.exponents[m] - b.exponents[n];
                        part[n]
                            + aligned(a.significands[m] * b.significands[n], shift, a.signs[m] ^ b.signs[n])
                    });
                }
                parts[m] = part;
            }
        }
        let (greatest, [first, second]) =
            (greatest.as_flattened(), parts.each_ref().map(|part| part.as_flattened()));
        let mut highest = 0;
        for (index, sum) in sums.iter_mut().enumerate() {
            let (own, exponent) = (exponent_of(*sum), greatest[index]);
            let significand = ((*sum << 1 >> 1) - (((own + 126) as u32) << 23)) << (TERM_FRACTION - 23);
            let own = aligned(significand, exponent + TERM_FRACTION - self.kept - own, *sum as i32 >> 31);
            let total = f64::from(own + first[index]) + f64::from(second[index]);
            let exact = total * power_of_two(exponent.min(500) - self.kept);
            *sum = if self.is_half { to_nearest_half(exact) } else { self.toward_zero(exact) }.to_bits();
            highest = exponent.max(highest);
        }
        if highest > NOT_FINITE / 2 {
            add_not_finite(block, &before, left, right);
        }
    }

    /// What is too large for an `f32` becomes infinite.
    #[inline(always)]
    fn toward_zero(&self, value: f64) -> f32 {
        let cut = f64::from_bits(value.to_bits() & self.result_mask);
        ((cut * power_of_two(149)).trunc() * power_of_two(-149)) as f32
    }
}

/// Of an `f32`. That of a subnormal number is that of the least normal one.
#[inline(always)]
fn exponent_of(bits: u32) -> i32 {
    (bits >> 23 & 0xff).max(1) as i32 - 127
}

/// Cuts a term toward zero, and gives it its sign.
#[inline(always)]
fn aligned(magnitude: u32, shift: i32, sign: i32) -> i32 {
    ((magnitude >> (shift as u32).min(31)) as i32 ^ sign) - sign
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[inline(always)]
fn to_nearest_half(value: f64) -> f32 {
    const LARGEST: f64 = 65504.0;
    // Beside this, the last bit of an `f64` is worth as much as that of the `f16`.
    let binade = f64::from_bits(value.to_bits() & Format::Double.infinity());
    let pivot =
        (if binade > power_of_two(-14) { binade } else { power_of_two(-14) }) * (1.5 * power_of_two(42));
    let rounded = (value + pivot) - pivot;
    (if rounded.abs() > LARGEST { rounded * f64::INFINITY } else { rounded }) as f32
}

/// Replaces the results that an infinity or a NaN goes into.
#[cold]
#[inline(never)]
fn add_not_finite<'t, Rows: Iterator<Item = &'t Terms>>(
    results: &mut Block,
    sums: &Block,
    left: &[Terms],
    right: impl Fn(usize, usize) -> Rows,
) {
    for (m, n) in (0..64).map(|index| (index / 8, index % 8)) {
        let products = left.iter().zip(right(m, 0)).map(|(a, b)| a.value(m) * b.value(n));
        let sum = f64::from(f32::from_bits(sums[m][n])) + products.sum::<f64>();
        if !sum.is_finite() {
            results[m][n] =
                if sum.is_nan() { Format::Single.nan(&[]) as u32 } else { (sum as f32).to_bits() };
        }
    }
}
