//! Architectures for GPUs and images.
