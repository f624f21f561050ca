//! A program's functions in the typed form, each lowered when it is first needed.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use crate::analysis::{arrange, mark_leader};
use crate::coverage::Counters;
use crate::ir::{Body, Op, Rows, lower};
use crate::load::{Definition, Program};
use crate::ptx::error::{Error, Result};
use crate::ptx::types::Space;

pub struct Code {
    pub program: Program,
    bodies: Vec<OnceLock<Result<Body>>>,
    red_zone: u64,
    pub counters: Option<Counters>,
}

impl Code {
    pub fn new(program: Program, red_zone: u64, counters: Option<Counters>) -> Code {
        Code {
            bodies: program.functions.iter().map(|_| OnceLock::new()).collect(),
            program,
            red_zone,
            counters,
        }
    }

    #[inline]
    pub fn body(&self, function: usize) -> Result<&Body, &Error> {
        let make = || {
            let mut body = lower(&self.program, function, self.red_zone)?;
            self.counters.iter().for_each(|counters| counters.insert_into(function, &mut body));
            arrange(&mut body, &|callee| self.program.calls.by_direct_calls(callee).is_watchful);
            mark_leader(&self.program.functions[function].name, &mut body);
            body.rows = Rows::of(&body.types, &body.is_constant);
            Ok(body)
        };
        self.bodies[function].get_or_init(make).as_ref()
    }

    /// A function's body, and those of all that it names, directly or not.
    pub fn reachable(&self, function: usize) -> impl Iterator<Item = Result<&Body, &Error>> {
        let (mut seen, mut pending) = (HashSet::from_iter([function]), vec![function]);
        std::iter::from_fn(move || {
            let body = self.body(pending.pop()?);
            pending.extend(
                body.iter().flat_map(|body| &body.functions_named).filter(|&&named| seen.insert(named)),
            );
            Some(body)
        })
    }

    /// Where the `.shared` variables lie that a kernel can reach.
    pub fn shared_variables(&self, kernel: usize) -> Vec<Range<u64>> {
        let named: HashSet<_> =
            self.reachable(kernel).flatten().flat_map(|body| &body.variables_named).collect();
        let variables = named.into_iter().map(|&index| &self.program.variables[index]);
        let shared = variables.filter(|variable| variable.space == Space::Shared);
        shared.map(|variable| variable.address..variable.address + variable.size).collect()
    }

    /// Their bytes, which count against a GPU's limit.
    pub fn static_shared_bytes(&self, kernel: usize) -> u64 {
        self.shared_variables(kernel).iter().map(|range| range.end - range.start).sum()
    }

    /// The module that defines a function. The driver's own have none.
    pub fn unit_of(&self, function: usize) -> Option<usize> {
        match self.program.functions[function].definition {
            Definition::Text { unit, .. } => Some(unit),
            Definition::Driver(_) => None,
        }
    }

    /// Whether direct calls lead from a kernel to recursion or to `alloca`, so that a GPU's compiler
    /// cannot tell how much stack it needs. What lies behind an indirect call is not looked at.
    pub fn has_unbounded_stack(&self, kernel: usize) -> bool {
        enum Step {
            Enter(usize),
            Leave(usize),
        }
        let (mut is_on_path, mut steps) = (HashMap::default(), vec![Step::Enter(kernel)]);
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(function) => _ = is_on_path.insert(function, false),
                Step::Enter(function) => match is_on_path.get(&function) {
                    Some(true) => return true,
                    Some(false) => {}
                    None => {
                        is_on_path.insert(function, true);
                        steps.push(Step::Leave(function));
                        let instructions =
                            self.body(function).into_iter().flat_map(|body| &body.instructions);
                        for (pc, instruction) in instructions.enumerate() {
                            match &instruction.op {
                                Op::Reserve { .. } if pc > 0 => return true,
                                Op::Call(call) => steps.extend(call.callee.function().map(Step::Enter)),
                                _ => {}
                            }
                        }
                    }
                },
            }
        }
        false
    }

    /// The stack that one call of a function takes, without its red zones.
    pub fn frame_bytes(&self, function: usize) -> u64 {
        let Ok(body) = self.body(function) else { return 0 };
        let Op::Reserve { bytes, .. } = body.instructions[0].op else { return 0 };
        let red_zones = self.red_zone * (body.locals.len() as u64 + 1);
        body.constant(bytes).unwrap_or(0).saturating_sub(red_zones)
    }
}
