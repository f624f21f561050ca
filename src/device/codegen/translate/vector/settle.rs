//! When the graph is computed, and where its results go.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use foldhash::HashSet;

use super::graph::{Fold, Kind, Place, Source};
use crate::codegen::translate::held::{Binding, Held, NodeId};
use crate::codegen::translate::translator::{TRUSTED, Translator};
use crate::ir::{Reg, RowKind};

/// The processor overlaps a loop's iterations only if each is short, and one chain alone keeps it mostly idle.
const LONGEST_CHAIN: usize = 12;

impl Translator<'_> {
    pub fn row_kind(&self, register: Reg) -> RowKind {
        RowKind::of(self.body.types[register as usize])
    }

    /// What a register holds when its row has its value.
    pub fn in_row(&mut self, register: Reg) -> Held {
        if self.row_kind(register) != RowKind::Mask {
            return Held::Row;
        }
        let (rows, offset) = self.address_of(Place::Home(register));
        Held::Mask(self.out.ins().load(I32, TRUSTED, rows, offset))
    }

    /// What to write to a register's row, which leaves the lanes alone that keep their own value there.
    fn for_row(&mut self, register: Reg) -> (NodeId, Place) {
        let kind = Kind::of_bits(self.body.types[register as usize].bits);
        let mut node = self.node_of(register, kind);
        if let Some(kept) = self.lanes_keeping(register) {
            let (kept, old) = (self.truth_node_of(kept), self.graph.home(register, kind));
            node = self.graph.select(kept, old, node);
        }
        self.findings.outputs.push(register);
        (node, Place::Home(register))
    }

    /// Gives the rows of some registers their values too. The graph must be committed.
    pub fn copy_to_rows(&mut self, registers: &[Reg]) {
        let mut stores = Vec::new();
        for &register in registers {
            match (self.held(register), self.row_kind(register)) {
                (Held::Row, _) => {}
                (held, RowKind::Mask) => {
                    let (mut bits, (rows, offset)) =
                        (self.mask_from(held), self.address_of(Place::Home(register)));
                    if let Some(kept) = self.lanes_keeping(register) {
                        let old = self.out.ins().load(I32, TRUSTED, rows, offset);
                        bits = self.out.ins().bitselect(kept, old, bits);
                    }
                    self.out.ins().store(TRUSTED, bits, rows, offset);
                    self.findings.outputs.push(register);
                }
                _ => stores.push(self.for_row(register)),
            }
        }
        self.evaluate(&stores, &[]);
        self.graph.mark_settled();
        self.checkpoint = None;
    }

    /// Computes what is live at an instruction, so that an exit can describe every register, and memory may change.
    pub fn settle(&mut self, pc: usize) {
        self.checkpoint = None;
        if !self.graph.is_settled() {
            self.write_back(pc, false);
        }
    }

    /// The same, but no register depends on the graph afterwards. Blocks end so.
    pub fn commit(&mut self, pc: usize) {
        self.checkpoint = None;
        if !self.graph.is_settled() || self.bindings.values().any(|binding| binding.held.node().is_some()) {
            self.write_back(pc, true);
        }
    }

    fn write_back(&mut self, pc: usize, is_final: bool) {
        self.bindings = self.live_bindings(pc).into_iter().collect();
        let lazy: Vec<_> = self
            .bindings
            .iter()
            .filter_map(|(&register, &Binding { held, .. })| Some((register, held, held.node()?)))
            .collect();
        let (mut stores, mut truths, mut predicates, mut in_rows, mut indexes) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (register, held, node) in lazy {
            match held {
                Held::Indexed { .. } if !is_final => indexes.push(node),
                Held::Node(_) if self.graph.kind(node) == Kind::Truth => {
                    truths.push((node, Fold::Bits));
                    predicates.push(register);
                }
                Held::Node(_) if self.graph.place(node) == Some(Place::Home(register)) => {
                    in_rows.push(register)
                }
                _ => {
                    stores.push(self.for_row(register));
                    in_rows.push(register);
                }
            }
        }
        indexes.sort_unstable();
        indexes.dedup();
        let stays = |node| match self.graph.place(node) {
            Some(place @ Place::Home(_)) => stores.iter().all(|&(_, written)| written != place),
            place => matches!(place, Some(Place::Scratch(_))),
        };
        let moving: Vec<_> = indexes.iter().copied().filter(|&node| !stays(node)).collect();
        let masks = self.evaluate_keeping(stores, &moving, &truths);
        predicates.into_iter().zip(masks).for_each(|(register, mask)| self.hold(register, Held::Mask(mask)));
        in_rows.into_iter().for_each(|register| self.hold(register, Held::Row));
        self.graph.mark_settled();
        if indexes.is_empty() {
            self.graph.scratch_in_use = 0;
        }
    }

    /// Like `evaluate`, and puts the nodes of `kept` in scratch rows, which they are read from afterwards.
    fn evaluate_keeping(
        &mut self,
        mut stores: Vec<(NodeId, Place)>,
        kept: &[NodeId],
        folds: &[(NodeId, Fold)],
    ) -> Vec<Value> {
        let places: Vec<_> = kept.iter().map(|&node| (node, Place::Scratch(self.new_scratch(1)))).collect();
        stores.extend(&places);
        let results = self.evaluate(&stores, folds);
        for (node, place) in places {
            let node = &mut self.graph.nodes[node];
            (node.source, node.is_costly, node.depth) = (Source::Leaf(place), false, 0);
        }
        results
    }

    /// Ends a long chain of operations with a loop of its own.
    pub fn shorten_chains(&mut self) {
        if std::mem::take(&mut self.graph.greatest_depth) >= LONGEST_CHAIN {
            let live = self.live_bindings(self.pc).into_iter().filter_map(|(_, binding)| binding.held.node());
            let deep: Vec<_> =
                live.filter(|&node| self.graph.nodes[node].depth >= LONGEST_CHAIN / 2).collect();
            self.compute_now(&deep, &[]);
        }
    }

    /// Computes some nodes now, without changing any register's row. Returns where `rows` are, and what `folds` give.
    pub fn compute_now(&mut self, rows: &[NodeId], folds: &[(NodeId, Fold)]) -> (Vec<Place>, Vec<Value>) {
        let is_at_hand = |node| {
            matches!(self.graph.place(node), Some(Place::Home(_) | Place::Scratch(_) | Place::Table(_)))
        };
        let mut kept: Vec<_> = rows.iter().copied().filter(|&node| !is_at_hand(node)).collect();
        let now: HashSet<_> = self
            .graph
            .closure(kept.iter().copied().chain(folds.iter().map(|&(node, _)| node)))
            .into_iter()
            .collect();
        // What is computed on the way and may be needed again is kept too.
        let live = if now.is_empty() { Vec::new() } else { self.live_bindings(self.pc) };
        let (mut later, mut seen) =
            (Vec::from_iter(live.iter().filter_map(|(_, binding)| binding.held.node())), HashSet::default());
        while let Some(node) = later.pop() {
            match (seen.insert(node), now.contains(&node)) {
                (false, _) => {}
                (_, true) if self.graph.nodes[node].is_costly => kept.push(node),
                _ => later.extend(self.graph.operands(node)),
            }
        }
        kept.sort_unstable();
        kept.dedup();
        let masks = self.evaluate_keeping(Vec::new(), &kept, folds);
        (rows.iter().filter_map(|&node| self.graph.place(node)).collect(), masks)
    }
}
