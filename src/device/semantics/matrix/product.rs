//! D = A × B + C, in every type.

use std::array::from_fn;

use multiversion::multiversion;

use super::layout::{Place, metadata_places, places, rows_of};
use super::tensor_core::{Arithmetic, Block, Input, each};
use super::{MOST_SOURCES, Results, Sources};
use crate::limits::WARP_SIZE;
use crate::ptx::float::{Format, NEAREST};
use crate::ptx::matrix::{Element, Family, Fragment, Product};
use crate::semantics::formula::Rule;
use crate::semantics::lookup::formula_of;

/// Its sources are A, B, C and any metadata.
pub struct Multiplication {
    product: Product,
    method: Method,
    /// The places of the elements, row by row, with B transposed. Single bits count 32 as one.
    a: Vec<Place>,
    b: Vec<Place>,
    c: Vec<Place>,
    d: Vec<Place>,
    /// For each element of a sparse A.
    metadata: Vec<Place>,
    /// The elements in a row of A and in a row of B's transpose.
    depths: [usize; 2],
}

/// The bytes at which floats start among the sources or results, in blocks of eight rows.
struct Offsets {
    /// Column by column within each block.
    a: Vec<[u16; 8]>,
    b: Vec<[u16; 8]>,
    /// In blocks of eight columns too.
    c: Vec<[u16; 64]>,
    d: Vec<[u16; 64]>,
    /// Of the sources.
    rows: usize,
}

impl Offsets {
    fn of_inputs(places: &[Place], depth: usize) -> Vec<[u16; 8]> {
        let column =
            |index: usize| from_fn(|m| places[(index / depth * 8 + m) * depth + index % depth].byte());
        (0..places.len() / 8).map(column).collect()
    }

    fn of_sums(places: &[Place], width: usize) -> Vec<[u16; 64]> {
        let corner = |block: usize| block * 8 / width * 8 * width + block * 8 % width;
        let block = |block| from_fn(|index| places[corner(block) + index / 8 * width + index % 8].byte());
        (0..places.len() / 64).map(block).collect()
    }
}

enum Method {
    TensorCore(Arithmetic, Offsets),
    /// A chain of `fma.f64`.
    Fused(Rule),
    Exact,
}

impl Multiplication {
    /// `gpu` is a number such as 80.
    pub fn new(product: Product, selector: usize, gpu: u32) -> Option<Multiplication> {
        let Product { a, b, c, d, .. } = product;
        let step = if a.element == Element::B1 { 32 } else { 1 };
        let moved = |fragment: &Fragment, step, rows| -> Vec<_> {
            places(fragment, step).into_iter().map(|place| place.after(rows)).collect()
        };
        let (before_c, depths) = (rows_of(&a) + rows_of(&b), [a.size().1 / step, b.size().1 / step]);
        let (b, mut metadata) = (moved(&b, step, rows_of(&a)), Vec::new());
        if matches!(a.family, Family::Sparse { .. }) {
            let lanes = selector.checked_mul(product.metadata_lanes()).filter(|&lanes| lanes < 4)?;
            metadata.extend(
                metadata_places(&product)
                    .iter()
                    .map(|place| place.after(before_c + rows_of(&c)).beside(lanes)),
            );
        }
        let rows = before_c + rows_of(&c);
        let (a, c, d) = (moved(&a, step, 0), moved(&c, 1, before_c), moved(&d, 1, 0));
        let method = match product.d.element {
            Element::S32 => Method::Exact,
            Element::F64 => {
                Method::Fused(formula_of(&format!("fma.{}.f64", product.rounding), &[""; 4])?.rule)
            }
            _ => {
                let [c, d] = [&c, &d].map(|places| Offsets::of_sums(places, product.d.shape.n));
                let (a, b) = (Offsets::of_inputs(&a, depths[0]), Offsets::of_inputs(&b, depths[1]));
                Method::TensorCore(Arithmetic::of(&product, gpu), Offsets { a, b, c, d, rows })
            }
        };
        Some(Multiplication { product, method, a, b, c, d, metadata, depths })
    }

    pub fn apply(&self, sources: &Sources, results: &mut Results) {
        match &self.method {
            Method::TensorCore(arithmetic, offsets) => {
                on_tensor_cores(self, arithmetic, offsets, sources, results)
            }
            Method::Exact => on_integers(self, sources, results),
            Method::Fused(rule) => {
                let read = |place: &Place| {
                    u64::from(place.after(1).read(sources)) << 32 | u64::from(place.read(sources))
                };
                let [a, b] = [&self.a, &self.b].map(|places| places.iter().map(read).collect::<Vec<_>>());
                self.for_each_element(sources, &a, &b, |index, row, column| {
                    let sum = row
                        .iter()
                        .zip(column)
                        .fold(read(&self.c[index]), |sum, (&a, &b)| rule.apply([a, b, sum, 0]));
                    self.d[index].add(results, sum as u32);
                    self.d[index].after(1).add(results, (sum >> 32) as u32);
                });
            }
        }
    }

    /// An element of D depends on all of its row of A, its column of B and its element of C.
    pub fn spread(&self, sources: &Sources, marked: &Sources, results: &mut Results) {
        let mask = |fragment: &Fragment| match fragment.element.bits() {
            bits @ 4..32 => !(u32::MAX << bits),
            _ => u32::MAX,
        };
        let words = self.product.d.element.bits().div_ceil(32);
        let flags = |places: &[Place], fragment| -> Vec<bool> {
            places
                .iter()
                .map(|place| (0..words).any(|word| place.after(word).read(marked) & mask(fragment) != 0))
                .collect()
        };
        let Product { a, b, c, d, .. } = &self.product;
        let (mut a, c) = (flags(&self.a, a), flags(&self.c, c));
        a.iter_mut().zip(&self.metadata).for_each(|(flag, place)| *flag |= place.read(marked) & 3 != 0);
        self.for_each_element(sources, &a, &flags(&self.b, b), |index, row, column| {
            if c[index] || row.contains(&true) || column.contains(&true) {
                (0..words).for_each(|word| self.d[index].after(word).add(results, mask(d)));
            }
        });
    }

    /// The row of B that an element of a sparse A goes with.
    #[inline(always)]
    fn partner(&self, sources: &Sources, row: usize, column: usize) -> usize {
        let choice = self.metadata[row * self.depths[0] + column].read(sources) as usize & 3;
        match self.product.a.element.bits() {
            32 => 2 * column + choice / 2,
            4 => column / 4 * 8 + 2 * choice + column % 2,
            _ => column / 2 * 4 + choice,
        }
    }

    /// The column of B that comes first in the product that a row of A belongs to.
    #[inline(always)]
    fn first_column(&self, row: usize) -> usize {
        if self.product.a.family == Family::Quads { row / 8 * 8 } else { 0 }
    }

    /// Gives `visit` the number of each element of D, and the factors that go into it.
    #[inline(always)]
    fn for_each_element<T: Copy>(
        &self,
        sources: &Sources,
        a: &[T],
        b: &[T],
        mut visit: impl FnMut(usize, &[T], &[T]),
    ) {
        let (width, mut chosen) = (self.product.d.shape.n, Vec::new());
        for (m, row) in a.chunks_exact(self.depths[0]).enumerate() {
            for (n, column) in
                b.chunks_exact(self.depths[1]).skip(self.first_column(m)).take(width).enumerate()
            {
                if self.metadata.is_empty() {
                    visit(m * width + n, row, column);
                } else {
                    chosen.clear();
                    chosen.extend((0..row.len()).map(|k| column[self.partner(sources, m, k)]));
                    visit(m * width + n, row, &chosen);
                }
            }
        }
    }

    /// An `f32` as an element of D.
    fn narrowed(&self, bits: u32) -> u32 {
        let format = if self.product.d.element == Element::F16 { Format::Half } else { Format::Single };
        let bits = format.encode(f32::from_bits(bits).into(), NEAREST);
        (match (format.is_nan(bits), self.product.saturates) {
            (true, true) => 0,
            (true, false) => format.nan(&[]),
            (false, true) if format.magnitude(bits) == format.infinity() => bits - 1,
            _ => bits,
        }) as u32
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn on_tensor_cores(
    this: &Multiplication,
    arithmetic: &Arithmetic,
    offsets: &Offsets,
    sources: &Sources,
    results: &mut Results,
) {
    let (Product { a, b, c, d, saturates, .. }, [a_depth, b_depth]) = (&this.product, this.depths);
    let (across, group) = (d.shape.n / 8, arithmetic.group.min(a_depth));
    const BYTES: usize = MOST_SOURCES * WARP_SIZE * 4;
    // A spare word lets the last element be read as a whole one.
    let mut bytes = [0; BYTES + 4];
    for (row, source) in bytes.chunks_exact_mut(4 * WARP_SIZE).zip(&sources[..offsets.rows]) {
        row.copy_from_slice(bytemuck::bytes_of(*source));
    }
    let read = |offset: u16| bytemuck::pod_read_unaligned::<u32>(&bytes[usize::from(offset) % BYTES..][..4]);
    let mut terms = Vec::with_capacity(offsets.a.len() + offsets.b.len());
    for (input, columns) in [(Input::of(a.element), &offsets.a), (Input::of(b.element), &offsets.b)] {
        for column in columns {
            terms.push(input.decode(each(|m| read(column[m]))));
        }
    }
    let (left, right) = terms.split_at(offsets.a.len());
    for (block, (c_offsets, d_offsets)) in offsets.c.iter().zip(&offsets.d).enumerate() {
        let (top, column, mut sums) = (block / across * 8, block % across, Block::default());
        for (sum, &offset) in sums.as_flattened_mut().iter_mut().zip(c_offsets) {
            *sum = read(offset);
        }
        if c.element == Element::F16 {
            for sum in sums.as_flattened_mut() {
                *sum = (Format::Half.decode((*sum).into()) as f32).to_bits();
            }
        }
        let right = &right[(this.first_column(top) / 8 + column) * b_depth..][..b_depth];
        for first in (0..a_depth).step_by(group) {
            let left = &left[top / 8 * a_depth + first..][..group];
            if this.metadata.is_empty() {
                arithmetic.accumulate(&mut sums, left, move |_, k| right[first + k..].iter());
            } else {
                arithmetic.accumulate(&mut sums, left, move |m, k| {
                    (first + k..).map(move |k| &right[this.partner(sources, top + m, k)])
                });
            }
        }
        if d.element == Element::F16 || *saturates {
            for sum in sums.as_flattened_mut() {
                *sum = this.narrowed(*sum);
            }
        }
        for (&sum, &offset) in sums.as_flattened().iter().zip(d_offsets) {
            results.as_flattened_mut()[usize::from(offset) / 4] |= sum << (offset % 4 * 8);
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn on_integers(this: &Multiplication, sources: &Sources, results: &mut Results) {
    let Product { a, b, saturates, is_exclusive, .. } = this.product;
    let values = |places: &[Place], element: Element| -> Vec<i32> {
        let (unused, is_signed) = (
            if element == Element::B1 { 0 } else { 32 - element.bits() },
            matches!(element, Element::S8 | Element::S4),
        );
        let extend = |bits: u32| {
            if is_signed { (bits << unused) as i32 >> unused } else { (bits << unused >> unused) as i32 }
        };
        places.iter().map(|place| extend(place.read(sources))).collect()
    };
    this.for_each_element(
        sources,
        &values(&this.a, a.element),
        &values(&this.b, b.element),
        #[inline(always)]
        |index, row, column| {
            let pairs = row.iter().zip(column);
            let sum: i32 = match (a.element, is_exclusive) {
                (Element::B1, true) => pairs.map(|(a, b)| (a ^ b).count_ones() as i32).sum(),
                (Element::B1, false) => pairs.map(|(a, b)| (a & b).count_ones() as i32).sum(),
                _ => pairs.map(|(a, b)| a * b).sum(),
            };
            let c = this.c[index].read(sources) as i32;
            this.d[index]
                .add(results, (if saturates { c.saturating_add(sum) } else { c.wrapping_add(sum) }) as u32);
        },
    );
}
