//! Matrix instructions. Their accesses are ordinary vector loads and stores, so faults and checks see them as any
//! other, and an operation on the whole warp moves the elements to their lanes.

use std::sync::Arc;

use super::builder::{Builder, Value};
use crate::ir::instruction::{Access, Collective, DISCARD, Guard, MatrixStep, Op, Reg, Special, ZERO};
use crate::lanes::Mask;
use crate::limits::WARP_SIZE;
use crate::ptx::matrix::{Element, Family, Fragment, Matrix, Product};
use crate::ptx::preamble::Preamble;
use crate::ptx::syntax::{Operand, Parsed, Scalar};
use crate::ptx::types::{Space, Type};
use crate::semantics::Mnemonic;
use crate::semantics::exchange::Exchange;
use crate::semantics::matrix::{Chunks, MatrixOperation, Multiplication, Rearrangement};

/// How far back to look for a place where the warp has met already.
const LOOKBACK: usize = 64;

/// Rows that an operation writes, and what is left to do with them.
#[derive(Default)]
struct Targets {
    rows: Vec<Reg>,
    /// A register that repeats a row.
    copies: Vec<(Reg, Reg)>,
    /// A register of 64 bits and its halves.
    pairs: Vec<(Reg, [Reg; 2])>,
}

impl<'a> Builder<'a> {
    pub fn matrix(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let matrix = Matrix::named(m).ok_or_else(|| self.unsupported())?;
        self.branching_on_guard(|this| {
            this.meet()?;
            match (matrix, operands) {
                (Matrix::Product(product), [d, a, b, c, sparsity @ ..]) => {
                    this.product(product, [d, a, b, c], sparsity)
                }
                (Matrix::Tile { fragment, is_load: true, space }, [data, address, stride @ ..])
                | (Matrix::Tile { fragment, is_load: false, space }, [address, data, stride @ ..]) => {
                    let is_load = matches!(matrix, Matrix::Tile { is_load: true, .. });
                    this.tile(&fragment, is_load, data, (address, space), stride.first())
                }
                (Matrix::Rows { count, transposes, is_load: true, space }, [data, address])
                | (Matrix::Rows { count, transposes, is_load: false, space }, [address, data]) => {
                    let is_load = matches!(matrix, Matrix::Rows { is_load: true, .. });
                    this.rows(count, transposes, is_load, data, (address, space))
                }
                (Matrix::Transpose, [d, a]) => {
                    let (sources, results) =
                        (vec![this.register(a, Type::B32)?], vec![this.destination(d, Type::B32)?]);
                    this.rearrange(Rearrangement::transposition, sources, &[], results)
                }
                _ => Err(this.malformed("other operands")),
            }
        })
    }

    /// Lets the whole warp meet, unless it has just done so. Which lane moves which element is our choice, so the
    /// lanes' accesses before and after must count as ordered too.
    fn meet(&mut self) -> Parsed<()> {
        let (members, since_label) = (
            Some(self.hold(Value::constant(Mask::MAX.into()))?),
            &self.body.instructions[self.latest_label..],
        );
        let mut earlier = since_label.iter().rev().take(LOOKBACK);
        let latest =
            earlier.find(|each| !matches!(each.op, Op::Compute(_) | Op::Read { .. } | Op::Matrix(_)));
        let has_met = latest.is_some_and(|each| {
            each.guard.is_none()
                && matches!(&each.op, Op::Collective(other) if (other.exchange, other.members) == (Exchange::Synchronize, members))
        });
        if !has_met {
            let (exchange, sources, results) = (Exchange::Synchronize, [ZERO; 3], [DISCARD; 2]);
            self.emit(Op::Collective(Box::new(Collective { exchange, members, sources, results })));
        }
        Ok(())
    }

    /// Instructions of the same name share their operation, and so its tables.
    fn step(
        &mut self,
        variant: usize,
        make: impl FnOnce(&Self) -> Parsed<MatrixOperation>,
        [sources, common, results]: [Vec<Reg>; 3],
    ) -> Parsed<()> {
        let key = (self.instruction.text, variant);
        let operation = match self.matrix_operations.get(&key) {
            Some(known) => known.clone(),
            None => Arc::new(make(self)?),
        };
        self.matrix_operations.insert(key, operation.clone());
        let (common, sources) = (common.len(), [sources, common].concat().into());
        self.emit(Op::Matrix(Box::new(MatrixStep { operation, sources, common, results: results.into() })));
        Ok(())
    }

    fn rearrange(
        &mut self,
        make: impl FnOnce() -> Rearrangement,
        sources: Vec<Reg>,
        common: &[Reg],
        results: Vec<Reg>,
    ) -> Parsed<()> {
        self.step(0, |_| Ok(MatrixOperation::Rearrange(make())), [sources, common.to_vec(), results])
    }

    fn source_rows(&mut self, fragment: &Fragment, operand: &Operand<'a>) -> Parsed<Vec<Reg>> {
        let (ty, mut rows) = (register_type(fragment), Vec::new());
        for value in self
            .values(operand, ty, fragment.registers() as u32)?
            .into_iter()
            .take(fragment.distinct_registers())
        {
            rows.push(self.hold(value)?);
            if ty.bits == 64 {
                rows.push(self.calculate("shr.u64", &[value, Value::constant(32)])?);
            }
        }
        Ok(rows)
    }

    fn targets(&mut self, fragment: &Fragment, operand: &Operand<'a>) -> Parsed<Targets> {
        let (ty, distinct, mut targets) =
            (register_type(fragment), fragment.distinct_registers(), Targets::default());
        for (index, d) in self.destinations(operand, ty, fragment.registers() as u32)?.into_iter().enumerate()
        {
            if ty.bits == 64 {
                let halves = [self.word()?, self.word()?];
                targets.rows.extend(halves);
                targets.pairs.push((d, halves));
            } else if index >= distinct {
                targets.copies.push((d, targets.rows[index % distinct]));
            } else {
                targets.rows.push(if d == DISCARD { self.word()? } else { d });
            }
        }
        Ok(targets)
    }

    fn complete(&mut self, Targets { copies, pairs, .. }: Targets) -> Parsed<()> {
        copies.into_iter().try_for_each(|(d, row)| self.copy(d, Value::of(row)))?;
        pairs.into_iter().try_for_each(|(d, [low, high])| {
            let high = self.calculate("shl.b64", &[Value::of(high), Value::constant(32)])?;
            self.assign(d, "or.b64", &[Value::of(high), Value::of(low)])
        })
    }

    fn product(
        &mut self,
        product: Product,
        [d, a, b, c]: [&Operand<'a>; 4],
        sparsity: &[Operand<'a>],
    ) -> Parsed<()> {
        let mut sources = Vec::new();
        for (fragment, operand) in [(&product.a, a), (&product.b, b), (&product.c, c)] {
            sources.extend(self.source_rows(fragment, operand)?);
        }
        let selector = match (product.a.family, sparsity) {
            (Family::Sparse { .. }, [metadata, Operand::Scalar(Scalar::Constant(selector))]) => {
                sources.push(self.register(metadata, Type::B32)?);
                selector.integer().unwrap_or(u64::MAX) as usize
            }
            (Family::Dense | Family::Quads | Family::Wmma, []) => 0,
            _ => return Err(self.malformed("other operands")),
        };
        let make = |this: &Self| {
            let target = || {
                Preamble::parse(&this.unit.source.text)
                    .ok()?
                    .target
                    .trim_matches(|c: char| !c.is_ascii_digit())
                    .parse()
                    .ok()
            };
            let gpu = this.program.architecture.or_else(target).ok_or_else(|| this.unsupported())?;
            let multiplication = Multiplication::new(product, selector, gpu);
            multiplication
                .map(MatrixOperation::Multiply)
                .ok_or_else(|| this.malformed("a smaller sparsity selector"))
        };
        let targets = self.targets(&product.d, d)?;
        self.step(selector, make, [sources, Vec::new(), targets.rows.clone()])?;
        self.complete(targets)
    }

    /// Each access moves its share of `words`, in the first `lanes` lanes.
    fn move_chunks(
        &mut self,
        accesses: Vec<Access>,
        words: &[Reg],
        lanes: usize,
        is_load: bool,
    ) -> Parsed<()> {
        if lanes < WARP_SIZE {
            let lane = self.lane()?;
            let predicate = self.flag()?;
            self.assign(predicate, "setp.lt.u32", &[lane, Value::constant(lanes as u64)])?;
            words.iter().filter(|_| is_load).try_for_each(|&word| self.copy(word, Value::constant(0)))?;
            self.guard = Some(Guard { predicate, sense: true });
        }
        let shares = words.chunks(words.len() / accesses.len());
        for (access, words) in accesses.into_iter().zip(shares) {
            self.emit(if is_load {
                Op::Load { access, d: words.into() }
            } else {
                Op::Store { access, values: words.into() }
            });
        }
        self.guard = None;
        self.meet()
    }

    fn lane(&mut self) -> Parsed<Value> {
        let d = self.word()?;
        self.emit(Op::Read { d, special: Special::Lane });
        Ok(Value::of(d))
    }

    fn rows(
        &mut self,
        count: usize,
        transposes: bool,
        is_load: bool,
        data: &Operand<'a>,
        (address, space): (&Operand<'a>, Option<Space>),
    ) -> Parsed<()> {
        let (access, words) = (self.shared_access(address, space, Type::B32, 4)?, self.words(4)?);
        let make = || Rearrangement::of_rows(count, transposes, is_load);
        if is_load {
            let results = self.destinations(data, Type::B32, count as u32)?;
            self.move_chunks(vec![access], &words, 8 * count, is_load)?;
            return self.rearrange(make, words, &[], results);
        }
        let values = self
            .values(data, Type::B32, count as u32)?
            .into_iter()
            .map(|value| self.hold(value))
            .collect::<Parsed<_>>()?;
        self.rearrange(make, values, &[], words.clone())?;
        self.move_chunks(vec![access], &words, 8 * count, is_load)
    }

    fn tile(
        &mut self,
        fragment: &Fragment,
        is_load: bool,
        data: &Operand<'a>,
        (address, space): (&Operand<'a>, Option<Space>),
        stride: Option<&Operand<'a>>,
    ) -> Parsed<()> {
        let chunks = Chunks::of(fragment);
        let stride = stride
            .map_or(Ok(Value::constant(chunks.line_length as u64)), |stride| self.value(stride, Type::U32))?;
        let start = self.access(address, space, Type::B32, chunks.bytes as u32 / 4)?;
        let common: Vec<_> = [start.base, stride.register]
            .into_iter()
            .filter(|&each| self.body.constant(each).is_none())
            .collect();
        let accesses = self.accesses_of_chunks(&start, chunks, stride, fragment.element.bits())?;
        let (words, make) =
            (self.words(accesses.len() * chunks.bytes / 4)?, || Rearrangement::of_tile(fragment, is_load));
        if is_load {
            let targets = self.targets(fragment, data)?;
            self.move_chunks(accesses, &words, chunks.count, is_load)?;
            self.rearrange(make, words, &common, targets.rows.clone())?;
            return self.complete(targets);
        }
        let sources = self.source_rows(fragment, data)?;
        self.rearrange(make, sources, &common, words.clone())?;
        self.move_chunks(accesses, &words, chunks.count, is_load)
    }

    /// An access for each 32 chunks. Their size makes a tile that is not aligned a fault.
    fn accesses_of_chunks(
        &mut self,
        start: &Access,
        chunks: Chunks,
        stride: Value,
        bits: usize,
    ) -> Parsed<Vec<Access>> {
        let (number, lane) = (|value: usize| Value::constant(value as u64), self.lane()?);
        let pitch = match bits {
            8.. => self.calculate_word("mul.lo.s32", &[stride, number(bits / 8)])?,
            _ => self.calculate_word("shr.s32", &[stride, number((8 / bits).ilog2() as usize)])?,
        };
        let line = self.calculate_word("shr.u32", &[lane, number(chunks.per_line.ilog2() as usize)])?;
        let chunk = self.calculate_word("and.b32", &[lane, number(chunks.per_line - 1)])?;
        let mut previous = if start.is_narrow {
            self.calculate_word("mad.lo.u32", &[chunk, number(chunks.bytes), Value::of(start.base)])?
        } else {
            Value::of(self.calculate("mad.wide.u32", &[chunk, number(chunks.bytes), Value::of(start.base)])?)
        };
        let access = |round: usize| {
            let operands =
                [if round == 0 { line } else { number(WARP_SIZE / chunks.per_line) }, pitch, previous];
            previous = if start.is_narrow {
                self.calculate_word("mad.lo.u32", &operands)?
            } else {
                Value::of(self.calculate("mad.wide.s32", &operands)?)
            };
            let mut access = start.again();
            access.base = previous.register;
            Ok(access)
        };
        (0..chunks.count.div_ceil(WARP_SIZE)).map(access).collect()
    }
}

fn register_type(fragment: &Fragment) -> Type {
    match fragment.element {
        Element::F64 => Type::F64,
        Element::F32 => Type::F32,
        _ => Type::B32,
    }
}
