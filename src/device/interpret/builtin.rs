//! Calls of the driver's functions, which each lane makes for itself.

use super::machine::Machine;
use crate::ir::Reg;
use crate::lanes::{Mask, members};
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::ptx::builtins::Builtin;
use crate::ptx::error::printable;
use crate::ptx::types::Space;
use crate::runtime::{Cause, vprintf};

/// Of each string in the message of a failed assertion.
const LONGEST_TEXT: usize = 4096;
/// What printing costs of a warp's turn, so that a loop that prints sees its time limit soon.
const PRINT_COST: u32 = 256;

impl Machine<'_, '_> {
    pub(super) fn call_driver(
        &mut self,
        builtin: Builtin,
        d: Reg,
        parameters: &[Reg],
        lanes: Mask,
    ) -> Result<(), Cause> {
        let mut results = [0; WARP_SIZE];
        for lane in members(lanes) {
            let arguments =
                std::array::from_fn(|index| parameters.get(index).map_or(0, |&p| self.frame().get(p, lane)));
            results[lane] =
                self.serve(builtin, lane, arguments).inspect_err(|_| self.culprit = Some(lane))?;
        }
        self.frame().set_vector(d, lanes, &results);
        Ok(())
    }

    fn serve(&mut self, builtin: Builtin, lane: usize, arguments: [u64; 4]) -> Result<u64, Cause> {
        let (services, memory) = (self.surroundings.services, self.surroundings.memory);
        match (builtin, arguments) {
            (Builtin::Vprintf, [format, values, ..]) => {
                let mut text = Vec::new();
                let count = vprintf(memory, lane, format, values, &mut text)?;
                services.output.print(&text).map_err(Cause::Host)?;
                self.spend(PRINT_COST);
                Ok(u64::from(count as u32))
            }
            (Builtin::Malloc, [size, ..]) => {
                let mut served = None;
                self.tell(self.warp.current, |observer, at| {
                    observer.serves_malloc(at, lane, size).map(|address| served = served.or(address))
                })?;
                let address = served.map_or_else(|| services.malloc(size), Ok)?;
                if address != 0 {
                    self.tell(self.warp.current, |observer, at| {
                        observer.allocated(at, address, size);
                        Ok(())
                    })?;
                }
                Ok(address)
            }
            (Builtin::Free, [address, ..]) => {
                let mut is_served = false;
                self.tell(self.warp.current, |observer, at| {
                    observer.serves_free(at, lane, address).map(|served| is_served |= served)
                })?;
                if is_served { Ok(0) } else { services.free(address).map(|()| 0) }
            }
            // The driver's handle of a graph's condition is the address of its value.
            (Builtin::SetConditional, [handle, value, ..]) => {
                let (space, kind) = (Some(Space::Global), AccessKind::Store);
                let cell = memory.cell(lane, space, handle, 4, kind);
                cell.ok_or_else(|| memory.refusal(space, handle, 4, kind))?.store(0, 4, value);
                Ok(0)
            }
            (Builtin::AssertFail, [claim, file, line, function]) => {
                let text = |address| match address {
                    0 => Ok(String::new()),
                    _ => {
                        memory.string(lane, address, LONGEST_TEXT).map(|bytes| printable(&bytes).into_owned())
                    }
                };
                Err(Cause::Assertion(format!(
                    "{}:{line}: {}: Assertion `{}` failed.",
                    text(file)?,
                    text(function)?,
                    text(claim)?
                )))
            }
        }
    }
}
