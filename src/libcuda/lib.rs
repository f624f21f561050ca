//! CUDA's driver API over the CPU device. `nvptx-emulate` shows it to programs as `libcuda.so.1`.
//!
//! `exports` maps each C name to a safe function of `api`, and those work on the objects of the
//! modules beside this file. Only `boundary` touches the client's pointers.

#![deny(unsafe_code)]

mod api;
#[allow(unsafe_code)]
mod boundary;
mod context;
mod driver;
mod event;
#[allow(unsafe_code)]
mod exports;
mod fault;
mod findings;
mod handle;
mod hardware;
mod image;
mod jit;
mod library;
mod memory;
mod message;
mod module;
mod output;
mod queue;
mod status;
mod stream;
mod transfer;

use nvptx_filters_device as device;
use nvptx_filters_ptx as ptx;
