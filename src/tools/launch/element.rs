//! Whether a buffer holds what a C++ parameter points to.

use crate::ptx::types::{Kind, Type};

/// Each C++ type with its name as one of CUDA's vectors, such as `uint4`.
const ELEMENTS: [(&str, &str, &str); 18] = [
    ("bool", "", "u8"),
    ("char", "char", "s8"),
    ("signed char", "", "s8"),
    ("unsigned char", "uchar", "u8"),
    ("short", "short", "s16"),
    ("unsigned short", "ushort", "u16"),
    ("int", "int", "s32"),
    ("unsigned int", "uint", "u32"),
    ("long", "long", "s64"),
    ("unsigned long", "ulong", "u64"),
    ("long long", "longlong", "s64"),
    ("unsigned long long", "ulonglong", "u64"),
    ("__half", "__half", "f16"),
    ("_Float16", "", "f16"),
    ("half", "", "f16"),
    ("__nv_bfloat16", "__nv_bfloat16", "bf16"),
    ("float", "float", "f32"),
    ("double", "double", "f64"),
];

/// The numbers that `float const*`, `float4` or `float (*) [8]` consists of. `None` for a structure,
/// `void` or a pointer to pointers.
pub fn of(source_type: &str) -> Option<Type> {
    if source_type.matches(['*', '&']).count() > 1 {
        return None;
    }
    let name = source_type.split(['*', '&', '(']).next()?.split_whitespace();
    let name =
        name.filter(|word| !["const", "volatile", "restrict"].contains(word)).collect::<Vec<_>>().join(" ");
    let vector = name.strip_suffix(['1', '2', '3', '4']).filter(|stem| !stem.is_empty());
    let (.., ty) = ELEMENTS.iter().find(|(scalar, stem, _)| name == *scalar || vector == Some(stem))?;
    Type::named(ty.as_bytes())
}

/// Signed and unsigned integers have the same bits, and a 16-bit float may travel as an integer.
pub fn agrees(given: Type, wanted: Type) -> bool {
    let is_float = |ty: Type| matches!(ty.kind, Kind::Float(_));
    given.bits == wanted.bits
        && if is_float(wanted) { given == wanted } else { !is_float(given) || given.bits == 16 }
}
