//! Counts for coverage.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AliasRegion, InstBuilder, MemFlags, Value};

use super::translator::{TRUSTED, Translator, field};
use crate::ir::{Counter, Weight};
use crate::limits::WARP_SIZE;

/// No other load or store reaches the counters.
const APART: MemFlags = TRUSTED.with_alias_region(Some(AliasRegion::Table));

impl Translator<'_> {
    /// The counter's choice must be uniform. Returns whether the current block goes on.
    pub fn count(&mut self, counter: &Counter) -> bool {
        // An exit to an earlier instruction would make the interpreter count again.
        self.settle(self.pc);
        let mut place = self.fixed(I64, field!(counters));
        if counter.last_choice > 0 {
            let (choice, last) =
                (self.get(counter.choice, I32), self.constant(I32, counter.last_choice.into()));
            let choice = self.out.ins().umin(choice, last);
            let choice = self.out.ins().uextend(I64, choice);
            place = self.element(place, choice, 8);
        }
        let (place, threads) =
            (self.out.ins().iadd_imm(place, 8 * i64::from(counter.first)), self.threads(counter));
        let count = self.out.ins().load(I64, APART, place, 0);
        let count = self.out.ins().iadd(count, threads);
        self.out.ins().store(APART, count, place, 0);
        true
    }

    fn threads(&mut self, counter: &Counter) -> Value {
        if self.is_single() || counter.weight == Weight::Warp {
            return self.word(1);
        }
        let lanes = if self.is_full() {
            self.word(WARP_SIZE)
        } else {
            let active = self.active();
            let lanes = self.out.ins().popcnt(active);
            self.out.ins().uextend(I64, lanes)
        };
        let Weight::ByFlag(flags) = counter.weight else { return lanes };
        let (shared, warp) = (self.fixed(I64, field!(shared)), self.fixed(I64, field!(warp.index)));
        let place = self.element(shared, warp, 4);
        let (flag, one) = (self.out.ins().load(I32, TRUSTED, place, flags as i32), self.word(1));
        self.out.ins().select(flag, lanes, one)
    }
}
