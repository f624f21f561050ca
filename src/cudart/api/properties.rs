//! `cudaDeviceProp`. After its first fields, it is a list of the driver's attributes.

use crate::status::{Status, given};
use crate::{call, get};
use Field::{Int, Only, Size};

const UUID_OFFSET: usize = 256;
const MEMORY_OFFSET: usize = 288;

#[derive(Clone, Copy)]
enum Field {
    /// An `int` for each of these `CUdevice_attribute`s.
    Int(&'static [u32]),
    Size(u32),
    /// `int`s that only one release has.
    Only(u32, &'static [u32]),
}

#[rustfmt::skip]
const FIELDS: &[Field] = &[
    Size(8), Int(&[12, 10]), Size(11), Int(&[1, 2, 3, 4, 5, 6, 7]), // from sharedMemPerBlock
    Only(12, &[13]), Size(9), Int(&[75, 76]), Size(14), Size(51), // from clockRate
    Only(12, &[15]), Int(&[16]), Only(12, &[17]), Int(&[18, 19]), Only(12, &[20]), // from deviceOverlap
    Int(&[21, 77]), Only(12, &[69]), Int(&[22, 23, 73, 74, 70, 71, 72, 45, 46]), // from maxTexture1D
    Int(&[24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54]), // from maxTexture3D
    Int(&[55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68]), Size(30), // from maxSurface1D
    Int(&[31, 32, 33, 34, 50, 35, 40, 41]), Only(12, &[36]), // from concurrentKernels
    Int(&[37, 38, 108, 39, 78, 79, 80]), Size(81), // from memoryBusWidth
    Int(&[82, 83, 84, 85, 86]), Only(12, &[87]), // from regsPerMultiprocessor
    Int(&[88, 89, 90, 91, 95]), Only(12, &[96]), Size(97), // from pageableMemoryAccess
    Int(&[100, 101, 106, 109]), Size(111), // from pageableMemoryAccessUsesHostPageTables
    Int(&[99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120, 129]), // from hostRegisterSupported
    Only(13, &[130, 131, 133, 134, 139, 140, 143]), // from deviceNumaConfig
];

/// `LENGTH` is the size of the structure in the `release` of CUDA.
pub fn fill<const LENGTH: usize>(out: Option<&mut [u8; LENGTH]>, release: u32, device: i32) -> Status {
    let out = given(out)?;
    let memory = get!(cuDeviceTotalMem_v2(device) -> usize)?;
    let mut bytes = vec![0; MEMORY_OFFSET];
    call!(cuDeviceGetName(bytes.as_mut_ptr().expose_provenance(), UUID_OFFSET, device))?;
    call!(cuDeviceGetUuid_v2(bytes[UUID_OFFSET..].as_mut_ptr().expose_provenance(), device))?;
    bytes.extend(memory.to_ne_bytes());
    // An older driver does not know the newest attributes.
    let value = |attribute: u32| get!(cuDeviceGetAttribute(attribute, device) -> u32).unwrap_or(0);
    for &field in FIELDS {
        match field {
            Only(only, _) if only != release => {}
            Int(all) | Only(_, all) => bytes.extend(all.iter().flat_map(|&one| value(one).to_ne_bytes())),
            Size(attribute) => {
                bytes.resize(bytes.len().next_multiple_of(size_of::<usize>()), 0);
                bytes.extend((value(attribute) as usize).to_ne_bytes());
            }
        }
    }
    bytes.resize(LENGTH, 0);
    out.copy_from_slice(&bytes);
    Ok(())
}
