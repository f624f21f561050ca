//! Loads from addresses that each lane has of its own, without a call.
//!
//! One pass over the lanes' indexes finds the least and the greatest, and then one check covers them all.
//! The accesses of a stencil or a tile have the same indexes and other bases, so they share that pass.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::graph::{Fold, Gather, Kind, Place, Survey, pick, splat};
use crate::codegen::translate::held::{Held, NodeId};
use crate::codegen::translate::memory::Span;
use crate::codegen::translate::translator::{Translator, field};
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

    /// `None`, before anything is emitted, for a load that cannot be gathered.
    pub fn gather(&mut self, access: &Access) -> Option<NodeId> {
        let (held, scale, space) =
            (self.held(access.base), self.gather_scale(access)?, self.only_space(access)?);
        let (base, survey) = self.indexes(access, held);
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
        let (lowest, span) =
            (self.out.ins().iadd(base, below), Span::Computed(self.out.ins().imul_imm(range, scale)));
        let (stretch, refused) = (self.stretch(access, lowest, 0, span, false), self.blaming_exit());
        let host = self.check(stretch, space, refused);
        let host = self.out.ins().isub(host, below);
        let Survey { row, is_signed, .. } = survey;
        Some(self.graph.gather(Gather { host, indexes: row, is_signed, scale, bytes: access.size }))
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
    fn indexes(&mut self, access: &Access, held: Held) -> (Value, Survey) {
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
            return (base, self.survey(index, is_signed));
        };
        let (survey, addend) = (self.survey(root, is_signed), self.resize(addend, I64, true));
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

    fn survey(&mut self, index: NodeId, is_signed: bool) -> Survey {
        if let Some(&known) = self.graph.surveys.get(&(index, is_signed)) {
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
        let folds: Vec<_> = folds.into_iter().chain(excess.map(|excess| (excess, Fold::Or))).collect();
        let (places, results) = self.compute_now(&[node], &folds);
        if let Some(&excess) = results.get(3) {
            let are_near = self.out.ins().icmp_imm(IntCC::Equal, excess, 0);
            self.guess(are_near);
        }
        let [least, greatest] = [0, 1].map(|at| self.resize(results[at], I64, is_row_signed));
        let survey = Survey {
            row: places[0],
            is_signed: is_row_signed,
            origin,
            least,
            greatest,
            any_bits: results[2],
        };
        self.graph.surveys.insert((index, is_signed), survey);
        survey
    }
}
