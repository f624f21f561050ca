//! The forms of the matrix instructions, whose operands follow from their shapes and types.

use super::gate::Gate;
use super::table::{Form, Wanted, is_ignored, wanted};
use crate::matrix::{Element, Family, Fragment, Matrix, Product};
use crate::mnemonic::Mnemonic;

pub fn form(mnemonic: &str) -> Option<Form> {
    let mut words: Vec<_> = mnemonic.split('.').filter(|word| !is_ignored(word)).collect();
    words.dedup_by(|later, earlier| later == earlier && matches!(*later, "sync" | "aligned" | "trans"));
    let matrix = Matrix::named(&mut Mnemonic::new(&words.join(".")))?;
    let registers = |pattern, count: usize| wanted(pattern, &[], Some(count));
    let of = |fragment: Fragment, is_result| match (fragment.element == Element::F64, is_result) {
        (true, true) => registers("={b64}", fragment.registers()),
        (true, false) => registers("{b64}", fragment.registers()),
        (false, true) => registers("={b32}", fragment.registers()),
        (false, false) => registers("{b32}", fragment.registers()),
    };
    let (address, mut withdrawn, mut optional) = (Some(Wanted::Address), None, 0);
    let (mut gate, operands, space) = match matrix {
        Matrix::Product(product @ Product { a, b, c, d, saturates, .. }) => {
            let mut operands = vec![of(d, true), of(a, false), of(b, false), of(c, false)];
            if matches!(a.family, Family::Sparse { .. }) {
                let selectors = ["0|1|2|3", "0|1", "0"][product.metadata_lanes() / 2];
                operands.extend([registers("b32", 1), Some(Wanted::OneOf(selectors))]);
            }
            withdrawn = (saturates && !a.element.is_integer()).then_some(Gate::new(0, 6, 5));
            (gate_of_product(&product), operands, None)
        }
        Matrix::Tile { fragment, is_load, space } => {
            let (data, stride) = (of(fragment, is_load), registers("u32", 1));
            optional = 1;
            (
                gate_of_wmma(fragment),
                if is_load { vec![data, address, stride] } else { vec![address, data, stride] },
                space,
            )
        }
        Matrix::Rows { count, is_load: true, space, .. } => {
            (Gate::new(75, 6, 5), vec![registers("={b32}", count), address], space)
        }
        Matrix::Rows { count, space, .. } => {
            (Gate::new(90, 7, 8), vec![address, registers("{b32}", count)], space)
        }
        Matrix::Transpose => (Gate::new(75, 7, 8), vec![registers("=b32", 1), registers("b32", 1)], None),
    };
    if words.contains(&"shared::cta") {
        gate = gate.and(Gate::new(0, 7, 8));
    }
    if words.contains(&"aligned") {
        gate = gate.and(Gate::new(0, 6, 3));
    } else {
        withdrawn = Some(Gate::new(0, 6, 3));
    }
    Some(Form {
        gate,
        withdrawn,
        fewest_operands: operands.len() - optional,
        operands: operands.into_iter().collect(),
        spaces: space.into_iter().collect(),
    })
}

fn gate_of_wmma(Fragment { shape, element, .. }: Fragment) -> Gate {
    match (element, shape.k) {
        (Element::Bf16, _) | (_, ..=8) => Gate::new(80, 7, 0),
        (_, 32..) => Gate::new(75, 6, 3),
        _ if element.is_integer() => Gate::new(72, 6, 3),
        _ => Gate::new(70, 6, u32::from(shape.m != 16)),
    }
}

fn gate_of_product(&Product { a, d, is_exclusive, .. }: &Product) -> Gate {
    let gate = match (a.family, a.element, a.shape.m, a.shape.k) {
        (Family::Wmma, ..) => gate_of_wmma(a),
        (Family::Quads, ..) => Gate::new(70, 6, 4),
        (_, Element::E4m3 | Element::E5m2, _, k) => {
            Gate::new(89, 8, if k == 16 || d.element == Element::F16 { 7 } else { 4 })
        }
        (Family::Sparse { .. }, ..) => Gate::new(80, 7, 1),
        (_, Element::F64, 16, _) => Gate::new(90, 7, 8),
        (_, Element::B1, 8, _) => Gate::new(75, 7, 0),
        (_, Element::F16, _, 8) | (_, _, 8, 16..) => Gate::new(75, 6, 5),
        _ => Gate::new(80, 7, 0),
    };
    match a.family {
        Family::Sparse { is_ordered: true } => gate.and(Gate::new(80, 8, 5)),
        _ if a.element == Element::B1 && !is_exclusive => gate.and(Gate::new(80, 7, 1)),
        _ => gate,
    }
}
