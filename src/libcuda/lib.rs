//! CUDA's driver API over the CPU device. `nvptx-emulate` shows it to programs as `libcuda.so.1`.
//!
//! `exports` maps each C name to a safe function of `api`, and those work on the objects of the
//! modules beside this file. Only `boundary` touches the client's pointers.

#![deny(unsafe_code)]

mod api;
mod array;
#[allow(unsafe_code)]
mod boundary;
mod capture;
mod command;
mod compiler;
mod condition;
mod context;
mod driver;
mod event;
mod executable;
mod exit;
#[allow(unsafe_code)]
mod exports;
mod fault;
mod findings;
mod foreign_runtime;
mod graph;
mod handle;
mod hardware;
mod host_object;
mod image;
mod inspection;
mod jit;
mod launch;
mod library;
mod managed;
mod memory;
mod message;
mod module;
mod output;
mod patience;
mod pool;
mod process;
mod queue;
mod session;
mod shared_event;
mod sharing;
mod status;
mod stream;
mod texture;
mod timeline;
mod transfer;
mod user_object;
mod virtual_memory;
mod word;
mod wrapper;

use nvptx_filters_device as device;
use nvptx_filters_ptx as ptx;
