//! How a program is started: the kernel `__main(int *status, int argc, char **argv)`, in one block.

use super::device::{Device, Launch};
use super::image::{Image, is_aggregate};
use crate::error::{Error, Result};
use crate::io::mapping;
use crate::object::Module;
use crate::ptx::syntax::Variable;

const KERNEL: &[u8] = b"__main";
const PARAMETER_SIZES: [u64; 3] = [8, 4, 8];
const DYNAMIC_SHARED_BYTES: u32 = 1024;
/// What GCC's `crt0.o` also starts with, so that a kernel that sets no status has not passed.
const UNSET_STATUS: u64 = 255;

/// An image that has the kernel, with the right parameters.
pub struct Program<'a>(Vec<Module<'a>>);

impl<'a> Program<'a> {
    pub fn of(image: Image<'a>) -> Result<Self> {
        let kernel =
            image.kernel(KERNEL).map_err(|error| match image.kernels().map(|all| all.is_empty()) {
                Err(_) => error,
                Ok(true) => {
                    error.note("hint: crt0.o defines it; link with that, or with nvptx-none-gcc -mmainkernel")
                }
                Ok(false) => error.note("hint: nvptx-launch runs any kernel"),
            })?;
        // A kernel may leave out the last parameters. A driver would read any others from beyond the
        // values that it is given.
        let parameters = kernel.prototype()?.parameters;
        let fits = |(parameter, size): (&Variable, u64)| {
            parameter.size == size && !is_aggregate(parameter) && parameter.ty.format().is_none()
        };
        if parameters.len() > PARAMETER_SIZES.len() || !parameters.iter().zip(PARAMETER_SIZES).all(fits) {
            let cause = "the parameters of __main are not (int *status, int argc, char **argv)";
            let error = Error::new(format!("{}: {cause}", kernel.place()));
            return Err(error.note(format!("it is {}", kernel.signature())));
        }
        Ok(Program(image.modules))
    }

    /// Returns `*status`. The `arguments` start with the program's name.
    pub fn run(&self, device: &dyn Device, arguments: &[Vec<u8>], lanes: u32) -> Result<i32> {
        let (status_address, argv) = upload(device, arguments)?;
        let argc = arguments.len() as u32;
        let loaded = device.load(&self.0)?;
        mapping::finish_reading()?;
        loaded.launch(&Launch {
            kernel: KERNEL,
            grid: [1; 3],
            block: [lanes, 1, 1],
            shared_bytes: DYNAMIC_SHARED_BYTES,
            opts_in_to_shared: false,
            arguments: &[
                status_address.to_le_bytes().into(),
                argc.to_le_bytes().into(),
                argv.to_le_bytes().into(),
            ],
        })?;
        let mut status = [0; 4];
        device.read(status_address, &mut status)?;
        Ok(i32::from_le_bytes(status))
    }
}

/// Puts the status, `argv` and its strings in one block, and returns the addresses of the first two.
fn upload(device: &dyn Device, arguments: &[Vec<u8>]) -> Result<(u64, u64)> {
    const WORD: usize = size_of::<u64>();
    let strings_offset = WORD * (1 + arguments.len() + 1);
    let block = device.allocate(strings_offset + arguments.iter().map(|a| a.len() + 1).sum::<usize>())?;
    let (mut bytes, mut strings) = (UNSET_STATUS.to_le_bytes().to_vec(), Vec::new());
    for argument in arguments {
        bytes.extend((block + (strings_offset + strings.len()) as u64).to_le_bytes());
        strings.extend(argument.iter().chain(&[0]));
    }
    bytes.resize(strings_offset, 0);
    bytes.append(&mut strings);
    device.write(block, &bytes)?;
    Ok((block, block + WORD as u64))
}
