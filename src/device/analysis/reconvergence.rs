//! Orders a function's blocks so that diverged lanes meet again.
//!
//! A warp always runs those lanes that are earliest in the function. If every block comes after all
//! that lead to it, and each loop lies in one piece with its only way back at the end, then lanes
//! wait for each other at the first block that they have in common.

use std::ops::Range;

use super::polling::{IsWatchful, price};
use crate::ir::{Body, Instruction, Op};

/// Generated code starts and ends only where a block does, so no block is longer than this.
const LONGEST_BLOCK: usize = 256;
const NONE: usize = usize::MAX;

struct Graph {
    blocks: Vec<Range<usize>>,
    /// The block of each instruction.
    block_at: Vec<usize>,
    successors: Vec<Vec<usize>>,
}

/// A depth-first search from the entry.
struct Search {
    preorder: Vec<usize>,
    /// For each block, the positions in `preorder` of itself and its descendants.
    subtree: Vec<Range<usize>>,
    postorder: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Piece {
    Block(usize),
    /// A jump back to this header, which ends its loop.
    Latch(usize),
}

/// Reorders the instructions, drops those that nothing reaches, and marks the blocks.
pub fn arrange(body: &mut Body, is_watchful: IsWatchful) {
    let graph = Graph::of(body);
    let search = Search::of(&graph);
    let pieces = order(&graph, &search, body);
    rewrite(body, &graph, &search, &pieces);
    mark_blocks(body, is_watchful);
}

impl Graph {
    fn of(body: &Body) -> Graph {
        let mut starts = vec![false; body.instructions.len() + 1];
        for (pc, instruction) in body.instructions.iter().enumerate() {
            instruction.op.targets().iter().for_each(|&target| starts[target as usize] = true);
            starts[pc + 1] |= !instruction.op.targets().is_empty() || !instruction.falls_through();
        }
        let (mut blocks, mut block_at) = (Vec::<Range<usize>>::new(), Vec::new());
        for (pc, &starts) in starts[..body.instructions.len()].iter().enumerate() {
            match blocks.last_mut().filter(|_| !starts) {
                Some(block) => block.end = pc + 1,
                None => blocks.push(pc..pc + 1),
            }
            block_at.push(blocks.len() - 1);
        }
        let successors =
            blocks.iter().map(|block| body.successors(block.end - 1).map(|pc| block_at[pc]).collect());
        Graph { successors: successors.collect(), blocks, block_at }
    }
}

impl Search {
    fn of(graph: &Graph) -> Search {
        let mut search = Search {
            preorder: vec![0],
            subtree: vec![NONE..NONE; graph.blocks.len()],
            postorder: Vec::new(),
        };
        search.subtree[0].start = 0;
        let mut path = vec![(0, graph.successors[0].iter())];
        while let Some((block, rest)) = path.last_mut() {
            match rest.find(|&&next| search.subtree[next].start == NONE) {
                Some(&next) => {
                    search.subtree[next].start = search.preorder.len();
                    search.preorder.push(next);
                    path.push((next, graph.successors[next].iter()));
                }
                None => {
                    search.subtree[*block].end = search.preorder.len();
                    search.postorder.push(*block);
                    path.pop();
                }
            }
        }
        search
    }

    /// Whether `block` is `ancestor` or below it, so that an edge from one to the other goes back.
    fn is_below(&self, block: usize, ancestor: usize) -> bool {
        self.subtree[ancestor].contains(&self.subtree[block].start)
    }
}

/// For each block, the header of the innermost loop around it (for a header, the next loop out),
/// and the blocks that jump back to it. Loops are collapsed from the inside out, as Tarjan does.
fn nest_loops(graph: &Graph, search: &Search) -> (Vec<usize>, Vec<Vec<usize>>) {
    let count = graph.blocks.len();
    let (mut entering, mut returning) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &block in &search.preorder {
        for &next in &graph.successors[block] {
            let edges = if search.is_below(block, next) { &mut returning } else { &mut entering };
            edges[next].push(block);
        }
    }
    let (mut header_of, mut collapsed) = (vec![NONE; count], Vec::from_iter(0..count));
    for &header in search.preorder.iter().rev() {
        let mut pending = returning[header].clone();
        while let Some(mut block) = pending.pop() {
            while collapsed[block] != block {
                collapsed[block] = collapsed[collapsed[block]];
                block = collapsed[block];
            }
            // An edge from outside into the middle of a loop does not make its source a member. It then
            // enters the collapsed loop, since that source may be part of a loop further out.
            if !search.is_below(block, header) {
                entering[header].push(block);
            } else if block != header {
                (header_of[block], collapsed[block]) = (header, header);
                pending.append(&mut entering[block]);
            }
        }
        entering[header].sort_unstable();
        entering[header].dedup();
    }
    (header_of, returning)
}

fn order(graph: &Graph, search: &Search, body: &Body) -> Vec<Piece> {
    let (header_of, returning) = nest_loops(graph, search);
    // The blocks and inner loops of each loop, last first, as they go on a stack.
    let (mut members, mut pending) = (vec![Vec::new(); graph.blocks.len()], Vec::new());
    for &block in &search.postorder {
        members.get_mut(header_of[block]).unwrap_or(&mut pending).push(Piece::Block(block));
    }
    let mut pieces = Vec::new();
    while let Some(piece) = pending.pop() {
        match (piece, pieces.last()) {
            (Piece::Block(block), _) if !returning[block].is_empty() => {
                pending.push(Piece::Latch(block));
                pending.append(&mut members[block]);
            }
            // A loop that ends with its only way back needs no latch.
            (Piece::Latch(header), Some(&Piece::Block(last)))
                if returning[header] == [last]
                    && !matches!(body.instructions[graph.blocks[last].end - 1].op, Op::Switch { .. }) =>
            {
                continue;
            }
            _ => {}
        }
        pieces.push(piece);
    }
    pieces
}

fn rewrite(body: &mut Body, graph: &Graph, search: &Search, pieces: &[Piece]) {
    let (mut piece_of, mut latch_of) = (vec![NONE; graph.blocks.len()], vec![NONE; graph.blocks.len()]);
    for (index, &piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Block(block) => piece_of[block] = index,
            Piece::Latch(header) => latch_of[header] = index,
        }
    }
    let destination = |from: usize, pc: usize| match graph.block_at[pc] {
        to if search.is_below(from, to) && latch_of[to] != NONE => latch_of[to] as u32,
        to => piece_of[to] as u32,
    };
    let most = body.instructions.len() + pieces.len();
    let old = std::mem::replace(&mut body.instructions, Vec::with_capacity(most));
    let mut old: Vec<_> = old.into_iter().map(Some).collect();
    let old_origins = std::mem::replace(&mut body.origins, Vec::with_capacity(most));
    // Targets are pieces at first, and then become places.
    let mut starts = Vec::new();
    for (index, &piece) in pieces.iter().enumerate() {
        starts.push(body.instructions.len() as u32);
        let (next, origin) = match piece {
            Piece::Latch(header) => (Some(piece_of[header] as u32), graph.blocks[header].start),
            Piece::Block(block) => {
                let range = graph.blocks[block].clone();
                body.instructions.extend(old[range.clone()].iter_mut().filter_map(Option::take));
                body.origins.extend(&old_origins[range.clone()]);
                let Some(last) = body.instructions.last_mut() else { continue };
                last.retarget(|pc| destination(block, pc as usize));
                (last.falls_through().then(|| destination(block, range.end)), range.end - 1)
            }
        };
        if let Some(target) = next.filter(|&next| next as usize != index + 1) {
            body.instructions.push(Instruction::new(Op::Jump { target, cost: 0 }));
            body.origins.push(old_origins[origin]);
        }
    }
    body.instructions.iter_mut().for_each(|instruction| instruction.retarget(|piece| starts[piece as usize]));
}

/// A block also ends wherever lanes may part, meet or wait, and each loop gets its cost.
fn mark_blocks(body: &mut Body, is_watchful: IsWatchful) {
    body.instructions[0].starts_block = true;
    let mut start = 0;
    for pc in 0..body.instructions.len() {
        let Instruction { op, starts_block, .. } = &body.instructions[pc];
        start = if *starts_block { pc } else { start };
        let goes_straight_on = matches!(
            op,
            Op::Compute(_)
                | Op::Count(_)
                | Op::Read { .. }
                | Op::Load { .. }
                | Op::Store { .. }
                | Op::Atomic(_)
                | Op::Texture(_)
                | Op::Fence(_)
                | Op::Matrix(_)
                | Op::Reserve { .. }
                | Op::Restore { .. }
        );
        let next = (!goes_straight_on || pc + 1 - start == LONGEST_BLOCK).then_some(pc as u32 + 1);
        for start in op.targets().iter().copied().chain(next).collect::<Vec<_>>() {
            body.instructions.get_mut(start as usize).into_iter().for_each(|first| first.starts_block = true);
        }
        if let Op::Jump { target, .. } = body.instructions[pc].op
            && target as usize <= pc
        {
            let (cost, polls) = price(body, target as usize..pc + 1, is_watchful);
            body.instructions[pc].op = Op::Jump { target, cost };
            body.instructions[target as usize].polls |= polls;
        }
    }
}
