//! NumPy's `.npy` files.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::ptx::float::Format;
use crate::ptx::types::{Kind, Type};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;
/// The parser of the header backtracks, and takes exponential time over nested brackets.
const DEEPEST_NESTING: i32 = 8;
const TOO_LARGE: &str = "the .npy header is damaged: the array's size overflows";

/// Splits a file into its header and the array's bytes, which a kernel can take as they are.
pub fn split(file: &[u8]) -> Result<(&[u8], &[u8]), String> {
    if !file.starts_with(MAGIC) {
        let hint =
            if file.starts_with(b"PK") { "; take one array out of an .npz file with unzip -p" } else { "" };
        return Err(format!("this is not a NumPy .npy file{hint}"));
    }
    check_header_size(file)?;
    let mut data = file;
    let header = NpyHeader::from_reader(&mut data).map_err(|error| {
        format!("the .npy header is damaged: {}", error.to_string().lines().next().unwrap_or_default())
    })?;
    let dtype = header.dtype();
    if dtype.uses_pickled_array() {
        return Err("the array holds Python objects, not numbers".into());
    }
    if is_big_endian(&dtype) {
        return Err("the array is big-endian; convert it with a.astype(a.dtype.newbyteorder('<'))".into());
    }
    if header.order() == Order::Fortran && header.shape().iter().filter(|&&length| length > 1).count() > 1 {
        let advice = "save numpy.ascontiguousarray(a), or a.T for a kernel that takes columns";
        return Err(format!("the array is in Fortran order; {advice}"));
    }
    let item = dtype.num_bytes().map(|size| size as u64);
    match item.and_then(|item| header.shape().iter().try_fold(item, |size, &length| size.checked_mul(length)))
    {
        Some(size) if size == data.len() as u64 => Ok((&file[..file.len() - data.len()], data)),
        Some(size) => Err(format!("the header promises {size} bytes of data, and there are {}", data.len())),
        None => Err(TOO_LARGE.into()),
    }
}

fn check_header_size(file: &[u8]) -> Result<(), String> {
    let (length, text) = match file[MAGIC.len()..] {
        [1, _, a, b, ref text @ ..] => (usize::from(u16::from_le_bytes([a, b])), text),
        [_, _, a, b, c, d, ref text @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, text),
        _ => return Err("the .npy header is cut short".into()),
    };
    let text = text.get(..length).ok_or("the .npy header is cut short")?;
    let steps = text.iter().map(|byte| i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte)));
    let is_deep = steps
        .scan(0, |depth, step| {
            *depth += step;
            Some(*depth)
        })
        .any(|depth| depth > DEEPEST_NESTING);
    if length > LONGEST_HEADER || is_deep {
        return Err("the .npy header is too complex".into());
    }
    // The parser multiplies a shape's lengths without checking.
    let product = |tuple: &str| {
        let mut lengths = tuple.split(',').filter_map(|length| length.trim().parse::<u64>().ok());
        lengths.try_fold(1, |product, length| length.max(1).checked_mul(product))
    };
    if String::from_utf8_lossy(text).split(['(', ')', '[', ']']).any(|tuple| product(tuple).is_none()) {
        return Err(TOO_LARGE.into());
    }
    Ok(())
}

/// The type of the numbers that an array of this header holds. A complex one has two floats.
pub fn element(mut header: &[u8]) -> Option<Type> {
    let DType::Plain(ty) = NpyHeader::from_reader(&mut header).ok()?.dtype() else { return None };
    let (letter, bits) = match ty.type_char() {
        TypeChar::Int => ('s', 8 * ty.size_field()),
        TypeChar::Uint | TypeChar::Bool => ('u', 8 * ty.size_field()),
        TypeChar::Float => ('f', 8 * ty.size_field()),
        TypeChar::Complex => ('f', 4 * ty.size_field()),
        _ => return None,
    };
    Type::named(format!("{letter}{bits}").as_bytes())
}

fn is_big_endian(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(ty) => ty.endianness() == Endianness::Big,
        DType::Array(_, element) => is_big_endian(element),
        DType::Record(fields) => fields.iter().any(|field| is_big_endian(&field.dtype)),
    }
}

/// The header of an array in C order. NumPy has no `bf16`.
pub fn header(ty: Type, shape: &[u64]) -> Option<Vec<u8>> {
    let letter = match ty.kind {
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Float(Format::Brain) => return None,
        _ => 'f',
    };
    let (order, size) = (if ty.bytes() == 1 { '|' } else { '<' }, ty.bytes());
    let lengths = shape.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!(
        "{{'descr': '{order}{letter}{size}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}"
    );
    let before = MAGIC.len() + 4;
    let width = (before + text.len() + 1).next_multiple_of(64) - before - 1;
    let length = u16::try_from(width + 1).ok()?.to_le_bytes();
    Some([MAGIC, &[1, 0], &length, format!("{text:width$}\n").as_bytes()].concat())
}
