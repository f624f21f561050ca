//! What an access instruction means to the race check, as far as its code and its callers tell.

use super::history::Manner;
use crate::check::idioms::{Habits, is_gccs_atomic_store, is_polling, may_be_atomic_write, precedes_swap};
use crate::check::sites::Site;
use crate::interpret::Position;
use crate::ir::{Access, AtomicOperation, Caching, Op, Order, Scope};

#[derive(Clone, Copy)]
pub struct Conduct {
    pub site: Site,
    pub manner: Manner,
    pub writes: bool,
    /// `Plain` unless it can synchronize.
    pub order: Order,
    pub scope: Scope,
    /// A plain load that synchronizes if its word has had a strong write.
    pub may_be_atomic: bool,
    pub is_runtime: bool,
    pub is_polling: bool,
}

impl Conduct {
    pub fn of(at: Position, access: &Access, site: Site, habits: Habits, is_runtime: bool) -> Conduct {
        let (body, pc, op) = (at.body, at.pc, &at.instruction().op);
        let (mut order, mut scope, mut is_polled) = (access.order, access.scope, false);
        // Code from before the memory model reaches its flags around the cache, or next to a fence.
        let is_strong = access.order != Order::Plain || access.caching != Caching::Usual;
        let is_volatile =
            access.caching == Caching::Volatile && !habits.is_from_gcc && !habits.is_in_lockstep;
        let manner = match op {
            Op::Atomic(atomic) if atomic.operation.can_lock() => Manner::Lock,
            Op::Atomic(_) if is_runtime => Manner::Flag,
            Op::Atomic(atomic) if atomic.operation == AtomicOperation::Add && !habits.is_from_gcc => {
                Manner::Count
            }
            Op::Atomic(_) => Manner::Update,
            Op::Store { .. } if is_volatile => Manner::Volatile,
            Op::Store { .. } if is_strong || is_gccs_atomic_store(habits, access) => Manner::Flag,
            Op::Store { .. } if is_runtime => Manner::None,
            Op::Store { .. } if may_be_atomic_write(habits, body, pc) => Manner::Silent,
            Op::Store { .. } => Manner::Plain,
            _ => {
                is_polled = is_polling(body, pc);
                let is_before_fence = matches!(body.instructions[pc + 1].op, Op::Fence(_));
                if is_volatile && !is_polled && !is_before_fence {
                    Manner::Volatile
                } else if is_strong || is_before_fence || (!is_runtime && precedes_swap(body, pc)) {
                    order = if order == Order::Plain { Order::Relaxed } else { order };
                    Manner::None
                } else if is_runtime {
                    Manner::None
                } else {
                    Manner::Plain
                }
            }
        };
        if manner == Manner::Flag && order == Order::Plain {
            order = Order::Relaxed;
        }
        if is_runtime && order != Order::Plain {
            (order, scope) = (Order::AcquireRelease, Scope::Device);
        }
        let writes = !matches!(op, Op::Load { .. });
        let may_be_atomic = !writes && order == Order::Plain && (habits.is_from_gcc || is_runtime);
        Conduct { site, manner, writes, order, scope, may_be_atomic, is_runtime, is_polling: is_polled }
    }

    /// The same store, right after a fence.
    pub fn as_flag(self) -> Conduct {
        let order = match self.order {
            _ if self.is_runtime => Order::AcquireRelease,
            Order::Plain => Order::Relaxed,
            order => order,
        };
        Conduct { manner: Manner::Flag, order, ..self }
    }
}
