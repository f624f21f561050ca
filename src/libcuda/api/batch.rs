//! Copies in batches and with attributes, and a stream's operations on single words.

use std::sync::Arc;

use super::copy;
use super::copy_order::{self, When};
use crate::array;
use crate::boundary::{Address, In, Out};
use crate::command::Command;
use crate::handle::Handle;
use crate::message::explain;
use crate::status::{Error, Status, require};
use crate::stream::Stream;
use crate::transfer::{End, Shape, Side};
use crate::word::{WordOperation, WordOperations};

const MOST_WORD_OPERATIONS: u32 = 255;
// `CUmemcpy3DOperandType`
const POINTER_OPERAND: u32 = 1;
const ARRAY_OPERAND: u32 = 2;

/// `CUmemcpyAttributes`. Only the order is checked, since pageable memory is always read at once.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Attributes {
    source_order: u32,
    hints: [u32; 5],
}

/// `CUmemcpy3DOperand`. An array has its handle in `start`, and an offset in the last three fields.
#[derive(Clone, Copy)]
#[repr(C)]
struct Operand {
    kind: u32,
    start: Address,
    row_length: u64,
    layer_height: u64,
    hint: u64,
}

/// `CUDA_MEMCPY3D_BATCH_OP`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Cuboid {
    from: Operand,
    to: Operand,
    extent: [u64; 3],
    source_order: u32,
    flags: u32,
}

fn check(source_order: u32, stream: Handle) -> Status {
    require((1..=3).contains(&source_order) && !Stream::find(stream)?.is_legacy())
}

pub fn line(to: Address, from: Address, size: u64, attributes: In<Attributes>, stream: Handle) -> Status {
    require((1..=3).contains(&attributes.get()?.source_order))?;
    copy::any(to, from, size, When::InStream(stream))
}

/// The copies have no order among themselves, so the last comes first.
#[allow(clippy::too_many_arguments, reason = "these are the arguments of cuMemcpyBatchAsync")]
pub fn lines(
    to: In<Address>,
    from: In<Address>,
    sizes: In<u64>,
    count: u64,
    attributes: In<Attributes>,
    starts: In<u64>,
    attribute_count: u64,
    stream: Handle,
) -> Status {
    require((1..=count).contains(&attribute_count))?;
    let starts = starts.list(attribute_count)?;
    require(
        starts[0] == 0 && starts.is_sorted_by(|a, b| a < b) && starts.iter().all(|&start| start < count),
    )?;
    attributes
        .list(attribute_count)?
        .iter()
        .try_for_each(|attributes| check(attributes.source_order, stream))?;
    (0..count as usize).rev().try_for_each(|i| {
        copy::any(to.at(i).get()?, from.at(i).get()?, sizes.at(i).get()?, When::InStream(stream))
    })
}

/// Before CUDA 13, there was a place for the index of a copy that fails. All ones mean none in particular.
#[allow(clippy::too_many_arguments, reason = "these are the arguments of cuMemcpyBatchAsync")]
pub fn lines_with_index(
    to: In<Address>,
    from: In<Address>,
    sizes: In<u64>,
    count: u64,
    attributes: In<Attributes>,
    starts: In<u64>,
    attribute_count: u64,
    failed: Out<u64>,
    stream: Handle,
) -> Status {
    failed.offer(u64::MAX);
    lines(to, from, sizes, count, attributes, starts, attribute_count, stream)
}

pub fn cuboid(operation: In<Cuboid>, flags: u64, stream: Handle) -> Status {
    let Cuboid { from, to, extent: [width, height, depth], .. } = operation.get()?;
    // Lengths count the elements of an array, if one takes part.
    let arrays = [to, from].into_iter().filter(|operand| operand.kind == ARRAY_OPERAND);
    let ends = arrays
        .map(|operand| array::end(Handle(operand.start.value()), [0; 3]))
        .collect::<Status<Vec<_>>>()?;
    let texels: Vec<_> = ends.iter().filter_map(|end| Some(end.array?.texel)).collect();
    require(flags == 0 && texels.first() == texels.last())?;
    let bytes = |elements: u64| elements.saturating_mul(texels.first().copied().unwrap_or(1));
    let end = |Operand { kind, start, row_length, layer_height, hint }| {
        let or = |given, tight| if given == 0 { tight } else { given };
        if kind == ARRAY_OPERAND {
            return array::end(Handle(start.value()), [bytes(row_length), layer_height, hint]);
        }
        require(kind == POINTER_OPERAND)?;
        Ok::<_, Error>(End {
            pitch: bytes(or(row_length, width)),
            height: or(layer_height, height),
            ..End::line(Side::Either, start)
        })
    };
    copy_order::copy(
        end(to)?,
        end(from)?,
        Shape { width: bytes(width), height, depth },
        When::InStream(stream),
    )
}

pub fn cuboids(count: u64, operations: In<Cuboid>, flags: u64, stream: Handle) -> Status {
    operations.list(count)?.iter().try_for_each(|operation| check(operation.source_order, stream))?;
    (0..count as usize).rev().try_for_each(|index| cuboid(operations.at(index), flags, stream))
}

pub fn cuboids_with_index(
    count: u64,
    operations: In<Cuboid>,
    failed: Out<u64>,
    flags: u64,
    stream: Handle,
) -> Status {
    failed.offer(u64::MAX);
    cuboids(count, operations, flags, stream)
}

fn word_operations(count: u32, operations: In<WordOperation>, flags: u32) -> Status<WordOperations> {
    require(count <= MOST_WORD_OPERATIONS && flags == 0)?;
    WordOperations::new(operations.list(count.into())?)
}

pub fn words_command(count: u32, operations: In<WordOperation>, flags: u32) -> Status<Command> {
    Ok(Command::Words(Arc::new(word_operations(count, operations, flags)?)))
}

fn enqueue_words(stream: Stream, operations: WordOperations) -> Status {
    match operations.refusal(stream.context.ordinal) {
        Some(cause) => Err(explain(Error::INVALID_VALUE, cause)),
        None => stream.enqueue(Command::Words(Arc::new(operations))),
    }
}

pub fn words(stream: Handle, count: u32, operations: In<WordOperation>, flags: u32) -> Status {
    enqueue_words(Stream::named(stream)?, word_operations(count, operations, flags)?)
}

pub fn word<const KIND: u32>(stream: Handle, address: u64, value: u64, flags: u32) -> Status {
    let operation = WordOperation { kind: KIND, address, value, flags, ..WordOperation::default() };
    enqueue_words(Stream::named(stream)?, WordOperations::new(vec![operation])?)
}
