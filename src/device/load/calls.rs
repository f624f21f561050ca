//! Who calls whom, and so which functions can recurse. It rests on the validator's summaries, so no
//! function need be lowered.

use std::sync::OnceLock;

/// What one function does that bears on its callers' needs.
#[derive(Clone, Default)]
pub struct Caller {
    pub callees: Vec<usize>,
    pub calls_indirectly: bool,
    /// An indirect call may reach it.
    pub is_addressed: bool,
    pub has_alloca: bool,
    /// A loop that calls it may be waiting for another thread.
    pub is_watchful: bool,
    /// At least as many as its `.local` variables take.
    pub local_bytes: u64,
    /// A kernel's `.maxnreg`.
    pub most_registers: Option<u32>,
}

#[derive(Default)]
pub struct CallGraph {
    /// By the functions' indices.
    pub callers: Vec<Caller>,
    direct: OnceLock<Vec<Depth>>,
    whole: OnceLock<Vec<Depth>>,
}

/// How deep the calls from a function may go.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    /// It can be called again before it returns.
    pub is_recursive: bool,
    /// It leads to recursion or to `alloca`.
    pub is_unbounded: bool,
    /// It leads to a watchful function.
    pub is_watchful: bool,
    /// The most that `.local` variables take along a chain of calls that has no function twice.
    pub local_bytes: u64,
}

impl CallGraph {
    pub fn new(callers: Vec<Caller>) -> CallGraph {
        CallGraph { callers, ..CallGraph::default() }
    }

    pub fn by_direct_calls(&self, function: usize) -> Depth {
        self.direct.get_or_init(|| depths(&self.callers))[function]
    }

    /// An indirect call may reach any function whose address is taken.
    pub fn by_all_calls(&self, function: usize) -> Depth {
        let with_hub = || {
            let (mut callers, hub) = (self.callers.clone(), self.callers.len());
            callers
                .iter_mut()
                .filter(|caller| caller.calls_indirectly)
                .for_each(|caller| caller.callees.push(hub));
            let callees = (0..hub).filter(|&index| callers[index].is_addressed).collect();
            callers.push(Caller { callees, ..Caller::default() });
            depths(&callers)
        };
        self.whole.get_or_init(with_hub)[function]
    }

    /// The function, and all that its direct calls lead to.
    pub fn reached_from(&self, function: usize) -> Vec<usize> {
        let (mut is_seen, mut reached, mut next) = (vec![false; self.callers.len()], vec![function], 0);
        is_seen[function] = true;
        while let Some(&caller) = reached.get(next) {
            let callees = self.callers[caller].callees.iter();
            reached.extend(callees.filter(|&&callee| !std::mem::replace(&mut is_seen[callee], true)));
            next += 1;
        }
        reached
    }
}

/// Tarjan's algorithm, which finishes each cycle of callers after all that it calls.
fn depths(callers: &[Caller]) -> Vec<Depth> {
    const UNSEEN: usize = 0;
    const FINISHED: usize = usize::MAX;
    let mut depths = vec![Depth::default(); callers.len()];
    // For a function in `open`, the lowest place there that it leads to, counted from 1.
    let (mut low, mut open, mut path) = (vec![UNSEEN; callers.len()], Vec::new(), Vec::new());
    for root in 0..callers.len() {
        let mut entering = Some(root).filter(|&root| low[root] == UNSEEN);
        loop {
            if let Some(function) = entering.take() {
                open.push(function);
                low[function] = open.len();
                path.push((function, open.len(), 0));
            }
            let Some((function, place, next)) = path.last_mut() else { break };
            match callers[*function].callees.get(*next) {
                Some(&callee) if low[callee] == UNSEEN => entering = Some(callee),
                Some(&callee) => (low[*function], *next) = (low[*function].min(low[callee]), *next + 1),
                None => {
                    if low[*function] == *place {
                        let cycle = open.split_off(*place - 1);
                        let depth = depth_of(&cycle, callers, &depths);
                        cycle
                            .into_iter()
                            .for_each(|member| (depths[member], low[member]) = (depth, FINISHED));
                    }
                    path.pop();
                }
            }
        }
    }
    depths
}

fn depth_of(cycle: &[usize], callers: &[Caller], depths: &[Depth]) -> Depth {
    let members = || cycle.iter().map(|&member| &callers[member]);
    let below = || members().flat_map(|member| &member.callees).map(|&callee| depths[callee]);
    let is_recursive = cycle.len() > 1 || callers[cycle[0]].callees.contains(&cycle[0]);
    let deepest = below().map(|depth| depth.local_bytes).max().unwrap_or(0);
    Depth {
        is_recursive,
        is_unbounded: is_recursive
            || members().any(|each| each.has_alloca)
            || below().any(|each| each.is_unbounded),
        is_watchful: members().any(|each| each.is_watchful) || below().any(|each| each.is_watchful),
        local_bytes: members().map(|member| member.local_bytes).fold(deepest, u64::saturating_add),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_cycles_behind_direct_and_indirect_calls() {
        let caller = |callees: &[usize], local_bytes| Caller {
            callees: callees.into(),
            local_bytes,
            ..Caller::default()
        };
        let graph = CallGraph::new(vec![
            Caller { calls_indirectly: true, ..caller(&[4], 1) },
            Caller { is_addressed: true, ..caller(&[2], 10) },
            caller(&[3, 4], 100),
            caller(&[2], 1000),
            caller(&[], 10000),
        ]);
        let recursive: Vec<_> = (0..5).map(|function| graph.by_direct_calls(function).is_recursive).collect();
        assert_eq!(recursive, [false, false, true, true, false]);
        let [direct, all] = [graph.by_direct_calls(0), graph.by_all_calls(0)];
        assert_eq!((direct.is_unbounded, direct.local_bytes), (false, 10001));
        assert_eq!((all.is_unbounded, all.local_bytes), (true, 11111));
    }
}
