//! `malloc` and `free` under checks: blocks get red zones, and are not used again at once.

use std::sync::Arc;

use super::idioms::adds_heap_header;
use super::inspector::Tally;
use super::objects::{Moment, Name, Object};
use super::report::{Kind, Report};
use super::scene::Scene;
use super::selection::Check;
use crate::interpret::Position;
use crate::runtime::Cause;
use crate::sync::lock;

/// On each side of a block.
const RED_ZONE: u64 = 32;
/// The least that a block takes of an unchecked heap.
const GRANULE: u64 = 16;
/// How many times its nominal size the heap needs: for the smallest blocks, and for the quarantine.
pub const ROOM: u64 = (GRANULE + 2 * RED_ZONE) / GRANULE + 1;
const MOST_QUARANTINED_BYTES: u64 = 8 << 20;

pub struct HeapWatch {
    scene: Arc<Scene>,
    tally: Tally,
}

fn nominal(size: u64) -> u64 {
    size.max(1).checked_next_multiple_of(GRANULE).unwrap_or(u64::MAX)
}

impl HeapWatch {
    pub fn new(scene: Arc<Scene>) -> Self {
        HeapWatch { tally: Tally::new(&scene.inspector), scene }
    }

    pub fn malloc(&mut self, at: Position, lane: usize, size: u64) -> Result<u64, Cause> {
        let (services, mut heap) = (at.surroundings.services, lock(&self.scene.ledger.heap));
        // The program runs out of heap when it would without checks.
        if heap.live_bytes.saturating_add(nominal(size)) > services.heap_size() {
            return Ok(0);
        }
        let start = services.malloc(size + 2 * RED_ZONE)?;
        if start == 0 {
            return Ok(0);
        }
        heap.live_bytes += nominal(size);
        let (address, made) = (start + RED_ZONE, Moment::on_device(&self.scene.module, at, lane));
        let mut objects = lock(&self.scene.ledger.objects);
        objects.forget(start..address + size + RED_ZONE);
        let header = self.header(at, lane, size).unwrap_or(0);
        let mut callers =
            at.warp.calls(at.frame, at.pc).skip(1).map(|(function, _)| self.scene.idioms.habits[function]);
        let is_users = !callers
            .find(|habits| !habits.is_allocator && !habits.is_copier)
            .is_some_and(|habits| habits.is_runtime);
        let (extent, name) = (address + header..address + size, Name::HeapBlock { header, is_users });
        objects.insert(Object { extent, name, made, freed: None, mirror: None });
        Ok(address)
    }

    /// The bytes that the C library has added to what its caller asked for.
    fn header(&self, at: Position, lane: usize, size: u64) -> Option<u64> {
        let (caller, code) = (&at.warp.frames[at.registers().caller?.0], at.surroundings.code);
        let is_newlibs = adds_heap_header(&code.program.functions[caller.function]);
        let parameter = code.body(caller.function).ok()?.parameters.clone().nth(1).filter(|_| is_newlibs)?;
        size.checked_sub(caller.get(parameter, lane)).filter(|&header| header <= GRANULE)
    }

    pub fn free(&mut self, at: Position, lane: usize, address: u64) -> Result<(), Cause> {
        let (services, ledger) = (at.surroundings.services, &*self.scene.ledger);
        let size =
            lock(&ledger.objects).block_at(address).filter(|block| block.freed.is_none()).map(|block| {
                block.freed = Some(Moment::on_device(&self.scene.module, at, lane));
                nominal(block.extent.end - address)
            });
        let Some(size) = size else { return self.refuse_free(at, lane, address) };
        ledger.expire_caches();
        let mut heap = lock(&ledger.heap);
        heap.live_bytes -= size;
        heap.quarantined_bytes += size + 2 * RED_ZONE;
        heap.quarantine.push_back((address - RED_ZONE, size + 2 * RED_ZONE));
        while heap.quarantined_bytes > MOST_QUARANTINED_BYTES.min(services.heap_size())
            && let Some((start, room)) = heap.quarantine.pop_front()
        {
            heap.quarantined_bytes -= room;
            services.free(start)?;
        }
        Ok(())
    }

    fn refuse_free(&mut self, at: Position, lane: usize, address: u64) -> Result<(), Cause> {
        let object = self.scene.with_nearest(address, Object::clone);
        let message = match &object {
            Some(block) if block.header().is_some_and(|header| header.start == address) => {
                format!("double free of a heap block of {} bytes", block.size())
            }
            Some(object) => {
                format!("invalid free of {}, which malloc did not return", object.locate(address))
            }
            None => format!("invalid free of address {address:#x}, which malloc did not return"),
        };
        if !self.scene.inspector.checks.has(Check::Memory) {
            return Err(Cause::BadFree(message));
        }
        self.tally.note(Kind::BadFree, at, 0, || {
            let memory = object.as_ref().map(Object::subject);
            Some(Report { memory, ..Report::new(Kind::BadFree, message, at.place(lane)) })
        });
        Ok(())
    }
}
