//! Loads, stores and atomic operations.

use std::sync::atomic::{Ordering, fence};

use super::frame::Frame;
use super::machine::Machine;
use super::warp::Group;
use crate::ir::{Access, Atomic, Body, DISCARD, History, Reg, Sign};
use crate::lanes::{Lanes, Mask, first, members};
use crate::limits::WARP_SIZE;
use crate::memory::layout::space_of;
use crate::memory::{AccessKind, Cell, Packed};
use crate::ptx::types::Space;
use crate::runtime::Cause;

impl<'m> Machine<'m, '_> {
    /// The bytes that some lanes access together. `None` if they were refused, but a check has
    /// reported that and lets the run go on.
    #[inline]
    fn cell(&mut self, access: &Access, kind: AccessKind, lanes: Mask) -> Result<Option<Cell<'m>>, Cause> {
        let (lane, memory) = (first(lanes), &self.surroundings.memory);
        let address = access.address(self.warp.frames[self.warp.current.frame].get(access.base, lane));
        access.note_address(address);
        let cell = memory.cell(lane, access.space, address, access.size, kind);
        if cell.is_none() && !self.is_forgiven(lanes)? {
            self.culprit = Some(lane);
            return Err(memory.refusal(access.space, address, access.size, kind).into());
        }
        Ok(cell)
    }

    #[cold]
    fn is_forgiven(&mut self, lanes: Mask) -> Result<bool, Cause> {
        let mut is_forgiven = false;
        self.tell(Group { lanes, ..self.warp.current }, |observer, at| {
            is_forgiven |= observer.forgives(at);
            Ok(())
        })?;
        Ok(is_forgiven)
    }

    /// Whether one access serves all these lanes. The same local address is another place in each.
    #[inline]
    fn is_one_place(&mut self, access: &Access, lanes: Mask) -> bool {
        let is_shared_by_lanes = |base| space_of(access.address(base)) != Space::Local;
        lanes.is_power_of_two() || self.frame().common(access.base, lanes).is_some_and(is_shared_by_lanes)
    }

    /// Like `cell`, for each lane in turn. Most warps keep to one window, which is then found only once.
    #[inline(always)]
    fn for_each_cell(
        &mut self,
        access: &Access,
        kind: AccessKind,
        lanes: Mask,
        mut visit: impl FnMut(&Frame, usize, Cell<'m>),
    ) -> Result<(), Cause> {
        let bases: Lanes = *self.frame().lanes_of(access.base, &mut [0; WARP_SIZE]);
        let lowest = access.address(bases[first(lanes)]);
        access.note_address(lowest);
        let window = self.surroundings.memory.window(access.space, lowest, access.size, kind);
        for lane in members(lanes) {
            let cell = match window.cell(lane, access.address(bases[lane]), access.size) {
                None => self.cell(access, kind, 1 << lane)?,
                cell => cell,
            };
            cell.into_iter().for_each(|cell| visit(self.frame(), lane, cell));
        }
        Ok(())
    }

    /// Rows of a tile and of a block are mostly multiples of four, and generated code then loads four lanes at once.
    fn note_quads(&mut self, access: &Access, history: &History) {
        let spare = &mut [0; WARP_SIZE];
        let bases: &Lanes = self.frame().lanes_of(access.base, spare);
        for (sign, step) in [(Sign::QuadApart, access.size), (Sign::QuadVaried, 0)] {
            let follows = |lane: usize| bases[lane] == bases[lane - 1].wrapping_add(step);
            if !history.has(sign) && !(1..WARP_SIZE).filter(|lane| lane % 4 != 0).all(follows) {
                history.note(sign);
            }
        }
    }

    pub(super) fn load(
        &mut self,
        body: &Body,
        (access, history): (&Access, &History),
        d: &[Reg],
        lanes: Mask,
    ) -> Result<(), Cause> {
        let ty = access.ty;
        let element = |bytes: Packed, index, d| ty.extend(bytes.element(index, ty.bytes())) & body.mask(d);
        if self.is_one_place(access, lanes) {
            let cell = self.cell(access, AccessKind::Load, lanes)?.map(Cell::load_whole).unwrap_or_default();
            d.iter()
                .enumerate()
                .for_each(|(index, &d)| self.frame().set_uniform(d, lanes, element(cell, index, d)));
        } else if let [d] = *d {
            let mut values = [0; WARP_SIZE];
            if lanes == Mask::MAX {
                self.note_quads(access, history);
            }
            let kept = body.mask(d);
            self.for_each_cell(access, AccessKind::Load, lanes, |_, lane, cell| {
                values[lane] = ty.extend(cell.load(0, ty.bytes())) & kept;
            })?;
            self.frame().set_vector(d, lanes, &values);
        } else {
            let mut cells = [Packed::default(); WARP_SIZE];
            self.for_each_cell(access, AccessKind::Load, lanes, |_, lane, cell| {
                cells[lane] = cell.load_whole()
            })?;
            for (index, &d) in d.iter().enumerate() {
                self.frame().set_vector(d, lanes, &cells.map(|cell| element(cell, index, d)));
            }
        }
        if access.order.acquires() {
            fence(Ordering::Acquire);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, access: &Access, values: &[Reg], lanes: Mask) -> Result<(), Cause> {
        if access.order.releases() {
            fence(Ordering::Release);
        }
        let is_one_store = self.is_one_place(access, lanes)
            && values.iter().all(|&value| self.frame().common(value, lanes).is_some());
        let put = |frame: &Frame, lane, cell: Cell| {
            cell.store_whole(Packed::of(
                values.iter().map(|&value| frame.get(value, lane)),
                access.ty.bytes(),
            ));
        };
        if !is_one_store {
            self.for_each_cell(access, AccessKind::Store, lanes, put)?;
        } else if let Some(cell) = self.cell(access, AccessKind::Store, lanes)? {
            put(self.frame(), first(lanes), cell);
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, body: &Body, atomic: &Atomic, lanes: Mask) -> Result<(), Cause> {
        let Atomic { access, d, sources, .. } = atomic;
        let mut results: Lanes = [0; WARP_SIZE];
        for lane in members(lanes) {
            let Some(cell) = self.cell(access, AccessKind::Atomic, 1 << lane)? else { continue };
            let frame = self.frame();
            let [b, c] = sources.map(|source| frame.get(source, lane));
            let is_shared = space_of(access.address(frame.get(access.base, lane))) == Space::Shared;
            let rule = if is_shared { &atomic.in_shared } else { &atomic.in_global };
            results[lane] = cell.update(access.ty.bytes(), |old| rule.apply([old, b, c, 0])) & body.mask(*d);
        }
        if *d != DISCARD {
            self.frame().set_vector(*d, lanes, &results);
        }
        Ok(())
    }
}
