//! Lanes that part and meet again. As in the interpreter, the earliest lanes run, and the others are
//! parked at their instructions.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::held::{ACTIVE, Held, parked_at, place_of};
use super::translator::{Translator, field};
use crate::codegen::analysis::Scope;
use crate::codegen::unit::Reason;
use crate::ir::{Guard, Reg, Sign};
use crate::lanes::Mask;

impl Translator<'_> {
    pub fn entry_lanes(&mut self) -> Held {
        if self.request.situation.is_full {
            Held::Constant(Mask::MAX.into())
        } else {
            Held::Value(self.lanes)
        }
    }

    pub fn active(&mut self) -> Value {
        self.get(ACTIVE, I32)
    }

    pub fn is_full(&self) -> bool {
        self.held(ACTIVE) == Held::Constant(Mask::MAX.into())
    }

    /// The running lanes that pass a guard.
    pub fn passing(&mut self, Guard { predicate, sense }: Guard) -> Value {
        let (truth, active) = (self.mask_of(predicate), self.active());
        if sense { self.out.ins().band(active, truth) } else { self.out.ins().band_not(active, truth) }
    }

    /// Where lanes may be parked, the earliest first.
    pub fn waiting_places(&self) -> Vec<usize> {
        self.bindings.range(parked_at(0)..).filter_map(|(&register, _)| place_of(register)).collect()
    }

    /// The lanes whose part of a register's row must not be written, if there may be any.
    pub fn lanes_keeping(&mut self, register: Reg) -> Option<Value> {
        let mut kept = self.request.situation.has_company.then(|| {
            let own = self.fixed(I32, field!(warp.entry_lanes));
            self.out.ins().bnot(own)
        });
        for place in self.waiting_places() {
            if self.lessons.regions.at(place).contested.contains(register) {
                let parked = self.get(parked_at(place), I32);
                kept = Some(kept.map_or(parked, |kept| self.out.ins().bor(kept, parked)));
            }
        }
        kept
    }

    /// The lanes that a register's binding speaks for.
    pub fn lanes_sharing(&mut self, register: Reg) -> Value {
        let mut lanes = self.active();
        for place in self.waiting_places() {
            if self.lessons.regions.at(place).stable.contains(register) {
                let parked = self.get(parked_at(place), I32);
                lanes = self.out.ins().bor(lanes, parked);
            }
        }
        lanes
    }

    fn contested(&self, place: usize) -> Vec<Reg> {
        self.lessons.regions.at(place).contested.iter().collect()
    }

    /// Lets some of the running lanes wait at a later instruction. The caller says who runs then.
    pub fn park(&mut self, place: usize, lanes: Value) {
        let scope = Scope {
            body: self.body,
            facts: self.request.facts,
            start: self.request.pc,
            end: self.request.end,
        };
        self.lessons.has_grown_regions |= self.lessons.regions.add(scope, self.pc, place);
        self.copy_to_rows(&self.contested(place));
        let all = match self.bindings.contains_key(&parked_at(place)) {
            true => {
                let earlier = self.get(parked_at(place), I32);
                self.out.ins().bor(earlier, lanes)
            }
            false => lanes,
        };
        self.hold(parked_at(place), Held::Value(all));
    }

    /// The lanes that wait at an instruction run again, and `others` with them.
    fn wake(&mut self, place: usize, others: Option<Value>) {
        let woken = self.get(parked_at(place), I32);
        self.bindings.remove(&parked_at(place));
        for register in self.contested(place) {
            let held = self.in_row(register);
            self.hold(register, held);
        }
        let active = match self.waiting_places().is_empty() {
            true => self.entry_lanes(),
            false => Held::Value(others.map_or(woken, |others| self.out.ins().bor(woken, others))),
        };
        self.hold(ACTIVE, active);
    }

    /// The running lanes come to an instruction, and are joined by those that wait there.
    pub fn gather_lanes(&mut self, place: usize) {
        if self.bindings.contains_key(&parked_at(place)) {
            self.copy_to_rows(&self.contested(place));
            let active = self.active();
            self.wake(place, Some(active));
        }
    }

    /// Ends the current block when all lanes are parked.
    pub fn run_earliest(&mut self) {
        let places = self.waiting_places();
        let Some((&last, earlier)) = places.split_last() else {
            unreachable!("some lanes have just been parked")
        };
        for &place in earlier {
            let lanes = self.get(parked_at(place), I32);
            self.fork(lanes, |this| {
                this.wake(place, None);
                this.go_on(place);
            });
            self.bindings.remove(&parked_at(place));
        }
        self.wake(last, None);
        self.go_on(last);
    }

    /// A jump whose guard may differ between lanes. Returns whether the current block goes on.
    pub fn branch_some(&mut self, guard: Guard, target: usize, cost: u32) -> bool {
        let may_diverge = self.has_shown(Sign::Varied) || !self.request.has_history;
        self.commit(self.pc);
        let (taken, active) = (self.passing(guard), self.active());
        let staying = self.out.ins().bxor(active, taken);
        if !may_diverge {
            let all_take = self.out.ins().icmp_imm(IntCC::Equal, staying, 0);
            self.branch_if(all_take, target, cost);
            let (none_takes, diverges) =
                (self.out.ins().icmp_imm(IntCC::Equal, taken, 0), self.side_exit(Reason::WrongGuess));
            self.require(none_takes, diverges);
        } else if target > self.pc {
            self.fork(taken, |this| {
                this.park(target, taken);
                let none_stays = this.out.ins().icmp_imm(IntCC::Equal, staying, 0);
                this.fork(none_stays, Self::run_earliest);
                this.hold(ACTIVE, Held::Value(staying));
                this.go_on(this.pc + 1);
            });
        } else {
            self.fork(taken, |this| {
                let none_stays = this.out.ins().icmp_imm(IntCC::Equal, staying, 0);
                this.branch_if(none_stays, target, cost);
                this.park(this.pc + 1, staying);
                this.hold(ACTIVE, Held::Value(taken));
                this.branch(target, cost);
            });
        }
        true
    }
}
