//! Decides which blocks and edges get a counter, and how the counts of the source follow from them.
//!
//! As in gcov, a line's count is how often threads came to it from other lines, and no less than the count
//! of any of its blocks. A line belongs only to the blocks that its `.loc` stands in. Compilers leave a block
//! without one when its line is unknown, and the line before it in the text may never have run.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use foldhash::HashMap;

use super::flow::Flow;
use super::gcc::{Threading, host_name};
use super::locations::{DebugStrings, Locations, Position};
use super::map::{Entry, Formula, Item, Map, Omission};
use super::sites::{Arrival, Sites};
use super::sources;
use crate::ir::{Body, Counter, Op, ZERO, lower_instructions};
use crate::load::{Definition, Function, Program};
use crate::ptx::demangle::brief;

#[derive(Default)]
pub struct Plan {
    /// For each function.
    pub sites: Vec<Sites>,
    pub counters: usize,
    pub map: Map,
}

/// Libraries have lines too, and no sources at hand. Only a module of the user's own is worth a warning.
fn is_users(function: &Function) -> bool {
    (function.kernel.is_some() && !function.name.starts_with(b"__")) || *function.name == *b"main"
}

impl Plan {
    pub fn of(program: &Program, source_folders: &[PathBuf]) -> Plan {
        let mut plan = Plan::default();
        plan.sites.resize_with(program.functions.len(), Sites::default);
        let mut units = vec![Vec::new(); program.units.len()];
        for (index, function) in program.functions.iter().enumerate() {
            if let Definition::Text { unit, code } = &function.definition {
                units[*unit].push((index, function, code.clone()));
            }
        }
        for (unit, functions) in program.units.iter().zip(units) {
            let (source, text) = (&unit.source, &*unit.source.text);
            let is_from_gcc = source.is_from_gcc();
            let own = functions.iter().map(|&(_, function, _)| function).find(|function| is_users(function));
            let (mut files, strings) = (HashMap::default(), LazyCell::new(|| DebugStrings::of(text)));
            for (index, function, code) in functions {
                let locations = Locations::of(text, code).unwrap_or_default();
                let calls = locations.inlined.iter().map(|inlined| inlined.call);
                let mut has_source = false;
                for position in locations.all.iter().map(|location| location.position).chain(calls) {
                    let number = position.source.file;
                    let find = || plan.add_file(source.file(number)?, source_folders, own.is_some());
                    has_source |= files.entry(number).or_insert_with(find).is_some();
                }
                if has_source {
                    let mut planner =
                        Planner { plan: &mut plan, files: &files, locations: &locations, index, is_from_gcc };
                    planner.function(program, function, text, &strings);
                }
            }
            let unlined = own.filter(|_| files.is_empty());
            plan.map.omissions.extend(unlined.map(|function| Omission::Lines(brief(&function.name))));
        }
        plan
    }

    fn add_file(&mut self, name: &str, folders: &[PathBuf], is_missed: bool) -> Option<usize> {
        let Some(path) = sources::find(name, folders) else {
            // Such as `<built-in>`.
            let is_missed = is_missed && !name.starts_with('<');
            self.map.omissions.extend(is_missed.then(|| Omission::File(name.into())));
            return None;
        };
        self.map.files.push(path);
        Some(self.map.files.len() - 1)
    }
}

/// Where a function's lines are in its code.
struct Layout<'f> {
    body: &'f Body,
    flow: &'f Flow,
    /// For each block.
    lines: Vec<Vec<Position>>,
    /// The blocks that end in a branch of the source, with its line.
    branches: Vec<(usize, Position)>,
}

impl<'f> Layout<'f> {
    fn of(
        body: &'f Body,
        flow: &'f Flow,
        threading: &Threading,
        locations: &Locations,
        is_from_gcc: bool,
    ) -> Self {
        let neuters = |pc: usize| {
            let guard = body.instructions[pc].guard;
            guard.is_some_and(|guard| threading.neutering_predicates.contains(&guard.predicate))
        };
        let mut is_join = vec![false; body.instructions.len()];
        for (_, instruction) in body.instructions.iter().enumerate().filter(|&(pc, _)| !neuters(pc)) {
            instruction.op.targets().iter().for_each(|&target| is_join[target as usize] = true);
        }
        let (mut lines, mut branches) = (vec![Vec::new(); flow.blocks.len()], Vec::new());
        let (mut rest, mut current) = (locations.all.iter().peekable(), None);
        // LLVM does not repeat a `.loc` for the block that comes next, such as the second test of a `switch`.
        let mut carried = None;
        for (pc, instruction) in body.instructions.iter().enumerate() {
            let (block, offset) = (flow.block_at[pc], body.origins[pc].offset as usize);
            current = current.filter(|_| !is_join[pc]);
            if neuters(pc) {
                continue;
            }
            while let Some(location) = rest.next_if(|location| location.instruction <= offset) {
                // Jumps come in after a line that has no code of its own.
                if !(flow.is_target[pc] && (location.precedes_label || location.instruction < offset)) {
                    current = Some(location.position).filter(|position| position.source.line != 0);
                    lines[block].extend(current);
                    carried = current.filter(|_| !is_from_gcc);
                }
            }
            match instruction.op {
                Op::Jump { target, .. } if instruction.guard.is_none() && target as usize == pc + 1 => {
                    current = None
                }
                Op::Jump { .. } | Op::Return | Op::Exit if instruction.guard.is_none() => {
                    (current, carried) = (None, None)
                }
                Op::Jump { .. } | Op::Return | Op::Exit | Op::Switch { .. } => {
                    let can_run = flow.blocks[block].weight.is_some();
                    branches.extend(
                        current.take().or(carried).filter(|_| can_run).map(|position| (block, position)),
                    );
                }
                _ => {}
            }
        }
        Layout { body, flow, lines, branches }
    }
}

struct Planner<'p> {
    plan: &'p mut Plan,
    /// For each number of a `.file`, its place in the map.
    files: &'p HashMap<u32, Option<usize>>,
    locations: &'p Locations<'p>,
    index: usize,
    is_from_gcc: bool,
}

impl Planner<'_> {
    fn function(&mut self, program: &Program, function: &Function, text: &[u8], strings: &DebugStrings) {
        let Ok(body) = lower_instructions(program, self.index, 0) else {
            // The device lacks one of its instructions, so it will never run.
            for location in &self.locations.all {
                self.add(location.position, Item::Line, |_| Formula::default());
            }
            return;
        };
        let threading = Threading::of(program, function, text, &body);
        let flow = Flow::of(&body, &threading);
        let layout = Layout::of(&body, &flow, &threading, self.locations, self.is_from_gcc);
        let name = host_name(&String::from_utf8_lossy(&function.name));
        let lines = self.blocks_of_lines(&layout);
        for (position, blocks) in &lines {
            self.add(*position, Item::Line, |this| this.arrivals(&layout, blocks));
        }
        self.functions(&layout, &lines, &name, strings);
        self.branches(&layout, &name);
    }

    /// Nothing is counted for a file that is not there.
    fn add(&mut self, at: Position, item: Item, formula: impl FnOnce(&mut Self) -> Formula) {
        if let Some(&Some(file)) = self.files.get(&at.source.file).filter(|_| at.source.line != 0) {
            let formula = formula(self);
            self.plan.map.entries.push(Entry { file, line: at.source.line, item, formula });
        }
    }

    /// The lines, in the order in which threads can come to them, and the blocks of each in the same order.
    fn blocks_of_lines(&self, layout: &Layout) -> Vec<(Position, Vec<usize>)> {
        let (mut lines, mut numbers) = (Vec::<(Position, Vec<usize>)>::new(), HashMap::default());
        for &block in &layout.flow.order {
            for &innermost in &layout.lines[block] {
                for position in self.locations.chain(innermost) {
                    let number = *numbers.entry(position).or_insert(lines.len());
                    match lines.get_mut(number) {
                        None => lines.push((position, vec![block])),
                        Some((_, blocks)) if blocks.last() == Some(&block) => break,
                        Some((_, blocks)) => blocks.push(block),
                    }
                }
            }
        }
        lines
    }

    fn functions(
        &mut self,
        layout: &Layout,
        lines: &[(Position, Vec<usize>)],
        name: &str,
        strings: &DebugStrings,
    ) {
        let mut copies = BTreeMap::new();
        for (position, blocks) in lines.iter().filter(|(position, _)| position.source.line != 0) {
            let (start, last_line, _) = copies.entry(position.copy).or_insert((*position, 0, blocks[0]));
            if position.source.file == start.source.file {
                *last_line = position.source.line.max(*last_line);
            }
        }
        for (copy, (start, last_line, first_block)) in copies {
            let (name, block) = match copy.checked_sub(1) {
                None => (name.into(), 0),
                Some(number) => match strings.get(self.locations.inlined[number].name) {
                    // Triton gives all inlined code its kernel's name.
                    Some(own) if own != name.as_bytes() => {
                        (String::from_utf8_lossy(own).into_owned(), first_block)
                    }
                    _ => continue,
                },
            };
            self.add(start, Item::Function { name, last_line }, |this| {
                Formula::of([this.runs(layout, block)])
            });
        }
    }

    fn branches(&mut self, layout: &Layout, function: &str) {
        let mut numbers = HashMap::default();
        for &(block, position) in &layout.branches {
            let number = *numbers.entry(position.source).and_modify(|number| *number += 1).or_insert(0);
            if matches!(self.files.get(&position.source.file), Some(Some(_))) {
                for (way, (_, formula)) in (0..).zip(self.ways(layout, block)) {
                    self.add(position, Item::Branch { function: function.into(), number, way }, |_| formula);
                }
            }
        }
    }

    /// The first of the counters at a site, which is made when it is first needed.
    fn counter(&mut self, layout: &Layout, block: usize, pc: usize, arrival: Arrival) -> u32 {
        let (choice, last_choice) = match &layout.body.instructions[pc].op {
            Op::Switch { index, targets } if arrival == Arrival::Choosing => (*index, targets.len() as u32),
            _ => (ZERO, 0),
        };
        let (plan, weight) = (&mut *self.plan, layout.flow.blocks[block].weight.unwrap_or_default());
        let make = || {
            let first = plan.counters as u32;
            plan.counters += last_choice as usize + 1;
            Counter { first, choice, last_choice, weight }
        };
        plan.sites[self.index].0.entry((pc, arrival)).or_insert_with(make).first
    }

    /// The counter of a block.
    fn runs(&mut self, layout: &Layout, block: usize) -> u32 {
        match layout.flow.blocks[block].range.start {
            // A function's first instruction must stay the one that makes its frame.
            0 => self.counter(layout, 0, 1, Arrival::FallingThrough),
            start if layout.flow.is_target[start] => self.counter(layout, block, start, Arrival::Any),
            start => self.counter(layout, block, start, Arrival::FallingThrough),
        }
    }

    /// The ways out of a block: where each leads, if that is in this function, and how often it is taken.
    fn ways(&mut self, layout: &Layout, block: usize) -> Vec<(Option<usize>, Formula)> {
        let end = layout.flow.blocks[block].range.end;
        let (last, mut ways) = (&layout.body.instructions[end - 1], Vec::new());
        let mut rest = Formula::of([self.runs(layout, block)]);
        if last.falls_through() {
            let next = layout.flow.block_at[end];
            let is_certain = last.guard.is_none() && !matches!(last.op, Op::Call(_));
            let formula = match is_certain && layout.flow.is_target[end] {
                true => rest.clone(),
                false => Formula::of([self.counter(layout, next, end, Arrival::FallingThrough)]),
            };
            rest = rest.minus(formula.clone());
            ways.push((Some(next), formula));
        }
        match &last.op {
            &Op::Jump { target, .. } => ways.push((Some(layout.flow.block_at[target as usize]), rest)),
            Op::Return | Op::Exit => ways.push((None, rest)),
            Op::Switch { targets, .. } => {
                let mut cases = BTreeMap::<_, Vec<_>>::new();
                for (counter, &target) in
                    (self.counter(layout, block, end - 1, Arrival::Choosing)..).zip(targets)
                {
                    cases.entry(layout.flow.block_at[target as usize]).or_default().push(counter);
                }
                ways.extend(cases.into_iter().map(|(to, counters)| (Some(to), Formula::of(counters))));
            }
            _ => {}
        }
        ways
    }

    /// How often threads come to some blocks from outside them, or go round a loop of one of them.
    fn arrivals(&mut self, layout: &Layout, blocks: &[usize]) -> Formula {
        let counters: Vec<_> = blocks.iter().map(|&block| self.runs(layout, block)).collect();
        let mut formula = Formula::of(counters.iter().copied());
        if blocks.len() == 1 {
            return formula;
        }
        let members: BTreeSet<_> = blocks.iter().copied().collect();
        for &block in blocks {
            let stays = |to: usize| to != block && members.contains(&to);
            let last = layout.flow.blocks[block].range.end - 1;
            if layout.body.successors(last).any(|pc| stays(layout.flow.block_at[pc])) {
                let inner = self.ways(layout, block).into_iter().filter(|(to, _)| to.is_some_and(stays));
                formula = inner.fold(formula, |formula, (_, way)| formula.minus(way));
            }
        }
        Formula { least: counters, ..formula }
    }
}
