//! Makes an OpenCL kernel fit a CUDA launch. NVIDIA's OpenCL runtime hands a kernel some things in
//! ways that CUDA's driver has no call for, so they are written into the text instead. Each line
//! keeps its number.

use std::ops::Range;

use bstr::ByteSlice;

use crate::error::Result;
use crate::object::Module;
use crate::ptx::SyntaxError;
use crate::ptx::lexer::{Kind, Lexer, Token};
use crate::ptx::syntax::{Variable, about};
use crate::run::image::Definition;

const LOCAL_MEMORY: &str = "__nvptx_launch_local";
/// That of `long16`, the widest type.
pub const LOCAL_ALIGNMENT: u64 = 128;

/// A `__local` parameter, and where its memory lies in the dynamic shared memory.
pub struct Local<'a> {
    pub parameter: &'a Variable<'a>,
    pub offset: u64,
}

type Edit = (Range<usize>, String);

pub fn is_opencl(module: &Module) -> bool {
    let directives = Lexer::new(module.text).filter(|token| !token.is_comment());
    directives
        .take_while(|token| token.text != b".address_size")
        .take(16)
        .any(|token| token.text == b"texmode_independent")
}

/// The new text of one of the modules. `dimensions` is what `get_work_dim` gives.
pub fn adapt(module: &Module, kernel: &Definition, locals: &[Local], dimensions: usize) -> Result<Vec<u8>> {
    let mut edits = Vec::new();
    if is_opencl(module) {
        let tokens =
            Lexer::new(module.text).filter(|token| matches!(token.kind, Kind::Word | Kind::Directive));
        edits.extend(
            tokens.filter_map(|token| Some((token.offset..token.end(), replacement(token, dimensions)?))),
        );
    }
    if std::ptr::eq(module.text, kernel.module.text) && !locals.is_empty() {
        let declaration = format!(".extern .shared .align {LOCAL_ALIGNMENT} .b8 {LOCAL_MEMORY}[]; ");
        edits.push((kernel.code.start..kernel.code.start, declaration));
        for local in locals {
            edits.extend(address_of(local, kernel).map_err(|error| module.error(&error))?);
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut text, mut copied) = (Vec::new(), 0);
    for (range, new) in edits {
        text.extend([&module.text[copied.min(range.start)..range.start], new.as_bytes()].concat());
        copied = range.end;
    }
    text.extend(&module.text[copied..]);
    Ok(text)
}

fn replacement(token: Token, dimensions: usize) -> Option<String> {
    match token.text {
        // The first work-group and the first work-item, along each axis.
        [b'%', b'e', b'n', b'v', b'r', b'e', b'g', b'0'..=b'5'] => Some("0".into()),
        b"%envreg6" => Some("%nctaid.x".into()),
        b"%envreg7" => Some("%nctaid.y".into()),
        b"%envreg8" => Some("%nctaid.z".into()),
        b"%envreg9" => Some(dimensions.to_string()),
        // A buffer is in global memory, and a `__constant` pointer may lead to one or to a variable.
        text if text.split_str(".").skip(1).any(|part| part == b"const") => {
            Some(text.to_str_lossy().replace(".const", ".global"))
        }
        _ => None,
    }
}

/// Turns each `ld.param.u64 %rd, [parameter]` into `mov.u64 %rd, memory+offset`, and the parameter
/// into a plain number.
fn address_of(local: &Local, kernel: &Definition) -> Result<Vec<Edit>, SyntaxError> {
    let name = local.parameter.name;
    let tokens: Vec<_> =
        Lexer::within(kernel.module.text, kernel.code.clone()).filter(|t| !t.is_comment()).collect();
    let span = |token: &Token| token.offset..token.end();
    let mut edits = Vec::new();
    for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.text == name.text) {
        match (&tokens[..index], &tokens[index + 1..]) {
            (before, _) if token.offset == name.offset => {
                let attributes = before.iter().rev().take_while(|token| token.text != b".param");
                let pointer =
                    attributes.clone().position(|token| token.text == b".ptr").map_or(0, |last| last + 1);
                edits.extend(attributes.take(pointer).map(|token| (span(token), String::new())));
            }
            ([.., load, _, _, open], [close, ..])
                if load.text.starts_with(b"ld.param") && open.is(b'[') && close.is(b']') =>
            {
                edits.push((span(load), "mov.u64".into()));
                edits.push((open.offset..close.end(), format!("{LOCAL_MEMORY}+{}", local.offset)));
            }
            _ => return Err(about(*token, "is a pointer to local memory, which can only be loaded whole")),
        }
    }
    Ok(edits)
}
