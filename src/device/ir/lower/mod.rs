//! Turns a function's text into the typed form.

mod builder;
mod collective;
mod compute;
mod control;
mod operand;
mod scope;
mod special;
mod statement;
mod transfer;

use super::body::Body;
use crate::load::{Definition, Program};
use crate::ptx::demangle::describe;
use crate::ptx::error::Result;
use builder::Builder;

/// `red_zone` bytes are left unused around each `.local` variable.
pub fn lower(program: &Program, function: usize, red_zone: u64) -> Result<Body> {
    let function = &program.functions[function];
    let (unit, code) = match &function.definition {
        Definition::Driver(builtin) => return Ok(builder::wrapper(*builtin, &function.signature)),
        Definition::Text { unit, code } => (&program.units[*unit], code),
    };
    // Parameters stay in registers unless the address of one is taken, which shows only on the way.
    let mut parameters_in_memory = false;
    loop {
        let mut builder = Builder::new(program, unit, code.clone(), red_zone, parameters_in_memory);
        let lowered = builder.function();
        lowered.map_err(|error| {
            unit.source.error(&error).note(format!("in function {}", describe(&function.name)))
        })?;
        if builder.parameters_in_memory == parameters_in_memory {
            return Ok(builder.body);
        }
        parameters_in_memory = true;
    }
}
