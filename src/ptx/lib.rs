//! The PTX language, from tokens to declarations, and the diagnostics that every part shares.
//!
//! This crate is a part of nvptx-filters. Its interface may change in any release.

pub mod builtins;
pub mod cubin;
pub mod debug_names;
pub mod demangle;
pub mod error;
pub mod fatbin;
pub mod float;
pub mod lexer;
pub mod matrix;
pub mod mnemonic;
pub mod preamble;
pub mod references;
mod source;
pub mod statement;
pub mod syntax;
pub mod target;
pub mod toolkit;
pub mod types;
pub mod validate;

pub use source::{BYTE_ORDER_MARK, LineIndex, SyntaxError, line_number};
