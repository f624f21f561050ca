//! Gives each OpenMP or OpenACC mapping an allocation of its own. `nvptx-emulate --check` preloads it.
//!
//! libgomp packs a construct's mappings into one allocation without gaps, and copies small ones in
//! one piece along with whatever lies between them. A driver cannot tell an overrun from a
//! neighbour there, nor data that was sent from data that was not. So this library stands before
//! libgomp's entry points and maps each array first, as `enter data` would. The construct then
//! finds it present, and the extra reference is given back afterwards.

mod clause;
mod entry;
mod libgomp;
mod separate;
mod variables;
