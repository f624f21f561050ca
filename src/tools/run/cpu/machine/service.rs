//! What one lane asks of the machine: atomics, the stack, special registers and the driver.

use super::super::code::{Builtin, FIRST_PARAMETER, FRAME, Service, Special};
use super::super::isa::float_outcome;
use super::super::memory::{Access, BLOCK, BadAccess, Region};
use super::fault::Fault;
use super::heap::BadFree;
use super::warp::select;
use super::{Machine, collective, printf};
use crate::error::{Error, printable};

impl Machine<'_> {
    /// Executes the service that the current lane is at.
    pub(super) fn serve(&mut self) -> Result<(), Fault> {
        let lane = &mut self.warp.lanes[self.current];
        let op = lane.op();
        let (a, b, c) = (lane.get(op.a), lane.get(op.b).wrapping_add(op.immediate), lane.get(op.c));
        let result = match &lane.frame.routine.tables().services[op.target as usize] {
            Service::Collective(request) => return self.gather(1 << self.current, request),
            Service::Exit => return self.exit(),
            Service::Trap(cause) => return Err(Fault::Other(cause.to_string())),
            Service::Builtin(builtin) => self.call_driver(*builtin)?,
            Service::Read(special) => self.read(*special),
            Service::Atomic { size, reach, rule } => {
                let values = self.memory.update(b, *size, *reach, |old| rule([old, a, c, 0]));
                let (old, new) =
                    values.ok_or(BadAccess { access: Access::Atomic, address: b, size: *size })?;
                if old == new {
                    self.warp.count_poll();
                }
                old
            }
            Service::Sleep => {
                self.warp.count_poll();
                self.clock = self.clock.wrapping_add(b & u64::from(u32::MAX));
                0
            }
            Service::Alloca { alignment } => lane.push(b, *alignment)?,
            Service::StackSave => lane.stack_pointer,
            Service::StackRestore if b > lane.get(FRAME).min(self.settings.stack_size) => {
                return Err(Fault::Other(format!(
                    "'stackrestore' to address {b:#x}, which this call did not save"
                )));
            }
            Service::StackRestore => {
                lane.stack_pointer = b;
                0
            }
        };
        let lane = &mut self.warp.lanes[self.current];
        lane.set(op.d, result);
        lane.frame.pc += 1;
        Ok(())
    }

    /// Ends the current lane, which others may have been waiting for.
    pub(super) fn exit(&mut self) -> Result<(), Fault> {
        self.warp.exit(self.current);
        collective::release(&mut self.warp, &mut self.barriers).map_err(|fault| self.blame(fault))
    }

    fn read(&mut self, special: Special) -> u64 {
        match special {
            Special::Constant(value) => value,
            Special::Lane => self.current as u64,
            Special::LaneCount => self.warp.lanes.len() as u64,
            Special::LaneMask(relation) => {
                select(u32::MAX, |other| relation.0 & float_outcome(other as f64, self.current as f64) != 0)
                    .into()
            }
            Special::Clock(shift) => self.clock >> shift,
            Special::SharedSize => self.memory.size(Region::Shared),
        }
    }

    fn call_driver(&mut self, builtin: Builtin) -> Result<u64, Fault> {
        let lane = &self.warp.lanes[self.current];
        let argument = |index| lane.get(FIRST_PARAMETER + index);
        let heap_base = Region::Heap.base();
        match builtin {
            Builtin::Vprintf => {
                let count = printf::vprintf(self.memory, argument(0), argument(1), &mut self.output.pending)?;
                self.keep_time()?;
                Ok(count as u64)
            }
            Builtin::Malloc => {
                let Some(offset) = self.heap.allocate(argument(0)) else { return Ok(0) };
                let size = self.settings.heap_size;
                let used = self.heap.high_water.next_multiple_of(BLOCK).min(size);
                let mapped = self
                    .memory
                    .reserve(Region::Heap, size)
                    .and_then(|()| self.memory.extend(Region::Heap, used));
                mapped.map_err(|error| {
                    let what = format!("could not allocate a heap of {size} bytes (see --heap-size)");
                    Fault::Host(Error::io(what, &error))
                })?;
                Ok(heap_base + offset)
            }
            Builtin::Free => match argument(0) {
                0 => Ok(0),
                address => self.heap.free(address.wrapping_sub(heap_base)).map(|()| 0).map_err(|why| {
                    Fault::Other(match why {
                        BadFree::AlreadyFree => format!("double free of address {address:#x}"),
                        BadFree::NeverAllocated => {
                            format!("invalid free of address {address:#x}, which malloc did not return")
                        }
                    })
                }),
            },
            Builtin::AssertFail => {
                let mut text = |index| match argument(index) {
                    0 => Ok(String::new()),
                    address => self.memory.string(address, 4096).map(|bytes| printable(bytes).into_owned()),
                };
                let (claim, file, function, line) = (text(0)?, text(1)?, text(3)?, argument(2) as u32);
                Err(Fault::Other(format!("{file}:{line}: {function}: Assertion `{claim}` failed.")))
            }
        }
    }
}
