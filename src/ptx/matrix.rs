//! What the mnemonics of `mma`, `wmma`, `ldmatrix`, `stmatrix` and `movmatrix` say, and which of them exist.

use crate::mnemonic::Mnemonic;
use crate::types::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    Tf32,
    F32,
    F64,
    E4m3,
    E5m2,
    S32,
    S8,
    U8,
    S4,
    U4,
    B1,
}

use Element::*;

impl Element {
    fn named(name: &str) -> Option<Element> {
        let names = "f16 bf16 tf32 f32 f64 e4m3 e5m2 s32 s8 u8 s4 u4 b1".split(' ');
        let all = [F16, Bf16, Tf32, F32, F64, E4m3, E5m2, S32, S8, U8, S4, U4, B1];
        names.zip(all).find(|(known, _)| *known == name).map(|(_, element)| element)
    }

    pub fn bits(self) -> usize {
        match self {
            F64 => 64,
            Tf32 | F32 | S32 => 32,
            F16 | Bf16 => 16,
            E4m3 | E5m2 | S8 | U8 => 8,
            S4 | U4 => 4,
            B1 => 1,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, S32 | S8 | U8 | S4 | U4)
    }
}

/// A is `m` by `k`, and B is `k` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    fn named(name: &str) -> Option<Shape> {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some(Shape { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? })
    }

    /// Whether `wmma` has it for inputs of a type.
    fn suits_wmma(self, input: Element) -> bool {
        match (self.m, self.n, self.k) {
            (16, 16, 16) | (8, 32, 16) | (32, 8, 16) => matches!(input, F16 | Bf16 | S8 | U8),
            (16, 16, 8) => input == Tf32,
            (8, 8, 4) => input == F64,
            (8, 8, 32) => matches!(input, S4 | U4),
            (8, 8, 128) => input == B1,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    A,
    B,
    /// C or D.
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Dense,
    /// A holds half of its elements, and metadata says which.
    Sparse {
        is_ordered: bool,
    },
    /// `mma.m8n8k4` on `f16`, in which each quarter of the warp has a product of its own.
    Quads,
    Wmma,
}

/// A matrix that the lanes of a warp hold together.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub family: Family,
    pub role: Role,
    pub shape: Shape,
    pub element: Element,
    pub is_row_major: bool,
}

impl Fragment {
    /// The rows and columns that are held. B counts as transposed, so that both inputs have `k` last.
    pub fn size(&self) -> (usize, usize) {
        let (Shape { m, n, k }, copies) = (self.shape, if self.family == Family::Quads { 4 } else { 1 });
        match self.role {
            Role::A if matches!(self.family, Family::Sparse { .. }) => (m, k / 2),
            Role::A => (m * copies, k),
            Role::B => (n * copies, k),
            Role::Sum => (m * copies, n),
        }
    }

    /// The registers of each lane that it fills. Those for `f64` have 64 bits, and all others 32.
    pub fn distinct_registers(&self) -> usize {
        let ((rows, columns), bits) = (self.size(), self.element.bits());
        rows * columns * bits / bits.max(32) / 32
    }

    /// Those that an instruction names. `wmma` repeats its `f16` inputs, since Volta needed that.
    pub fn registers(&self) -> usize {
        let repeats = self.family == Family::Wmma && self.role != Role::Sum && self.element == F16;
        if repeats { 8 } else { self.distinct_registers() }
    }
}

/// D = A × B + C
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub a: Fragment,
    pub b: Fragment,
    pub c: Fragment,
    pub d: Fragment,
    /// `.satfinite`
    pub saturates: bool,
    /// For `f64`, as in `rz`.
    pub rounding: &'static str,
    /// Single bits are combined by `.xor`, and not by `.and`.
    pub is_exclusive: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Matrix {
    Product(Product),
    /// `wmma.load` and `wmma.store`
    Tile {
        fragment: Fragment,
        is_load: bool,
        space: Option<Space>,
    },
    /// `ldmatrix` and `stmatrix`, on so many 8 by 8 matrices.
    Rows {
        count: usize,
        transposes: bool,
        is_load: bool,
        space: Option<Space>,
    },
    /// `movmatrix`
    Transpose,
}

impl Matrix {
    pub fn is_opcode(opcode: &str) -> bool {
        matches!(opcode, "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix")
    }

    /// Claims the modifiers. `None` unless some GPU up to sm_90 has the instruction.
    pub fn named(m: &mut Mnemonic) -> Option<Matrix> {
        // `wmma` came before `.aligned` did.
        if !(m.flag("sync") & (m.flag("aligned") | (m.name == "wmma"))) {
            return None;
        }
        let is_8_by_8 = m.name.ends_with("matrix") && m.flag("m8n8") && m.flag("b16");
        let matrix = match m.name {
            "mma" => Matrix::Product(product(m)?),
            "wmma" => match m.one_of(&["mma", "load", "store"])? {
                "mma" => Matrix::Product(product(m)?),
                action => tile(m, action == "load")?,
            },
            _ if !is_8_by_8 => return None,
            "movmatrix" => m.flag("trans").then_some(Matrix::Transpose)?,
            name => Matrix::Rows {
                count: m.one_of(&["x1", "x2", "x4"])?[1..].parse().ok()?,
                transposes: m.flag("trans"),
                is_load: name == "ldmatrix",
                space: m.one_of(&["shared", "shared::cta"]).map(|_| Space::Shared),
            },
        };
        m.is_understood().then_some(matrix)
    }
}

fn is_row_major(m: &mut Mnemonic) -> Option<bool> {
    Some(m.one_of(&["row", "col"])? == "row")
}

fn tile(m: &mut Mnemonic, is_load: bool) -> Option<Matrix> {
    let role = match m.one_of(if is_load { &["a", "b", "c"] } else { &["d"] })? {
        "a" => Role::A,
        "b" => Role::B,
        _ => Role::Sum,
    };
    let (is_row_major, shape, element) = (is_row_major(m)?, m.claim(Shape::named)?, m.claim(Element::named)?);
    let inputs: &[Element] = match (role, element) {
        (Role::Sum, F16) => &[F16],
        (Role::Sum, F32) => &[F16, Tf32, S4, B1],
        (Role::Sum, S32) => &[S8, S4, B1],
        (Role::Sum, F64) => &[F64],
        (Role::Sum, _) => &[],
        (_, S4 | U4 | B1) if is_row_major != (role == Role::A) => &[],
        _ => &[element],
    };
    let space = m.one_of(&["global", "shared", "shared::cta"]).and_then(|name| Space::named(name.as_bytes()));
    let fragment = Fragment { family: Family::Wmma, role, shape, element, is_row_major };
    inputs.iter().any(|&input| shape.suits_wmma(input)).then_some(Matrix::Tile { fragment, is_load, space })
}

fn product(m: &mut Mnemonic) -> Option<Product> {
    let (shape, orders) = (m.claim(Shape::named)?, [is_row_major(m)?, is_row_major(m)?]);
    let types: Vec<_> = std::iter::from_fn(|| m.claim(Element::named)).collect();
    let [d, a, b, c] = match (m.name, &types[..]) {
        ("wmma", &[d, c]) => [d, F16, F16, c],
        ("wmma", [_, F16, ..]) => return None,
        _ => types.try_into().ok()?,
    };
    let family = match m.name {
        "wmma" => Family::Wmma,
        _ if a == F16 && shape == (Shape { m: 8, n: 8, k: 4 }) => Family::Quads,
        _ => match m.one_of(&["sp", "sp::ordered_metadata"]) {
            Some(modifier) => Family::Sparse { is_ordered: modifier != "sp" },
            None => Family::Dense,
        },
    };
    // The bits in a row of A.
    let depth = shape.k.checked_mul(a.bits())?;
    let has_shape = match (family, shape.m, shape.n) {
        (Family::Wmma, ..) => shape.suits_wmma(a),
        (Family::Quads, ..) => true,
        (Family::Dense, 8, 8) => {
            if a == F64 {
                shape.k == 4
            } else {
                depth == 128 && (a.is_integer() || a == B1)
            }
        }
        (Family::Dense, 16, 8) => {
            if a == F64 {
                matches!(shape.k, 4 | 8 | 16)
            } else {
                matches!(depth, 128 | 256)
            }
        }
        (Family::Sparse { .. }, 16, 8) => match a {
            F64 | B1 => false,
            E4m3 | E5m2 => depth == 512,
            _ => matches!(depth, 256 | 512),
        },
        _ => false,
    };
    let has_types = match (a, b, c, d) {
        (F16, F16, F16 | F32, F16 | F32) => {
            c == d || family == Family::Wmma || (family == Family::Quads && d == F32)
        }
        (Bf16, Bf16, F32, F32) | (Tf32, Tf32, F32, F32) | (F64, F64, F64, F64) | (B1, B1, S32, S32) => true,
        (E4m3 | E5m2, E4m3 | E5m2, F32, F32) => true,
        (E4m3 | E5m2, E4m3 | E5m2, F16, F16) => family == Family::Dense,
        (S8 | U8, S8 | U8, S32, S32) | (S4 | U4, S4 | U4, S32, S32) => a == b || family != Family::Wmma,
        _ => false,
    };
    let has_orders =
        orders == [true, false] || family == Family::Quads || (family == Family::Wmma && a.bits() >= 8);
    let fragment = |role, element, is_row_major| Fragment { family, role, shape, element, is_row_major };
    let is_exclusive = a == B1 && m.one_of(&["and", "xor"]).filter(|_| m.flag("popc"))? == "xor";
    (has_shape && has_types && has_orders).then(|| Product {
        a: fragment(Role::A, a, orders[0]),
        b: fragment(Role::B, b, orders[1]),
        c: fragment(Role::Sum, c, true),
        d: fragment(Role::Sum, d, true),
        saturates: (a.is_integer() || (family == Family::Wmma && a == F16)) && m.flag("satfinite"),
        rounding: (a == F64).then(|| m.one_of(&["rn", "rz", "rm", "rp"])).flatten().unwrap_or("rn"),
        is_exclusive,
    })
}

impl Product {
    /// How many of each four lanes hold the metadata of a sparse A. The selector says which.
    pub fn metadata_lanes(&self) -> usize {
        let Fragment { shape, element, .. } = self.a;
        shape.k * element.bits() / if element.bits() >= 16 { 256 } else { 128 }
    }
}
