//! Allocations, and what a client asks about them. Unlike the driver, the runtime takes empty ones.

use crate::driver::Word;
use crate::status::{Status, given, set};
use crate::{call, registry};

/// `cudaPitchedPtr`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Pitched {
    pub address: Word,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

/// `cudaExtent`, with the width in bytes.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

impl Extent {
    pub fn is_empty(&self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }
}

/// The start of `cudaPointerAttributes`.
#[repr(C)]
pub struct Attributes {
    kind: u32,
    device: i32,
    on_device: Word,
    on_host: Word,
}

/// An empty allocation is a null pointer, and any other is made by `make`.
pub fn allocate(out: Option<&mut Word>, size: usize, make: impl FnOnce(&mut Word) -> Status) -> Status {
    let out = given(out)?;
    *out = 0;
    if size == 0 { Ok(()) } else { make(out) }
}

pub fn unless_null(address: Word, free: impl FnOnce() -> Status) -> Status {
    if address == 0 { Ok(()) } else { free() }
}

pub fn allocate_rows(
    out: Option<&mut Word>,
    pitch: Option<&mut usize>,
    width: usize,
    height: usize,
) -> Status {
    const WIDEST_ELEMENT: u32 = 16;
    let pitch = given(pitch)?;
    *pitch = 0;
    allocate(out, width.min(height), |out| {
        call!(cuMemAllocPitch_v2(out, pitch, width, height, WIDEST_ELEMENT))
    })
}

pub fn allocate_cuboid(out: Option<&mut Pitched>, extent: Extent) -> Status {
    let out = given(out)?;
    (out.width, out.height) = (extent.width, extent.height);
    let rows = extent.height.saturating_mul(extent.depth);
    allocate_rows(Some(&mut out.address), Some(&mut out.pitch), extent.width, rows)
}

pub fn attributes(out: Option<&mut Attributes>, address: Word) -> Status {
    // `CUpointer_attribute`: MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, DEVICE_POINTER, HOST_POINTER
    const ASKED: [u32; 5] = [2, 8, 9, 3, 4];
    const UNREGISTERED: Attributes = Attributes { kind: 0, device: -2, on_device: 0, on_host: 0 };
    const MANAGED: u32 = 3;
    let (mut found, mut is_managed) = (UNREGISTERED, 0u32);
    let answers: [*mut (); 5] = [
        (&raw mut found.kind).cast(),
        (&raw mut is_managed).cast(),
        (&raw mut found.device).cast(),
        (&raw mut found.on_device).cast(),
        (&raw mut found.on_host).cast(),
    ];
    call!(cuPointerGetAttributes(ASKED.len(), &ASKED, &answers, address))?;
    match (found.kind, is_managed) {
        (0, _) => set(out, Attributes { on_host: address, ..UNREGISTERED }),
        (_, 0) => set(out, found),
        _ => set(out, Attributes { kind: MANAGED, ..found }),
    }
}

pub fn symbol_address(out: Option<&mut Word>, symbol: Word) -> Status {
    set(out, registry::variable(symbol)?.0)
}

pub fn symbol_size(out: Option<&mut usize>, symbol: Word) -> Status {
    set(out, registry::variable(symbol)?.1)
}
