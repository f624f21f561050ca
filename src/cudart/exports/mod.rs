//! The library's symbols.

pub mod entry;
mod forwarded;
mod lacking;
mod special;
mod textures;
mod translated;
