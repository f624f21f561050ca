//! `nvptx-emulate`.
