//! Accesses whose lanes have addresses of their own. Each returns 0 if the device refuses some lane,
//! and the interpreter then repeats the instruction to say why.

use crate::ir::{Access, Atomic, AtomicOperation};
use crate::lanes::{Element, Lanes, Mask, NarrowLanes, first, last, members};
use crate::limits::WARP_SIZE;
use crate::memory::layout::space_of;
use crate::memory::{AccessKind, Cell, Packed, View, Window};
use crate::ptx::types::Space;

/// What the base register's scale is multiplied by.
#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum Indexing {
    Lane,
    Unsigned,
    Signed,
    Wide,
}

/// One instruction's operands, which generated code writes on its own stack.
#[repr(C)]
pub struct Operands<'a> {
    pub indexing: Indexing,
    /// The base register holds `base + index * scale`.
    pub base: u64,
    pub scale: u64,
    /// A row of the kind that `indexing` names.
    pub index: *const u8,
    /// The rows of the values to store, or of an atomic's operands. Each is as wide as an element needs.
    pub values: [*const u8; 8],
    pub view: &'a View<'a>,
}

/// Evaluates `$body` with `$base` as the function from a lane to its base register.
macro_rules! with_bases {
    ($operands:expr, $base:ident => $body:expr) => {{
        let &Operands { base, scale, .. } = $operands;
        let scaled = move |index: u64| base.wrapping_add(index.wrapping_mul(scale));
        match $operands.indexing {
            Indexing::Lane => {
                let $base = |lane: usize| scaled(lane as u64);
                $body
            }
            Indexing::Unsigned => {
                let row = $operands.index::<u32>();
                let $base = |lane: usize| scaled(row[lane].into());
                $body
            }
            Indexing::Signed => {
                let row = $operands.index::<u32>();
                let $base = |lane: usize| scaled(row[lane] as i32 as u64);
                $body
            }
            Indexing::Wide => {
                let row = $operands.index::<u64>();
                let $base = |lane: usize| scaled(row[lane]);
                $body
            }
        }
    }};
}

/// Whether each lane of a row is `step` more than the one before.
#[inline(always)]
fn has_step<T: Element>(row: &[T; WARP_SIZE], lanes: Mask, step: u64) -> bool {
    let start = row[first(lanes)].into().wrapping_sub(step.wrapping_mul(first(lanes) as u64));
    let difference =
        |lane: usize| row[lane] ^ T::truncated(start.wrapping_add(step.wrapping_mul(lane as u64)));
    match lanes {
        Mask::MAX => (0..WARP_SIZE).fold(T::zeroed(), |all, lane| all | difference(lane)) == T::zeroed(),
        _ => members(lanes).all(|lane| difference(lane) == T::zeroed()),
    }
}

impl<'a> Operands<'a> {
    #[inline(always)]
    fn index<T: Element>(&self) -> &'a [T; WARP_SIZE] {
        // SAFETY: generated code points to a row of the type that `indexing` names, and only that is asked for.
        unsafe { &*self.index.cast() }
    }

    #[inline(always)]
    fn value<T: Element>(&self, element: usize) -> &'a [T; WARP_SIZE] {
        // SAFETY: generated code points to a row for each element or operand, of the type that `T` follows from.
        unsafe { &*self.values[element].cast() }
    }

    #[inline(always)]
    fn address(&self, access: &Access, lane: usize) -> u64 {
        access.address(with_bases!(self, base => base(lane)))
    }

    /// The host's address of the first lane's bytes, if each lane's follow those of the one before, and
    /// all 32 could be accessed.
    #[inline(always)]
    fn stretch(
        &self,
        access: &Access,
        size: u64,
        lanes: Mask,
        window: &Window,
        lowest: u64,
    ) -> Option<usize> {
        let (low, high) = (first(lanes) as u64, last(lanes) as u64);
        let step = if self.scale == size { 1 } else { size };
        // The ends are compared as addresses, so an index that wraps around between them fails.
        let is_contiguous = (self.scale == size || self.scale == 1)
            && self.address(access, high as usize) == lowest.wrapping_add((high - low) * size)
            && match self.indexing {
                Indexing::Lane => true,
                Indexing::Unsigned | Indexing::Signed => has_step(self.index::<u32>(), lanes, step),
                Indexing::Wide => has_step(self.index::<u64>(), lanes, step),
            };
        window.stretch(lowest.wrapping_sub(low * size), WARP_SIZE as u64).filter(|_| is_contiguous)
    }

    /// Gives each lane's cell to `visit`, lowest first, until one is refused.
    #[inline(always)]
    fn for_each_cell(
        &self,
        access: &Access,
        (size, kind): (u64, AccessKind),
        lanes: Mask,
        window: Window<'a>,
        mut visit: impl FnMut(usize, Cell<'a>),
    ) -> bool {
        // Most warps keep to one window. A narrow address that needs its wrapping to get there takes the long way.
        let mut rest = lanes;
        if window.is_common() && (!access.is_narrow || access.space == Some(Space::Shared)) {
            let shift = access.unwrapped_address(0);
            with_bases!(self, base => {
                let mut lane = 0;
                while lane < WARP_SIZE && lanes == Mask::MAX {
                    let Some(cell) = window.cell(0, base(lane).wrapping_add(shift), size) else { break };
                    visit(lane, cell);
                    lane += 1;
                }
                rest = lanes & Mask::MAX.unbounded_shl(lane as u32);
                while rest != 0 && let Some(cell) = window.cell(0, base(first(rest)).wrapping_add(shift), size) {
                    visit(first(rest), cell);
                    rest &= rest - 1;
                }
            });
        }
        members(rest).all(|lane| {
            let address = self.address(access, lane);
            let elsewhere = || self.elsewhere(access, kind, lane, address);
            window.cell(lane, address, size).or_else(elsewhere).map(|cell| visit(lane, cell)).is_some()
        })
    }

    #[cold]
    #[inline(never)]
    fn elsewhere(&self, access: &Access, kind: AccessKind, lane: usize, address: u64) -> Option<Cell<'a>> {
        self.view.cell(lane, access.space, address, access.size, kind)
    }
}

/// The bytes of an element and their number. A `COUNT` of 0 leaves both to the access.
#[inline(always)]
fn layout<const BYTES: u64, const COUNT: usize>(access: &Access) -> (u64, usize) {
    if COUNT == 0 { (access.ty.bytes(), (access.size / access.ty.bytes()) as usize) } else { (BYTES, COUNT) }
}

/// Loads each element into a row of its own, from `rows` on. Returns where the first row is, which
/// may be in the device's memory if the lanes' elements lie there side by side.
extern "C" fn gather<T: Element, const BYTES: u64, const COUNT: usize>(
    access: &Access,
    operands: &Operands,
    lanes: Mask,
    rows: *mut Lanes,
) -> usize {
    if lanes == 0 {
        rows.expose_provenance()
    } else {
        gather_some::<T, BYTES, COUNT>(access, operands, lanes, rows)
    }
}

#[inline(always)]
fn gather_some<T: Element, const BYTES: u64, const COUNT: usize>(
    access: &Access,
    operands: &Operands,
    lanes: Mask,
    rows: *mut Lanes,
) -> usize {
    let ((bytes, count), lowest) = (layout::<BYTES, COUNT>(access), operands.address(access, first(lanes)));
    let size = bytes * count as u64;
    let window = operands.view.window(access.space, lowest, size, AccessKind::Load);
    if COUNT == 1
        && BYTES == size_of::<T>() as u64
        && let Some(host) = operands.stretch(access, size, lanes, &window, lowest)
    {
        return host;
    }
    let put = |element: usize, lane: usize, value| {
        // SAFETY: generated code has set aside a scratch row for each element, which nothing else refers to.
        unsafe { rows.add(element).cast::<T>().add(lane % WARP_SIZE).write(T::truncated(value)) }
    };
    let is_done = operands.for_each_cell(
        access,
        (size, AccessKind::Load),
        lanes,
        window,
        #[inline(always)]
        |lane, cell| match count {
            1 => put(0, lane, cell.load(0, bytes)),
            _ => {
                let packed = cell.load_whole();
                (0..count).for_each(|element| put(element, lane, packed.element(element, bytes)));
            }
        },
    );
    if is_done { rows.expose_provenance() } else { 0 }
}

/// If a lane is refused, those before it have stored, and will store the same again.
extern "C" fn scatter<T: Element, const BYTES: u64, const COUNT: usize>(
    access: &Access,
    operands: &Operands,
    lanes: Mask,
) -> usize {
    (lanes == 0 || scatter_some::<T, BYTES, COUNT>(access, operands, lanes)).into()
}

#[inline(always)]
fn scatter_some<T: Element, const BYTES: u64, const COUNT: usize>(
    access: &Access,
    operands: &Operands,
    lanes: Mask,
) -> bool {
    let ((bytes, count), lowest) = (layout::<BYTES, COUNT>(access), operands.address(access, first(lanes)));
    let size = bytes * count as u64;
    let (window, only) =
        (operands.view.window(access.space, lowest, size, AccessKind::Store), operands.value::<T>(0));
    if COUNT == 1
        && BYTES == size_of::<T>() as u64
        && (lanes, access.space) == (Mask::MAX, Some(Space::Shared))
        && let Some(host) = operands.stretch(access, size, lanes, &window, lowest)
    {
        // SAFETY: the window has a whole row there. Only the block's own thread reaches shared memory.
        unsafe { std::ptr::with_exposed_provenance_mut::<[T; WARP_SIZE]>(host).write(*only) };
        return true;
    }
    operands.for_each_cell(
        access,
        (size, AccessKind::Store),
        lanes,
        window,
        #[inline(always)]
        |lane, cell| match count {
            1 => cell.store(0, bytes, only[lane].into()),
            _ => cell.store_whole(Packed::of(
                (0..count).map(|element| operands.value::<T>(element)[lane].into()),
                bytes,
            )),
        },
    )
}

/// No lane's operation happens unless all can.
extern "C" fn update<T: Element>(
    atomic: &Atomic,
    operands: &Operands,
    lanes: Mask,
    olds: &mut [T; WARP_SIZE],
) -> usize {
    let (access, bytes, mut cells) = (&atomic.access, atomic.access.ty.bytes(), [None; WARP_SIZE]);
    let lowest = operands.address(access, first(lanes));
    let window = operands.view.window(access.space, lowest, access.size, AccessKind::Atomic);
    let what = (access.size, AccessKind::Atomic);
    if !operands.for_each_cell(
        access,
        what,
        lanes,
        window,
        #[inline(always)]
        |lane, cell| cells[lane] = Some(cell),
    ) {
        return 0;
    }
    for (lane, cell) in members(lanes).filter_map(|lane| Some((lane, cells[lane]?))) {
        let [b, c] = [0, 1].map(|operand| operands.value::<T>(operand)[lane].into());
        let space = access.space.unwrap_or_else(|| space_of(operands.address(access, lane)));
        olds[lane] = T::truncated(match (space, atomic.operation) {
            // Only one thread of the host runs a block.
            (Space::Shared, operation) => {
                let old = cell.load(0, bytes);
                let is_sum = operation == AtomicOperation::Add;
                cell.store(
                    0,
                    bytes,
                    if is_sum { old.wrapping_add(b) } else { atomic.in_shared.apply([old, b, c, 0]) },
                );
                old
            }
            (_, AtomicOperation::Add) => cell.add(bytes, b),
            _ => cell.update(bytes, |old| atomic.in_global.apply([old, b, c, 0])),
        });
    }
    1
}

/// The function that loads or stores for an access, specialized for the usual sizes.
pub fn mover(access: &Access, is_load: bool) -> *const () {
    fn of<T: Element, const BYTES: u64, const COUNT: usize>(is_load: bool) -> *const () {
        if is_load { gather::<T, BYTES, COUNT> as _ } else { scatter::<T, BYTES, COUNT> as _ }
    }
    match (access.ty.bytes(), access.size / access.ty.bytes()) {
        (1, 1) => of::<u32, 1, 1>(is_load),
        (2, 1) => of::<u32, 2, 1>(is_load),
        (4, 1) => of::<u32, 4, 1>(is_load),
        (4, 2) => of::<u32, 4, 2>(is_load),
        (4, 4) => of::<u32, 4, 4>(is_load),
        (8, 1) => of::<u64, 8, 1>(is_load),
        (8, 2) => of::<u64, 8, 2>(is_load),
        (8, _) => of::<u64, 0, 0>(is_load),
        _ => of::<u32, 0, 0>(is_load),
    }
}

pub fn updater(access: &Access) -> *const () {
    let narrow: extern "C" fn(&Atomic, &Operands, Mask, &mut NarrowLanes) -> usize = update::<u32>;
    if access.ty.bits == 64 { update::<u64> as _ } else { narrow as _ }
}
