//! The OpenCL C compilers.
