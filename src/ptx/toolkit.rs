//! What `nvptx-emulate` and its libraries know of CUDA's toolkit, and how they hand its tools to each other.

use std::ffi::OsStr;
use std::path::Path;

/// The releases of CUDA for which we have a runtime.
pub const RELEASES: [u32; 2] = [12, 13];
/// Holds the path of the session's folder.
pub const FOLDER_VARIABLE: &str = "NVPTX_EMULATE_FOLDER";
/// A link there to `nvptx-emulate`, which under this name takes a tool's path and then all its words.
pub const WRAPPER_NAME: &str = "nvptx-emulate-wrapper";
/// Set when the wrapper runs the tool.
pub const WRAPPED_VARIABLE: &str = "NVPTX_EMULATE_WRAPPED";

/// A name of our runtime in the session's folder that NVIDIA's never has.
pub fn runtime_alias(release: u32) -> String {
    format!("libnvptx_cudart{release}.so")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    /// nvcc's compiler from CUDA to PTX.
    Cicc,
    Ptxas,
    Fatbinary,
    /// The host's.
    Linker,
}

impl Tool {
    /// `word` is the first of a command line.
    pub fn named(word: &OsStr) -> Option<Tool> {
        let name = Path::new(word).file_name()?.to_str()?;
        let without_target = name.rsplit_once("-linux-gnu-").map_or(name, |(_, rest)| rest);
        match without_target {
            "cicc" => Some(Tool::Cicc),
            // Triton has a second one.
            "ptxas" | "ptxas-blackwell" => Some(Tool::Ptxas),
            "fatbinary" => Some(Tool::Fatbinary),
            "ld" | "mold" => Some(Tool::Linker),
            other => other.starts_with("ld.").then_some(Tool::Linker).filter(|_| !other.starts_with("ld.so")),
        }
    }

    /// Most links have nothing to do with CUDA.
    pub fn needs_wrapper(self, arguments: &[&OsStr]) -> bool {
        let may_name_runtime =
            |word: &[u8]| word.starts_with(b"@") || memchr::memmem::find(word, b"cudart_static").is_some();
        self != Tool::Linker || arguments.iter().any(|word| may_name_runtime(word.as_encoded_bytes()))
    }
}

/// If a function is one of `libcudadevrt.a`, what the user should know.
pub fn why_undefined(name: &[u8]) -> Option<&'static str> {
    let starts =
        ["__cudaCDP", "__cudaDevice", "cudaLaunchDevice", "cudaGetParameterBuffer", "cudaGraphLaunch"];
    starts.iter().any(|start| name.starts_with(start.as_bytes())).then_some(
        "the CPU device does not support dynamic parallelism, in which a kernel calls the CUDA runtime",
    )
}

/// The last `-maxrregcount` among the options of `ptxas`, NVRTC or nvJitLink, however it is spelled.
pub fn register_limit<'a>(options: impl IntoIterator<Item = &'a [u8]>) -> Option<u32> {
    let parts = options.into_iter().flat_map(|option| option.split(|byte| b"= ".contains(byte)));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let pair = parts.windows(2).rfind(|pair| matches!(pair[0], b"-maxrregcount" | b"--maxrregcount"))?;
    str::from_utf8(pair[1]).ok()?.parse().ok().filter(|&count| count > 0)
}
