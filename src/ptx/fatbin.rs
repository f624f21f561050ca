//! NVIDIA's fatbin container.
