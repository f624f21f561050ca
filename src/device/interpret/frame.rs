//! The registers of one call. Most hold the same value in every lane, and are then kept only once.
//! The others are in typed rows, which generated code reads and writes in place.

use crate::ir::{Body, Home, Reg, RowKind};
use crate::lanes::{Element, Lanes, Mask, NarrowLanes, Shape, agreed, first, members, select};
use crate::limits::WARP_SIZE;

#[derive(Default)]
pub struct Frame {
    pub function: usize,
    /// The caller's frame and its call instruction. A kernel has none.
    pub caller: Option<(usize, usize)>,
    pub depth: usize,
    /// The lanes that have made this call and not yet returned.
    pub lanes: Mask,
    /// The value of each register whose row is not in use.
    scalars: Vec<u64>,
    homes: Vec<Home>,
    /// Grown to `row_words` when a register first differs between lanes.
    rows: Vec<u64>,
    row_words: usize,
    has_varied: bool,
}

impl Frame {
    #[inline]
    pub fn reset(&mut self, body: &Body) {
        self.scalars.clone_from(&body.initial_values);
        self.homes.clone_from(&body.rows.homes);
        (self.row_words, self.has_varied) = (body.rows.words, false);
    }

    pub fn register_count(&self) -> usize {
        self.scalars.len()
    }

    #[inline]
    fn make_room(&mut self) {
        if self.rows.len() < self.row_words.div_ceil(2) {
            // Every row that is in use had room already. The system zeroes a large block lazily.
            self.rows = vec![0; self.row_words.div_ceil(2)];
        }
    }

    #[inline(always)]
    fn row<T: Element>(&self, home: Home) -> &[T; WARP_SIZE] {
        let elements: &[T] = bytemuck::cast_slice(&self.rows);
        bytemuck::from_bytes(bytemuck::cast_slice(&elements[home.word() * 4 / size_of::<T>()..][..WARP_SIZE]))
    }

    #[inline(always)]
    fn row_mut<T: Element>(&mut self, home: Home) -> &mut [T; WARP_SIZE] {
        let elements: &mut [T] = bytemuck::cast_slice_mut(&mut self.rows);
        let start = home.word() * 4 / size_of::<T>();
        bytemuck::from_bytes_mut(bytemuck::cast_slice_mut(&mut elements[start..][..WARP_SIZE]))
    }

    #[inline(always)]
    fn mask(&self, home: Home) -> Mask {
        bytemuck::cast_slice(&self.rows)[home.word()]
    }

    #[inline(always)]
    fn mask_mut(&mut self, home: Home) -> &mut Mask {
        &mut bytemuck::cast_slice_mut(&mut self.rows)[home.word()]
    }

    /// The value, if it is known to be the same in all lanes.
    #[inline]
    pub fn uniform(&self, register: Reg) -> Option<u64> {
        (!self.homes[register as usize].is_in_use()).then(|| self.scalars[register as usize])
    }

    /// The value, if it is the same in some lanes.
    #[inline]
    pub fn common(&self, register: Reg, lanes: Mask) -> Option<u64> {
        self.uniform(register).or_else(|| self.agreed(self.homes[register as usize], lanes))
    }

    fn agreed(&self, home: Home, lanes: Mask) -> Option<u64> {
        match home.kind() {
            RowKind::Wide => agreed::<u64>(self.row(home), lanes),
            RowKind::Narrow => agreed::<u32>(self.row(home), lanes),
            RowKind::Mask => {
                [0, lanes].iter().position(|&all| all == self.mask(home) & lanes).map(|bit| bit as u64)
            }
        }
    }

    #[inline]
    pub fn get(&self, register: Reg, lane: usize) -> u64 {
        let (home, lane) = (self.homes[register as usize], lane % WARP_SIZE);
        self.uniform(register).unwrap_or_else(|| match home.kind() {
            RowKind::Wide => self.row::<u64>(home)[lane],
            RowKind::Narrow => self.row::<u32>(home)[lane].into(),
            RowKind::Mask => (self.mask(home) >> lane & 1).into(),
        })
    }

    /// All lanes of a register, cut or widened to the row's type. `spare` is used if they are not kept so.
    #[inline(always)]
    pub fn lanes_of<'r, T: Element>(
        &'r self,
        register: Reg,
        spare: &'r mut [T; WARP_SIZE],
    ) -> &'r [T; WARP_SIZE] {
        let home = self.homes[register as usize];
        match (self.uniform(register), home.kind(), size_of::<T>()) {
            (Some(value), ..) => *spare = [T::truncated(value); WARP_SIZE],
            (_, RowKind::Wide, 8) | (_, RowKind::Narrow, 4) => return self.row(home),
            (_, RowKind::Wide, _) => convert(self.row::<u64>(home), spare),
            (_, RowKind::Narrow, _) => convert(self.row::<u32>(home), spare),
            (_, RowKind::Mask, _) => {
                let mask = self.mask(home);
                (0..WARP_SIZE).for_each(|lane| spare[lane] = T::truncated((mask >> lane & 1).into()));
            }
        }
        spare
    }

    /// Those of `lanes` in which a predicate is true.
    #[inline]
    pub fn truth(&self, predicate: Reg, lanes: Mask) -> Mask {
        let home = self.homes[predicate as usize];
        match (self.uniform(predicate), home.kind()) {
            (Some(value), _) => lanes * (value as Mask & 1),
            (_, RowKind::Mask) => lanes & self.mask(home),
            _ => select(lanes, |lane| self.get(predicate, lane) & 1 != 0),
        }
    }

    #[inline]
    pub fn set_uniform(&mut self, register: Reg, lanes: Mask, value: u64) {
        if lanes == self.lanes {
            self.scalars[register as usize] = value;
            self.homes[register as usize].set_in_use(false);
        } else if self.uniform(register) != Some(value) {
            self.set_some(register, lanes, value);
        }
    }

    fn set_some(&mut self, register: Reg, lanes: Mask, value: u64) {
        self.vary(register);
        let home = self.homes[register as usize];
        match home.kind() {
            RowKind::Wide => members(lanes).for_each(|lane| self.row_mut::<u64>(home)[lane] = value),
            RowKind::Narrow => members(lanes).for_each(|lane| self.row_mut::<u32>(home)[lane] = value as u32),
            RowKind::Mask => *self.mask_mut(home) = self.mask(home) & !lanes | (lanes * (value as Mask & 1)),
        }
    }

    /// Returns whether the values differ.
    #[inline(always)]
    pub fn set_row<T: Element>(&mut self, register: Reg, lanes: Mask, values: &[T; WARP_SIZE]) -> bool {
        if let Some(value) = agreed(values, lanes) {
            self.set_uniform(register, lanes, value);
            return false;
        }
        let (home, is_all) = (self.homes[register as usize], lanes == self.lanes);
        if is_all {
            self.claim_row(register)
        } else {
            self.vary(register)
        }
        match home.kind() {
            RowKind::Wide if is_all => convert(values, self.row_mut::<u64>(home)),
            RowKind::Narrow if is_all => convert(values, self.row_mut::<u32>(home)),
            RowKind::Wide => blend(values, lanes, self.row_mut::<u64>(home)),
            RowKind::Narrow => blend(values, lanes, self.row_mut::<u32>(home)),
            RowKind::Mask => {
                let truth =
                    (0..WARP_SIZE).fold(0, |mask, lane| mask | (values[lane].into() as Mask & 1) << lane);
                *self.mask_mut(home) = self.mask(home) & !lanes | truth & lanes;
            }
        }
        true
    }

    pub fn set_vector(&mut self, register: Reg, lanes: Mask, values: &Lanes) {
        self.set_row(register, lanes, values);
    }

    pub fn set_narrow(&mut self, register: Reg, lanes: Mask, values: &NarrowLanes) {
        self.set_row(register, lanes, values);
    }

    /// Writes 1 in the lanes of `truth`, and 0 in the others of `lanes`.
    pub fn set_truth(&mut self, register: Reg, lanes: Mask, truth: Mask) {
        if truth & lanes == 0 || truth & lanes == lanes {
            self.set_uniform(register, lanes, (truth & lanes != 0).into());
        } else {
            self.set_some(register, lanes & truth, 1);
            self.set_some(register, lanes & !truth, 0);
        }
    }

    /// Puts a register in its row, so that its lanes can be written one by one.
    #[inline]
    pub fn vary(&mut self, register: Reg) {
        let Some(value) = self.uniform(register) else { return };
        self.claim_row(register);
        let home = self.homes[register as usize];
        match home.kind() {
            RowKind::Wide => *self.row_mut(home) = [value; WARP_SIZE],
            RowKind::Narrow => *self.row_mut(home) = [value as u32; WARP_SIZE],
            RowKind::Mask => *self.mask_mut(home) = (value as Mask & 1).wrapping_neg(),
        }
    }

    /// From now on, a register is whatever its row holds.
    #[inline]
    pub fn claim_row(&mut self, register: Reg) {
        let home = &mut self.homes[register as usize];
        home.set_in_use(true);
        self.has_varied |= home.kind() != RowKind::Mask;
        self.make_room();
    }

    /// Takes a register's row from others that are laid out as this frame's.
    pub fn copy_row(&mut self, register: Reg, rows: &[u64]) {
        self.make_room();
        let home = self.homes[register as usize];
        let words = home.word()..home.word() + home.kind().words() as usize;
        let (from, to): (&[u32], &mut [u32]) =
            (bytemuck::cast_slice(rows), bytemuck::cast_slice_mut(&mut self.rows));
        to[words.clone()].copy_from_slice(&from[words]);
    }

    /// Whether any register but a predicate has differed between lanes.
    pub fn has_varied(&self) -> bool {
        self.has_varied
    }

    /// What a register's row holds, whether or not it is in use.
    pub fn own_row<T: Element>(&self, register: Reg) -> &[T; WARP_SIZE] {
        self.row(self.homes[register as usize])
    }

    /// Those of `lanes` in which a register has the value that it has in the first.
    pub fn alike(&self, register: Reg, lanes: Mask) -> Mask {
        match self.uniform(register) {
            Some(_) => lanes,
            None => select(lanes, |lane| self.get(register, lane) == self.get(register, first(lanes))),
        }
    }

    /// The shape of a register in some lanes. Unless it varies, its scalar has their base afterwards.
    #[inline]
    pub fn shape(&mut self, register: Reg, lanes: Mask) -> Shape {
        if self.uniform(register).is_some() { Shape::Uniform } else { self.shape_of_row(register, lanes) }
    }

    fn shape_of_row(&mut self, register: Reg, lanes: Mask) -> Shape {
        let home = self.homes[register as usize];
        let (shape, base) = match home.kind() {
            RowKind::Wide => Shape::of::<u64>(self.row(home), lanes),
            RowKind::Narrow => Shape::of::<u32>(self.row(home), lanes),
            RowKind::Mask => {
                self.agreed(home, lanes).map_or((Shape::Varying, 0), |bit| (Shape::Uniform, bit))
            }
        };
        self.scalars[register as usize] = base;
        if shape == Shape::Uniform && lanes == self.lanes {
            self.homes[register as usize].set_in_use(false);
        }
        shape
    }

    /// For generated code: the scalars of all registers and, if it `needs_rows`, their rows.
    #[inline]
    pub fn raw_parts(&mut self, needs_rows: bool) -> (*const u64, *mut u64) {
        if needs_rows {
            self.make_room();
        }
        (self.scalars.as_ptr(), self.rows.as_mut_ptr())
    }
}

#[inline(always)]
fn convert<From: Element, To: Element>(from: &[From; WARP_SIZE], to: &mut [To; WARP_SIZE]) {
    (0..WARP_SIZE).for_each(|lane| to[lane] = To::truncated(from[lane].into()));
}

#[inline(always)]
fn blend<From: Element, To: Element>(from: &[From; WARP_SIZE], lanes: Mask, to: &mut [To; WARP_SIZE]) {
    for lane in 0..WARP_SIZE {
        to[lane] = if lanes & 1 << lane != 0 { To::truncated(from[lane].into()) } else { to[lane] };
    }
}
