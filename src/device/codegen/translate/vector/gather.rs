//! Loads from addresses that each lane has of its own, without a call.
//!
//! One pass over the lanes' indexes finds the least and the greatest, and then one check covers them all.
//! The accesses of a stencil or a tile have the same indexes and other bases, so they share that pass.
//! It also checks the guess that each four lanes load one element, or four that lie side by side.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::graph::{Fold, Gather, Kind, Place, Quads, Source, Survey, cast, pick, splat};
use crate::codegen::translate::held::{Held, NodeId};
use crate::codegen::translate::memory::Span;
use crate::codegen::translate::translator::{TRUSTED, Translator, field};
use crate::interpret::Interest;
use crate::ir::{Access, Sign};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Space;

const GREATEST_SCALE: i64 = 1 << 20;

impl Translator<'_> {
    /// The scale of a load's indexes, unless it is left to `callbacks::memory`.
    fn gather_scale(&self, access: &Access) -> Option<i64> {
        let scale = match self.held(access.base) {
            Held::Affine { base, stride }
                if self.is_full() && (access.is_narrow || self.type_of(base) == I64) =>
            {
                stride
            }
            Held::Indexed { scale, .. } if !access.is_narrow => scale,
            Held::Row | Held::Node(_) => 1,
            _ => return None,
        };
        let is_possible = access.size == access.ty.bytes()
            && (1..=GREATEST_SCALE).contains(&scale)
            && ((scale as u64).is_multiple_of(access.size) || (scale as u64).is_power_of_two())
            && !self.has_shown(Sign::Scattered);
        is_possible.then_some(scale)
    }

    pub fn can_gather(&self, access: &Access) -> bool {
        self.gather_scale(access).is_some()
    }

    fn likely_quads(&self, access: &Access, scale: i64) -> Quads {
        let is_row_like = access.size >= 4 && access.size.is_multiple_of(scale as u64);
        match [Sign::QuadApart, Sign::QuadVaried].map(|sign| self.has_shown(sign)) {
            _ if !self.is_full() || self.request.is_cautious => Quads::Anywhere,
            [false, true] if is_row_like => Quads::Adjacent((access.size / scale as u64) as u32),
            [true, false] => Quads::Same,
            _ => Quads::Anywhere,
        }
    }

    /// The lowest load of the current one's group. `None`, before anything is emitted, if it cannot be gathered.
    pub fn gather(&mut self, access: &Access) -> Option<Source> {
        let (held, scale, space) =
            (self.held(access.base), self.gather_scale(access)?, self.only_space(access)?);
        let quads = if matches!(held, Held::Affine { .. }) {
            Quads::Anywhere
        } else {
            self.likely_quads(access, scale)
        };
        let bounded = (quads == Quads::Anywhere).then(|| self.bounded_indexes(access, held)).flatten();
        let (base, survey) = bounded.unwrap_or_else(|| self.indexes(access, held, quads));
        if !(scale as u64).is_multiple_of(access.size) {
            let scaled = self.out.ins().imul_imm(survey.any_bits, scale);
            let odd = self.out.ins().band_imm(scaled, access.size as i64 - 1);
            let are_aligned = self.out.ins().icmp_imm(IntCC::Equal, odd, 0);
            self.guess(are_aligned);
        }
        let origin = self.out.ins().imul_imm(survey.origin, scale);
        let base = self.out.ins().iadd(base, origin);
        let (below, range) = (
            self.out.ins().imul_imm(survey.least, scale),
            self.out.ins().isub(survey.greatest, survey.least),
        );
        let (lowest, span, member) =
            (self.out.ins().iadd(base, below), self.out.ins().imul_imm(range, scale), self.group_member());
        let span = Span::Computed(self.out.ins().iadd_imm(span, member.span));
        let stretch = self.stretch(access, lowest, member.offset, span, false);
        let refused = if bounded.is_some() { self.retry_exit() } else { self.blaming_exit() };
        let host = self.check(stretch, space, refused);
        // Through memory, or Cranelift would take the sum apart and compute it again for each lane.
        let host = self.out.ins().isub(host, below);
        self.out.ins().store(TRUSTED, host, self.context, field!(opaque));
        let host = self.opaque_word();
        let Survey { row: indexes, is_signed, .. } = survey;
        Some(Source::Gather(Gather { host, offset: 0, quads, indexes, is_signed, scale, bytes: access.size }))
    }

    /// A table is mostly as long as the bits of its index allow, and then the indexes need no survey. If it is
    /// not, the unit's next version makes one.
    fn bounded_indexes(&mut self, access: &Access, held: Held) -> Option<(Value, Survey)> {
        let Held::Indexed { base, index, scale, .. } = held else { return None };
        let is_worth_a_guess = self.request.version == 0
            && self.request.interest == Interest::Nothing
            && (scale as u64).is_multiple_of(access.size);
        let bound = self.graph.bounds.get(&index).copied().filter(|_| is_worth_a_guess)?;
        let (row, zero) = (self.compute_now(&[index], &[]).0[0], self.word(0));
        let (greatest, any_bits) = (self.word(bound as usize), self.constant(I32, 1));
        Some((base, Survey { row, is_signed: false, origin: zero, least: zero, greatest, any_bits }))
    }

    /// The one state space that an access is expected in, if the same address there is one place for all lanes.
    pub fn only_space(&self, access: &Access) -> Option<Space> {
        let [space] = access.likely_spaces()[..] else { return None };
        let is_known = access.space.is_some() || !self.request.is_cautious;
        (is_known && space != Space::Local && (!access.is_narrow || access.space == Some(Space::Shared)))
            .then_some(space)
    }

    /// The base of an address, and the indexes that are scaled and added to it. A narrow address is taken as
    /// signed, which gives the same place if it lies in shared memory at all.
    fn indexes(&mut self, access: &Access, held: Held, quads: Quads) -> (Value, Survey) {
        let (base, index, scale, is_signed) = match held {
            Held::Affine { base, .. } => {
                let (zero, greatest, any_bits) =
                    (self.word(0), self.word(WARP_SIZE - 1), self.constant(I32, 1));
                let row = Place::Table(field!(tables.numbers));
                return (
                    self.resize(base, I64, true),
                    Survey { row, is_signed: false, origin: zero, least: zero, greatest, any_bits },
                );
            }
            Held::Indexed { base, index, scale, is_signed } => (base, index, scale, is_signed),
            _ => (
                self.word(0),
                self.node_of(access.base, if access.is_narrow { Kind::Narrow } else { Kind::Wide }),
                1,
                true,
            ),
        };
        let Some(&(root, addend)) = self.graph.sums.get(&index) else {
            return (base, self.survey(index, is_signed, quads));
        };
        let (survey, addend) = (self.survey(root, is_signed, quads), self.resize(addend, I64, true));
        for end in [survey.least, survey.greatest] {
            let sum = self.out.ins().iadd(end, addend);
            let narrow = self.resize(sum, I32, false);
            let wrapped = self.resize(narrow, I64, is_signed);
            let fits = self.out.ins().icmp(IntCC::Equal, sum, wrapped);
            self.guess(fits);
        }
        let more = self.out.ins().imul_imm(addend, scale);
        (self.out.ins().iadd(base, more), survey)
    }

    /// A node that is zero in all lanes if some indexes are as `quads` says.
    fn departure_from(&mut self, quads: Quads, indexes: NodeId) -> Option<NodeId> {
        let step = match quads {
            Quads::Anywhere => return None,
            Quads::Adjacent(step) => step,
            Quads::Same => 0,
        };
        Some(self.graph.operation(Kind::Narrow, [indexes], move |out, [chunk]| {
            let steps: Vec<u8> = (0..4).flat_map(|lane| (lane * step).to_le_bytes()).collect();
            let (steps, firsts) = (out.func.dfg.constants.insert(steps.into()), pick(out, chunk, [0; 4]));
            let (steps, firsts) = (out.ins().vconst(I32X4, steps), cast(out, firsts, I32X4));
            let (expected, own) = (out.ins().iadd(firsts, steps), cast(out, chunk[0], I32X4));
            [out.ins().bxor(own, expected); 2]
        }))
    }

    fn survey(&mut self, index: NodeId, is_signed: bool, quads: Quads) -> Survey {
        if let Some(&known) = self.graph.surveys.get(&(index, is_signed, quads)) {
            return known;
        }
        let is_wide = self.graph.kind(index) == Kind::Wide;
        let (mut node, mut origin, mut excess) = (index, self.word(0), None);
        // Lanes that are not running get the first one's index. Wide indexes are counted from that.
        if is_wide || !self.is_full() {
            let (lane, kind) = (self.first_lane(), self.graph.kind(index));
            let first = self.lane_of_node(index, lane);
            let firsts = self.graph.broadcast(kind, first);
            if !self.is_full() {
                let active = self.active();
                let truth = self.truth_node_of(active);
                node = self.graph.select(truth, node, firsts);
            }
            if is_wide {
                let distance =
                    self.graph.map(I64X2, [node, firsts], |out, [own, first]| out.ins().isub(own, first));
                (node, origin) = (self.graph.convert(distance, Kind::Narrow), first);
                let high = self
                    .graph
                    .operation(Kind::Narrow, [distance], |out, [chunk]| [pick(out, chunk, [1, 3, 5, 7]); 2]);
                excess = Some(self.graph.map(I32X4, [node, high], |out, [low, high]| {
                    let zero = splat(out, I32X4, 0);
                    let sign = out.ins().icmp(IntCC::SignedGreaterThan, zero, low);
                    out.ins().bxor(sign, high)
                }));
            }
        }
        let is_row_signed = is_signed || is_wide;
        let folds =
            [Fold::Least(is_row_signed), Fold::Greatest(is_row_signed), Fold::Or].map(|fold| (node, fold));
        let irregular = self.departure_from(quads, node);
        let others = [excess, irregular].into_iter().flatten().map(|node| (node, Fold::Or));
        let (places, results) = self.compute_now(&[node], &Vec::from_iter(folds.into_iter().chain(others)));
        if excess.is_some() {
            let are_near = self.out.ins().icmp_imm(IntCC::Equal, results[3], 0);
            self.guess(are_near);
        }
        let [least, greatest] = [0, 1].map(|at| self.resize(results[at], I64, is_row_signed));
        if irregular.is_some() {
            // Indexes that wrap around within a quad would seem adjacent, but they span most of the range.
            let range = self.out.ins().isub(results[1], results[0]);
            let wraps = self.out.ins().ushr_imm(range, 31);
            let faults = self.out.ins().bor(results[results.len() - 1], wraps);
            // The interpreter notes what it then finds.
            let (is_right, otherwise) = (self.out.ins().icmp_imm(IntCC::Equal, faults, 0), self.retry_exit());
            self.require(is_right, otherwise);
        }
        let survey = Survey {
            row: places[0],
            is_signed: is_row_signed,
            origin,
            least,
            greatest,
            any_bits: results[2],
        };
        self.graph.surveys.insert((index, is_signed, quads), survey);
        survey
    }
}
