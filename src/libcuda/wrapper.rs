//! The structure through which the host code of nvcc and Clang points to its fatbins.

use crate::boundary::In;
use crate::status::Status;

pub const MAGIC: [u8; 4] = 0x4662_43b1u32.to_le_bytes();
/// `FATBINC_LINK_VERSION`
const LINKED: u32 = 2;

/// Whether it is the result of a device link, as with `nvcc -rdc=true`.
pub fn is_linked(wrapper: In<u8>) -> Status<bool> {
    Ok(wrapper.cast::<u32>().at(1).get()? == LINKED)
}

/// A device link leaves only machine code, but it lists the fatbins of its objects, which have the PTX.
pub fn fatbins(wrapper: In<u8>) -> Status<Vec<In<u8>>> {
    if !is_linked(wrapper)? {
        return Ok(vec![wrapper.cast::<In<u8>>().at(1).get()?]);
    }
    let list = wrapper.cast::<In<In<u8>>>().at(2).get()?;
    (0..).map(|index| list.at(index).get()).take_while(|start| !start.is_ok_and(In::is_null)).collect()
}

/// Whether a module is that of `libcudadevrt.a`, which works only with NVIDIA's driver.
pub fn is_device_runtime(text: &[u8]) -> bool {
    memchr::memmem::find(text, b"_22_cuda_device_runtime_cu_").is_some()
}
