//! The assembler. PTX wants every name declared before its use and GCC emits them in any order,
//! so a module is printed again: declarations, then variables, then bodies.

mod forward;
mod order;
mod plain;
mod print;
mod ring;

use std::ops::Range;

use crate::error::Result;
use crate::io::source::Source;
use crate::object::{check_last_line, module_start, reject_foreign};
use crate::ptx::SyntaxError;
use crate::ptx::lexer::{self, Lexer};
use crate::ptx::preamble::Preamble;
use crate::ptx::statement::{Kind, Space, Statement, statements};
use order::Order;
use print::Printer;
use ring::Renames;

/// One assembled module.
pub struct Object<'a> {
    source: &'a Source,
    module: Parsed<'a>,
    head: Vec<u8>,
    bodies: Vec<u8>,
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
        let [(head, _), (bodies, _)] = module.print(text, false).map_err(located)?.map(Printer::finish);
        objects.push(Object { source, module, head, bodies });
    }
    Ok(objects)
}

impl Object<'_> {
    /// The text, in the order in which to write it.
    pub fn parts(&self) -> [&[u8]; 2] {
        [&self.head, &self.bodies]
    }

    /// For each line of the text, the line of the source that it came from. This prints the module
    /// again, so call it only when there is a message to translate.
    pub fn source_lines(&self) -> Vec<usize> {
        let text = self.source.bytes();
        let newlines: Vec<_> = memchr::memchr_iter(b'\n', text).collect();
        let (parts, origins): (Vec<_>, Vec<_>) =
            self.module.print(text, true).into_iter().flatten().map(Printer::finish).unzip();
        debug_assert!(parts == self.parts(), "the shortcut for plain lines changes nothing");
        origins.iter().flatten().map(|offset| 1 + newlines.partition_point(|at| at < offset)).collect()
    }
}

fn parse(text: &[u8]) -> Result<Vec<Parsed<'_>>, SyntaxError> {
    let mut modules = Vec::new();
    let mut current = Parsed { range: 0..text.len(), statements: Vec::new() };
    let mut has_version = false;
    for statement in statements(text) {
        let mut statement = statement?;
        if statement.kind == Kind::Version && std::mem::replace(&mut has_version, true) {
            statement.comments_start += module_start(&text[statement.comments_start..statement.code.start]);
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

/// Which of the three parts of an object a statement goes to.
#[derive(PartialEq)]
enum Part {
    Declarations,
    Variables,
    Bodies,
}

fn part(statement: &Statement) -> Part {
    match statement.kind {
        Kind::Variable(Space::Global | Space::Const) if statement.is_definition() => Part::Variables,
        Kind::Loc => Part::Bodies,
        _ if statement.body.is_some() => Part::Bodies,
        _ => Part::Declarations,
    }
}

impl<'a> Parsed<'a> {
    fn print(&self, text: &'a [u8], keep_origins: bool) -> Result<[Printer<'a>; 2], SyntaxError> {
        let order = Order::of(text, &self.statements);
        let renames = Renames::of(text, self.range.clone(), &self.statements, &order);
        let mut head = Printer::new(text, renames.clone(), keep_origins, 0);
        let mut bodies = Printer::new(text, renames, keep_origins, self.range.len() + self.range.len() / 8);
        let mut forward = order.forward.iter().peekable();
        for (index, statement) in self.statements.iter().enumerate() {
            match part(statement) {
                Part::Declarations => {
                    while let Some(aliasee) = forward.next_if(|forward| forward.user == index) {
                        head.forward_declaration(&self.statements[aliasee.definition], aliasee.name);
                    }
                    head.statement(statement);
                }
                Part::Variables => {}
                Part::Bodies => bodies.definition(statement, &mut head)?,
            }
        }
        forward.for_each(|used| head.forward_declaration(&self.statements[used.definition], used.name));
        for &index in &order.variables {
            head.statement(&self.statements[index]);
        }
        let end = self.statements.last().map_or(self.range.start, |last| last.code.end);
        bodies.comments(end..self.range.end);
        Ok([head, bodies])
    }
}
