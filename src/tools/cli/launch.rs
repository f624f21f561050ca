//! `nvptx-launch`.
