//! The table of targets.
