//! The names of special registers.

use crate::ir::instruction::{LaunchRegister, Special};
use crate::limits::RESERVED_SHARED_BYTES;
use crate::ptx::types::Type;
use crate::semantics::Relation;

/// The most warps that a multiprocessor holds.
const WARP_SLOTS: u64 = 64;

pub enum Predefined {
    Special(Special),
    Constant(u64),
}

/// `element` is 0 to 3 for the `.x` to `.w` of a vector.
pub fn predefined(name: &[u8], element: Option<usize>) -> Option<Predefined> {
    use Predefined::Constant;
    let launch = |index| Predefined::Special(Special::Launch(LaunchRegister(index)));
    let numbered = |prefix: &[u8]| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
    };
    if let Some(axis) = element {
        // A launch has no clusters, so each block is one of its own.
        let along_axis = match name {
            b"%tid" => Predefined::Special(Special::Thread(axis)),
            b"%ntid" => launch(LaunchRegister::BLOCK_SIZE + axis),
            b"%ctaid" | b"%clusterid" => launch(LaunchRegister::BLOCK + axis),
            b"%nctaid" | b"%nclusterid" => launch(LaunchRegister::GRID_SIZE + axis),
            b"%cluster_ctaid" => Constant(0),
            b"%cluster_nctaid" => Constant(1),
            _ => return None,
        };
        return Some(if axis == 3 { Constant(0) } else { along_axis });
    }
    Some(match name {
        b"%laneid" => Predefined::Special(Special::Lane),
        b"%clock" | b"%clock64" | b"%globaltimer" | b"%globaltimer_lo" => {
            Predefined::Special(Special::Clock(0))
        }
        b"%clock_hi" | b"%globaltimer_hi" => Predefined::Special(Special::Clock(32)),
        b"%warpid" => Predefined::Special(Special::Warp),
        b"%nwarpid" => Constant(WARP_SLOTS),
        b"%smid" => launch(LaunchRegister::WORKER),
        b"%nsmid" => launch(LaunchRegister::WORKERS),
        b"%gridid" => launch(LaunchRegister::GRID),
        b"%dynamic_smem_size" => launch(LaunchRegister::DYNAMIC_SHARED),
        b"%total_smem_size" | b"%aggr_smem_size" => launch(LaunchRegister::TOTAL_SHARED),
        b"%cluster_ctarank" | b"%is_explicit_cluster" | b"%current_graph_exec" => Constant(0),
        b"%cluster_nctarank" => Constant(1),
        b"%envreg0" | b"%envreg1" | b"%envreg2" => {
            launch(LaunchRegister::ENVIRONMENT + usize::from(name[7] - b'0'))
        }
        b"%reserved_smem_offset_begin" | b"%reserved_smem_offset_0" => Constant(0),
        b"%reserved_smem_offset_1" => Constant(RESERVED_SHARED_BYTES / 2),
        b"%reserved_smem_offset_end" | b"%reserved_smem_offset_cap" => Constant(RESERVED_SHARED_BYTES),
        _ if numbered(b"%envreg") || numbered(b"%pm") => Constant(0),
        _ => {
            let relation = str::from_utf8(name.strip_prefix(b"%lanemask_")?).ok()?;
            Predefined::Special(Special::LaneMask(Relation::named(relation, Type::U32)?))
        }
    })
}
