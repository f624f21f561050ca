//! The assembler. PTX wants every name declared before its use and GCC emits them in any order,
//! so a module is printed again: declarations, then variables, then bodies.

mod context;
mod cycle;
mod forward;
mod order;
mod plain;
mod print;

use std::ops::Range;

use crate::error::Result;
use crate::io::parallel;
use crate::io::source::Source;
use crate::object::{check_last_line, module_start, reject_foreign};
use crate::ptx::debug_names::dotted_names;
use crate::ptx::lexer::{self, Lexer};
use crate::ptx::preamble::Preamble;
use crate::ptx::statement::{Kind, Statement, statements};
use crate::ptx::{LineIndex, SyntaxError};
pub use context::add_context;
use cycle::Renames;
use order::{Forward, Order, Part, part};
use print::Printer;

/// The bytes of input that a thread prints at a time.
const BATCH: usize = 128 << 10;

/// One assembled module.
pub struct Object<'a> {
    source: &'a Source,
    module: Parsed<'a>,
    pieces: Vec<Vec<u8>>,
}

struct Parsed<'a> {
    range: Range<usize>,
    statements: Vec<Statement<'a>>,
}

/// Assembles each module of the source. Empty input has none.
pub fn assemble(source: &Source, require_preamble: bool) -> Result<Vec<Object<'_>>> {
    let text = source.bytes();
    reject_foreign(&source.name, text)?;
    let located = |error: SyntaxError| error.in_file(&source.name, text);
    // Before anything else is parsed, since GCC's configure expects this refusal of other text.
    if require_preamble && !text.is_empty() {
        Preamble::parse(text).map_err(located)?;
    }
    check_last_line(text).map_err(located)?;
    let mut objects = Vec::new();
    for module in parse(text).map_err(|error| located(earliest_fault(text, error)))? {
        if require_preamble {
            let start = module.range.start;
            Preamble::parse(&text[module.range.clone()])
                .map_err(|error| located(SyntaxError { offset: start + error.offset, ..error }))?;
        }
        let pieces =
            module.print(text, false).map_err(located)?.into_iter().map(|piece| piece.finish().0).collect();
        objects.push(Object { source, module, pieces });
    }
    Ok(objects)
}

impl Object<'_> {
    /// The text, in the order in which to write it.
    pub fn parts(&self) -> Vec<&[u8]> {
        self.pieces.iter().map(Vec::as_slice).collect()
    }

    /// For each line of the text, the line of the source that it came from. This prints the module
    /// again, so call it only when there is a message to translate.
    pub fn source_lines(&self) -> Vec<usize> {
        let text = self.source.bytes();
        let lines = LineIndex::new(text);
        let (parts, origins): (Vec<_>, Vec<_>) =
            self.module.print(text, true).into_iter().flatten().map(Printer::finish).unzip();
        debug_assert!(parts == self.parts(), "the shortcut for plain lines changes nothing");
        origins.iter().flatten().map(|&offset| lines.line(offset)).collect()
    }
}

fn parse(text: &[u8]) -> Result<Vec<Parsed<'_>>, SyntaxError> {
    let mut modules = Vec::new();
    let mut current = Parsed { range: 0..text.len(), statements: Vec::new() };
    let mut has_version = false;
    for statement in statements(text) {
        let mut statement = statement?;
        if statement.kind == Kind::Version && std::mem::replace(&mut has_version, true) {
            let comments = statement.comments_start..statement.code.start;
            let start = comments.start + module_start(&text[comments.clone()]);
            // A comment that the boundary falls in stays whole.
            let around = Lexer::within(text, comments).find(|comment| comment.end() > start);
            statement.comments_start = around.map_or(start, |comment| comment.offset.min(start));
            current.range.end = statement.comments_start;
            modules.push(current);
            current = Parsed { range: statement.comments_start..text.len(), statements: Vec::new() };
        }
        current.statements.push(statement);
    }
    modules.extend((!text.is_empty()).then_some(current));
    Ok(modules)
}

/// Bodies are read last, so one of them may hold a fault that comes before `error`.
fn earliest_fault(text: &[u8], error: SyntaxError) -> SyntaxError {
    let invalid = Lexer::new(text).find(|token| token.kind == lexer::Kind::Invalid);
    invalid.filter(|token| token.offset < error.offset).map_or(error, |token| token.unexpected(""))
}

impl<'a> Parsed<'a> {
    /// The pieces of the object, in order.
    fn print(&self, text: &'a [u8], keep_origins: bool) -> Result<Vec<Printer<'a>>, SyntaxError> {
        let sections = self.statements.iter().filter(|statement| statement.kind == Kind::Section);
        dotted_names(text, self.range.clone(), sections.map(|section| section.code.clone()))?;
        let order = Order::of(text, &self.statements);
        let renames = Renames::of(text, self.range.clone(), &self.statements, &order);
        let printer = |capacity| Printer::new(text, renames.clone(), keep_origins, capacity);
        let (for_aliases, for_variables) = order.forward.split_at(
            order.forward.partition_point(|forward| self.statements[forward.user].kind == Kind::Alias),
        );

        let same_batch = |a: &Statement, b: &Statement| a.code.end / BATCH == b.code.end / BATCH;
        let batches: Vec<_> = self.statements.chunk_by(same_batch).collect();
        let printed = parallel::map(&batches, self.range.len() > 4 * BATCH, |batch| {
            let with_bodies = batch.iter().filter(|statement| statement.body.is_some());
            let size: usize =
                with_bodies.map(|statement| statement.code.end - statement.comments_start).sum();
            self.print_batch(batch, for_aliases, printer(0), printer(size + size / 16))
        });
        let (mut pieces, bodies): (Vec<_>, Vec<_>) = printed.into_iter().collect::<Result<_, _>>()?;

        let mut variables = printer(0);
        for_variables
            .iter()
            .for_each(|used| variables.forward_declaration(&self.statements[used.definition], used.name));
        order.variables.iter().for_each(|&index| variables.statement(&self.statements[index]));
        let mut last_comments = printer(0);
        last_comments
            .comments(self.statements.last().map_or(self.range.start, |last| last.code.end)..self.range.end);
        pieces.extend([variables].into_iter().chain(bodies).chain([last_comments]));
        Ok(pieces)
    }

    /// Prints some statements, less the variables. `forward` has the prototypes that aliases need.
    fn print_batch(
        &self,
        batch: &[Statement<'a>],
        forward: &[Forward<'a>],
        mut declarations: Printer<'a>,
        mut bodies: Printer<'a>,
    ) -> Result<(Printer<'a>, Printer<'a>), SyntaxError> {
        let place = |forward: &Forward| self.statements[forward.user].code.start;
        for statement in batch {
            match part(statement) {
                Part::Declarations => {
                    if let Ok(found) = forward.binary_search_by_key(&statement.code.start, place) {
                        let Forward { definition, name, .. } = forward[found];
                        declarations.forward_declaration(&self.statements[definition], name);
                    }
                    declarations.statement(statement);
                }
                Part::Variables => {}
                Part::Bodies if statement.kind == Kind::Loc => bodies.statement(statement),
                Part::Bodies => bodies.definition(statement, &mut declarations)?,
            }
        }
        Ok((declarations, bodies))
    }
}
