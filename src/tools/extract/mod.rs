//! The PTX inside host programs.
