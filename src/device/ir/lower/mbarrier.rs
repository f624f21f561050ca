//! `mbarrier`. An arrival is an atomic operation that releases, and a wait is a load that acquires, so the
//! scheduler and the race check need not know more.

use super::builder::{Builder, Value};
use crate::ir::instruction::{Access, AsyncCopy, Atomic, AtomicOperation, Compute, Guard, Op, Reg, ZERO};
use crate::ir::ordering::{Order, Scope};
use crate::ptx::syntax::{Operand, Parsed};
use crate::ptx::types::{Space, Type};
use crate::semantics::{Mnemonic, Rule, mbarrier};

const NO_OBJECT: &str =
    "illegal instruction: no mbarrier.init has made an mbarrier at this address, or it was invalidated";
const TOO_LARGE: &str = "illegal instruction: an mbarrier can expect at most 1048575 arrivals";
const TOO_MANY: &str = "illegal instruction: more arrive at an mbarrier than its phase has pending";
const COMPLETES: &str = "illegal instruction: an arrival with .noComplete completes the mbarrier's phase";

impl<'a> Builder<'a> {
    /// This is also for `cp.async.mbarrier.arrive`.
    pub fn mbarrier(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        const ACTIONS: &[&str] =
            &["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"];
        let is_copy = m.name == "cp" && m.flag("async") && m.flag("mbarrier");
        let action = m.one_of(ACTIONS).filter(|_| m.flag("b64")).ok_or_else(|| self.unsupported())?;
        let space = m.one_of(&["shared", "shared::cta"]).map(|_| Space::Shared);
        let is_relaxed = m.one_of(&["release", "acquire", "relaxed"]) == Some("relaxed");
        let order = if is_relaxed {
            Order::Relaxed
        } else if action.ends_with("wait") {
            Order::Acquire
        } else {
            Order::Release
        };
        let (is_parity, must_not_complete, is_counted) =
            (m.flag("parity"), m.flag("noComplete"), m.flag("noinc"));
        m.flag("cta");
        if !m.is_understood() {
            return Err(self.unsupported());
        }
        let object = |this: &mut Self, address, order| {
            let mut access = this.shared_access(address, space, Type::B64, 1)?;
            (access.order, access.scope) = (order, Scope::Block);
            Ok(access)
        };
        self.branching_on_guard(|this| match (action, operands) {
            // The copies arrive now, which is as early as they may. Without `.noinc` they were never expected.
            ("arrive", [address]) if is_copy => {
                let (access, count) =
                    (object(this, address, order)?, this.hold(Value::constant(is_counted.into()))?);
                this.emit(Op::AsyncCopy(AsyncCopy::Complete));
                this.arrive(access, count, false).map(drop)
            }
            ("init", [address, count]) => {
                let (access, count, state) = (
                    object(this, address, Order::Plain)?,
                    this.register(count, Type::U32)?,
                    this.temporary()?,
                );
                this.trap_if(mbarrier::is_too_large(), [count, ZERO], TOO_LARGE)?;
                this.evaluate(state, mbarrier::initial(), [count, ZERO]);
                this.emit(Op::Store { access, values: [state].into() });
                Ok(())
            }
            ("inval", [address]) => {
                let access = object(this, address, Order::Plain)?;
                this.emit(Op::Store { access, values: [ZERO].into() });
                Ok(())
            }
            ("arrive" | "arrive_drop", [token, address, count @ ..]) => {
                let count =
                    count.first().map_or(Ok(Value::constant(1)), |count| this.value(count, Type::U32))?;
                let (access, count) = (object(this, address, order)?, this.hold(count)?);
                let state = this.arrive(access, count, action == "arrive_drop")?;
                if must_not_complete {
                    this.trap_if(mbarrier::leaves_fewer_than(1), [state, count], COMPLETES)?;
                }
                let d = this.destination(token, Type::B64)?;
                this.copy(d, Value::of(state))
            }
            // `try_wait` may give up at once, whatever its time limit.
            ("test_wait" | "try_wait", [is_over, address, phase, ..]) => {
                let (access, state) = (object(this, address, order)?, this.temporary()?);
                let phase = this.register(phase, if is_parity { Type::U32 } else { Type::B64 })?;
                this.emit(Op::Load { access, d: [state].into() });
                this.trap_if(mbarrier::is_no_object(), [state, ZERO], NO_OBJECT)?;
                let d = this.destination(is_over, Type::PRED)?;
                this.evaluate(d, mbarrier::has_completed(is_parity), [state, phase]);
                Ok(())
            }
            ("pending_count", [count, token]) => {
                let (d, token) = (this.destination(count, Type::U32)?, this.register(token, Type::B64)?);
                this.evaluate(d, mbarrier::pending_count(), [token, ZERO]);
                Ok(())
            }
            _ => Err(this.malformed("other operands")),
        })
    }

    /// Gives the state from before.
    fn arrive(&mut self, access: Access, count: Reg, drops: bool) -> Parsed<Reg> {
        let (d, rule) = (self.temporary()?, mbarrier::arrival(drops));
        let (sources, operation) = ([count, ZERO], AtomicOperation::Other);
        self.emit(Op::Atomic(Box::new(Atomic {
            access,
            d,
            sources,
            operation,
            in_global: rule.clone(),
            in_shared: rule,
        })));
        self.trap_if(mbarrier::is_no_object(), [d, ZERO], NO_OBJECT)?;
        self.trap_if(mbarrier::leaves_fewer_than(0), [d, count], TOO_MANY).map(|()| d)
    }

    fn evaluate(&mut self, d: Reg, rule: Rule, [a, b]: [Reg; 2]) {
        self.emit(Op::Compute(Compute {
            d,
            sources: [a, b, ZERO, ZERO],
            rule,
            kept: self.body.mask(d),
            primitive: None,
        }));
    }

    fn trap_if(&mut self, rule: Rule, sources: [Reg; 2], message: &'static str) -> Parsed<()> {
        let predicate = self.flag()?;
        self.evaluate(predicate, rule, sources);
        self.guard = Some(Guard { predicate, sense: true });
        self.emit(Op::Trap(message));
        self.guard = None;
        Ok(())
    }
}
