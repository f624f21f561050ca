//! Stands between the processes of `nvptx-emulate` and CUDA's compilers, so that no PTX is lost.
//!
//! Build systems and Python's packages name their compilers by whole paths, so no search path can put
//! a wrapper first. This library is preloaded instead. It hands the compilers that are programs to
//! `src/tools/emulate/wrappers.rs`, and wraps the documented functions of those that are libraries.

mod library;
mod link_inputs;
mod nvjitlink;
mod nvrtc;
mod start;
