//! Verification by NVIDIA's tools.
