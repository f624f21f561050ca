//! What a warp must know about a routine: where lanes that part meet again, and how far each may
//! run ahead of the others unobserved.

use super::super::code::{Code, Routine, Service};

const NONE: u32 = u32::MAX;

pub struct Lockstep {
    /// Each operation's immediate post-dominator, or `NONE` if that is the function's end.
    post_dominators: Vec<u32>,
    strides: Vec<u8>,
}

impl Lockstep {
    pub fn of(routine: &Routine) -> Lockstep {
        let post_dominators = post_dominators(routine);
        let ops = routine.ops();
        let mut starts_stride: Vec<bool> =
            ops.iter().map(|op| op.code.is_store() || op.code == Code::Service).collect();
        for (op, &join) in ops.iter().zip(&post_dominators) {
            if op.code.is_conditional_branch() && join != NONE {
                starts_stride[join as usize] = true;
            }
        }
        let mut strides = vec![1u8; ops.len()];
        for pc in (0..ops.len() - 1).rev() {
            let code = ops[pc].code;
            let ends_stride = code.is_store()
                || code.is_branch()
                || matches!(code, Code::Call | Code::Return | Code::Service);
            if !ends_stride && !starts_stride[pc + 1] {
                strides[pc] = strides[pc + 1].saturating_add(1);
            }
        }
        Lockstep { post_dominators, strides }
    }

    /// How many operations from `pc` each lane may execute in turn with the same effect as in
    /// lockstep: none of them writes memory unless it is alone, and only the last may branch.
    pub fn stride(&self, pc: usize) -> usize {
        self.strides[pc].into()
    }

    /// The first operation that all lanes reach after the one at `pc`, if the function has one.
    pub fn join(&self, pc: usize) -> Option<usize> {
        Some(self.post_dominators[pc]).filter(|&join| join != NONE).map(|join| join as usize)
    }
}

fn successors(routine: &Routine, pc: usize) -> impl Iterator<Item = usize> + use<> {
    let op = &routine.ops()[pc];
    let falls_through = !matches!(op.code, Code::Jump | Code::Return) && !ends_lane(routine, pc);
    falls_through.then_some(pc + 1).into_iter().chain(op.code.is_branch().then_some(op.target as usize))
}

fn ends_lane(routine: &Routine, pc: usize) -> bool {
    matches!(routine.service_at(pc), Some(Service::Exit | Service::Trap(_)))
}

/// Cooper, Harvey and Kennedy's algorithm on the reversed graph.
///
/// A path that ends in `exit`, `trap` or an endless loop must not keep the others from meeting.
/// So the operations that can reach a return form one class, and those that cannot form further
/// classes around their own ends; edges between classes are ignored.
fn post_dominators(routine: &Routine) -> Vec<u32> {
    let count = routine.ops().len();
    let mut predecessors = vec![Vec::new(); count];
    for pc in 0..count {
        successors(routine, pc).for_each(|next| predecessors[next].push(pc));
    }
    let is_return = |&pc: &usize| routine.ops()[pc].code == Code::Return;
    let is_exit = |&pc: &usize| matches!(routine.service_at(pc), Some(Service::Exit));
    let returns = (0..count).filter(is_return).map(|pc| (pc, count));
    let exits = (0..count).filter(is_exit).map(|pc| (pc, count + 1));
    let loops = (0..count)
        .rev()
        .filter(|&pc| routine.ops()[pc].code.is_branch() && routine.ops()[pc].target as usize <= pc);
    let ends = returns.chain(exits).chain(loops.chain((0..count).rev()).map(|pc| (pc, pc)));

    // Node `count` stands for the function's end, and comes last in post-order.
    let mut class = vec![usize::MAX; count];
    let mut dominator = vec![usize::MAX; count + 1];
    let mut rank = vec![usize::MAX; count + 1];
    let mut inner_nodes = Vec::with_capacity(count);
    let mut ranked = 0;
    for (end, its_class) in ends {
        if class[end] != usize::MAX {
            continue;
        }
        (class[end], dominator[end]) = (its_class, count);
        let mut path = vec![end];
        while let Some(&node) = path.last() {
            match predecessors[node].pop() {
                Some(earlier) if class[earlier] == usize::MAX => {
                    class[earlier] = its_class;
                    path.push(earlier);
                }
                Some(_) => {}
                None => {
                    path.pop();
                    rank[node] = ranked;
                    ranked += 1;
                    inner_nodes.extend((node != end).then_some(node));
                }
            }
        }
    }

    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &node in inner_nodes.iter().rev() {
            let known = successors(routine, node)
                .filter(|&next| class[next] == class[node] && dominator[next] != usize::MAX);
            let common = known.reduce(|mut left, mut right| {
                while left != right {
                    if rank[left] < rank[right] {
                        left = dominator[left];
                    } else {
                        right = dominator[right];
                    }
                }
                left
            });
            let common = common.unwrap_or(count);
            changed |= std::mem::replace(&mut dominator[node], common) != common;
        }
    }
    dominator[..count].iter().map(|&node| if node < count { node as u32 } else { NONE }).collect()
}
