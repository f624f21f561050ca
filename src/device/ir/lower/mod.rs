//! Turns a function's text into the typed form.

mod builder;
mod collective;
mod compute;
mod control;
mod matrix;
mod mbarrier;
mod operand;
mod saved;
mod scope;
mod special;
mod statement;
mod texture;
mod transfer;

use super::body::Body;
use crate::load::{Definition, Program};
use crate::ptx::demangle::brief;
use crate::ptx::error::Result;
use builder::Builder;

/// `red_zone` bytes are left unused around each `.local` variable.
pub fn lower(program: &Program, index: usize, red_zone: u64) -> Result<Body> {
    let mut body = lower_instructions(program, index, red_zone)?;
    saved::reserve_for_registers(program, index, &mut body, red_zone);
    Ok(body)
}

/// The same, but the frame has no room for saved registers, which it may take a compiler to find out.
pub fn lower_instructions(program: &Program, index: usize, red_zone: u64) -> Result<Body> {
    let function = &program.functions[index];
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
            unit.source.error(&error).note(format!("in function {}", brief(&function.name)))
        })?;
        if builder.parameters_in_memory == parameters_in_memory {
            return Ok(builder.body);
        }
        parameters_in_memory = true;
    }
}
