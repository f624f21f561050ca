//! `nvptx-extract`.
