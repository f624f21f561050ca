//! A program's functions in the typed form, each lowered when it is first needed.

use std::sync::OnceLock;

use foldhash::HashSet;

use crate::analysis::arrange;
use crate::ir::{Body, lower};
use crate::load::Program;
use crate::ptx::error::{Error, Result};
use crate::ptx::types::Space;

pub struct Code {
    pub program: Program,
    bodies: Vec<OnceLock<Result<Body>>>,
    red_zone: u64,
}

impl Code {
    pub fn new(program: Program, red_zone: u64) -> Code {
        Code { bodies: program.functions.iter().map(|_| OnceLock::new()).collect(), program, red_zone }
    }

    #[inline]
    pub fn body(&self, function: usize) -> Result<&Body, &Error> {
        let make = || {
            let mut body = lower(&self.program, function, self.red_zone)?;
            arrange(&mut body);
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

    /// The bytes of the `.shared` variables that a kernel can reach, which count against a GPU's limit.
    pub fn static_shared_bytes(&self, kernel: usize) -> u64 {
        let named: HashSet<_> =
            self.reachable(kernel).flatten().flat_map(|body| &body.variables_named).collect();
        let variables = named.into_iter().map(|&index| &self.program.variables[index]);
        variables.filter(|variable| variable.space == Space::Shared).map(|variable| variable.size).sum()
    }
}
