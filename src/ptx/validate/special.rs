//! The special registers.

use super::gate::Gate;
use super::value::{Class, Type};

pub struct Special {
    pub ty: Type,
    /// It has the elements `.x` to `.w`.
    pub is_vector: bool,
    /// It once had fewer bits, and may still be read so.
    pub was_narrower: bool,
    pub gate: Gate,
}

pub fn special(name: &[u8]) -> Option<Special> {
    const CLUSTERS: Gate = Gate::new(90, 7, 8);
    let name = str::from_utf8(name.strip_prefix(b"%")?).ok()?;
    let numbered = |prefix, suffix, count: u32| {
        let digits = name.strip_prefix(prefix).and_then(|rest: &str| rest.strip_suffix(suffix));
        digits.and_then(|digits| digits.parse::<u32>().ok()).is_some_and(|number| number < count)
    };
    let (bits, is_vector, gate) = match name {
        "tid" | "ntid" | "ctaid" | "nctaid" => (32, true, Gate::OPEN),
        "clusterid" | "nclusterid" | "cluster_ctaid" | "cluster_nctaid" => (32, true, CLUSTERS),
        "laneid" | "warpid" | "nwarpid" | "smid" | "nsmid" | "clock" => (32, false, Gate::OPEN),
        "lanemask_eq" | "lanemask_le" | "lanemask_lt" | "lanemask_ge" | "lanemask_gt" => {
            (32, false, Gate::OPEN)
        }
        "gridid" | "clock64" | "globaltimer" => (64, false, Gate::OPEN),
        "globaltimer_lo" | "globaltimer_hi" => (32, false, Gate::OPEN),
        "clock_hi" => (32, false, Gate::new(0, 5, 0)),
        "total_smem_size" | "dynamic_smem_size" => (32, false, Gate::new(0, 4, 1)),
        "aggr_smem_size" => (32, false, Gate::new(90, 8, 1)),
        "cluster_ctarank" | "cluster_nctarank" => (32, false, CLUSTERS),
        "is_explicit_cluster" => {
            return Some(Special {
                ty: Type::PREDICATE,
                is_vector: false,
                was_narrower: false,
                gate: CLUSTERS,
            });
        }
        "current_graph_exec" => (64, false, Gate::new(50, 8, 0)),
        _ if name.starts_with("reserved_smem_offset_") => (32, false, Gate::new(80, 7, 6)),
        _ if numbered("envreg", "", 32) || numbered("pm", "", 8) => (32, false, Gate::OPEN),
        _ if numbered("pm", "_64", 8) => (64, false, Gate::new(50, 4, 0)),
        _ => return None,
    };
    Some(Special {
        ty: Type { class: Class::Bits, bits },
        is_vector,
        was_narrower: is_vector || name == "gridid",
        gate,
    })
}
