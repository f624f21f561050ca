//! Explains why code that holds NVIDIA's runtime cannot run: it asks for private parts of the driver.

use crate::boundary::caller;

/// NVIDIA's closed libraries, by how their files' names start.
const CLOSED_LIBRARIES: [(&str, &str); 11] = [
    ("libcublas", "cuBLAS"),
    ("libcudnn", "cuDNN"),
    ("libcudss", "cuDSS"),
    ("libcufft", "cuFFT"),
    ("libcurand", "cuRAND"),
    ("libcusolver", "cuSOLVER"),
    ("libcusparse", "cuSPARSE"),
    ("libcutensor", "cuTENSOR"),
    ("libnpp", "NPP"),
    ("libnvinfer", "TensorRT"),
    ("libnvjpeg", "nvJPEG"),
];

pub fn explanation() -> String {
    let path = caller().unwrap_or("the program".into());
    let name = path.rsplit('/').next().unwrap_or_default();
    if let Some((_, library)) = CLOSED_LIBRARIES.iter().find(|(start, _)| name.starts_with(start)) {
        return format!("{library} ({path}) is NVIDIA's machine code, which the CPU device cannot run");
    }
    let (what, hint) = if path.contains("/site-packages/") || path.contains("/dist-packages/") {
        (
            "holds",
            "a ready-made wheel cannot be mended; build the package from its source under nvptx-emulate",
        )
    } else if name.starts_with("libcudart.so") {
        ("is", "load libcudart.so.12 or libcudart.so.13 by that name alone, and nvptx-emulate gives its own")
    } else {
        ("holds", "build it again from scratch under nvptx-emulate, or link it with nvcc -cudart shared")
    };
    format!(
        "{path} {what} NVIDIA's CUDA runtime, which needs private parts of NVIDIA's driver\n  hint: {hint}"
    )
}
