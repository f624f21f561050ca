//! Finds the registers that are only ever read as single-precision numbers. Nothing can tell one NaN from
//! another in those, so generated code need not give theirs a GPU's bits.

use super::register_set::RegisterSet;
use crate::ir::{Body, Compute, Op, Reg};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Primitive};

fn ignores_payloads(Primitive { operator, ty }: Primitive) -> bool {
    use Operator::*;
    ty == Type::F32
        && match operator {
            Add | Subtract | Multiply | MultiplyAdd | Divide | Reciprocal | SquareRoot => true,
            Negate | Absolute | Minimum | Maximum | Compare(_) | Set(_) => true,
            Convert(to, _) => to.is_integer(),
            _ => false,
        }
}

pub fn read_only_as_numbers(body: &Body) -> RegisterSet {
    let is_word = |register: Reg| body.types[register as usize].bits == 32;
    let mut numbers =
        RegisterSet::of(body, (0..body.types.len() as Reg).filter(|&register| is_word(register)));
    // The registers whose bits are read, and for each register those that are copied into it.
    let (mut exposed, mut copied) = (Vec::new(), vec![Vec::new(); body.types.len()]);
    for (pc, instruction) in body.instructions.iter().enumerate() {
        match instruction.op {
            Op::Compute(Compute { primitive: Some(primitive), .. }) if ignores_payloads(primitive) => {}
            Op::Compute(Compute {
                primitive: Some(Primitive { operator: Operator::Move | Operator::Select, ty }),
                d,
                sources,
                ..
            }) if ty.bits == 32 && is_word(d) => copied[d as usize].extend(sources),
            _ => exposed.extend(body.reads(pc)),
        }
    }
    while let Some(register) = exposed.pop() {
        numbers.set(register, false);
        exposed.append(&mut copied[register as usize]);
    }
    numbers
}
