//! One launch, from its command line to its results. All that can be checked without a device is
//! checked, and all input is read, before one is opened.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Instant;

use super::files::{Data, Output, Reader, Results};
use super::opencl::{self, LOCAL_ALIGNMENT, Local};
use super::slot::{Filling, Slot};
use super::table::Format;
use super::{argument, modules};
use crate::demangle::describe;
use crate::error::{Error, Result, printable};
use crate::io::source::Source;
use crate::io::{is_standard_stream, mapping};
use crate::object::{Input, Module};
use crate::run::calls;
use crate::run::device::{Device, Launch};
use crate::run::image::{Definition, Image};
use crate::run::names::parameter_types;

/// What the flags ask for.
#[derive(Default)]
pub struct Request {
    /// Up to three lengths; the others are 1.
    pub grid: Vec<u32>,
    pub block: Vec<u32>,
    pub shared_bytes: u32,
    pub sets: Vec<Assignment>,
    pub gets: Vec<Assignment>,
    pub format: Format,
}

/// `NAME=VALUE`
pub struct Assignment {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

pub struct Job<'a> {
    image: Image<'a>,
    /// Takes the image's place for an OpenCL kernel.
    adapted: Option<Input>,
    kernel: Vec<u8>,
    request: &'a Request,
    shared_bytes: u32,
    arguments: Vec<Value>,
    sets: Vec<(Vec<u8>, Value)>,
    /// With each variable's size.
    gets: Vec<(Vec<u8>, usize, Output)>,
}

/// The bytes of a parameter or a variable, and the buffers that it points to from these offsets.
struct Value {
    bytes: Vec<u8>,
    buffers: Vec<(usize, Data)>,
}

impl<'a> Job<'a> {
    pub fn new(
        input: &'a Input,
        path: &Path,
        name: &[u8],
        arguments: &[OsString],
        request: &'a Request,
        reports: &[&Path],
    ) -> Result<Self> {
        let mut image = Image::of(input)?;
        let kernel = image.kernel(name)?;
        image.modules = modules::needed(input, image.modules, kernel.module);
        let mut reader = Reader::after(path, request.format);

        let parameters = kernel.prototype()?.parameters;
        let with_signature =
            |why: String| Error::new(why).note(format!("the kernel is {}", kernel.signature()));
        if arguments.len() != parameters.len() {
            let (name, wanted, given) = (describe(kernel.name.text), parameters.len(), arguments.len());
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(with_signature(format!("{name} takes {wanted} argument{plural}, not {given}")));
        }
        let types = parameter_types(kernel.name.text).filter(|types| types.len() == parameters.len());
        let slot = |index: usize| Slot {
            declared: &parameters[index],
            source_type: types.as_ref().map(|types| &*types[index]),
        };
        let wrong = |index: usize, why| {
            with_signature(format!(
                "argument {} ({}): {why}",
                index + 1,
                printable(arguments[index].as_bytes())
            ))
        };
        let fillings = (0..parameters.len()).map(|index| {
            let filling =
                argument::parse(arguments[index].as_bytes()).and_then(|given| slot(index).fill(given));
            filling.map_err(|why| wrong(index, why))
        });

        let (mut values, mut locals, mut shared_bytes) =
            (Vec::new(), Vec::new(), u64::from(request.shared_bytes));
        for (index, filling) in fillings.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            if let Filling::Local(size) = filling {
                let offset = shared_bytes.next_multiple_of(LOCAL_ALIGNMENT);
                locals.push(Local { parameter: &parameters[index], offset });
                shared_bytes = offset + size;
            }
            values.push(Value::read(filling, &slot(index), &mut reader, |why| wrong(index, why))?);
        }
        let too_much = |_| Error::new(format!("no device has {shared_bytes} bytes of shared memory"));

        let job = Job {
            adapted: adapt(&image, &kernel, &locals, request)?,
            kernel: kernel.name.text.into(),
            request,
            shared_bytes: shared_bytes.try_into().map_err(too_much)?,
            arguments: values,
            sets: request.sets.iter().map(|set| read_set(&image, set, &mut reader)).collect::<Result<_>>()?,
            gets: request.gets.iter().map(|get| read_get(&image, get)).collect::<Result<_>>()?,
            image,
        };
        let outputs: Vec<_> =
            job.outputs().map(|output| &*output.path).chain(reports.iter().copied()).collect();
        reader.check(input.sources(), &outputs)?;
        Ok(job)
    }

    fn outputs(&self) -> impl Iterator<Item = &Output> {
        let values = self.arguments.iter().chain(self.sets.iter().map(|(_, value)| value));
        let buffers = values.flat_map(|value| &value.buffers).filter_map(|(_, data)| data.output.as_ref());
        buffers.chain(self.gets.iter().map(|(_, _, output)| output))
    }

    pub fn writes_to_stdout(&self) -> bool {
        self.outputs().any(|output| is_standard_stream(&output.path))
    }

    pub fn writes_to_file(&self) -> bool {
        self.outputs().any(|output| !is_standard_stream(&output.path))
    }

    pub fn has_bounded_stack(&self) -> bool {
        calls::has_bounded_stack(&self.image.modules, &self.kernel).unwrap_or(false)
    }

    pub fn run(&self, device: &dyn Device) -> Result<Results<'_>> {
        let mut wanted = Vec::new();
        let mut upload = |value, owner: String| Value::upload(value, &owner, device, &mut wanted);
        let arguments =
            self.arguments.iter().zip(1..).map(|(value, number)| upload(value, format!("argument {number}")));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let contents = self
            .sets
            .iter()
            .map(|(name, value)| upload(value, printable(name).into()))
            .collect::<Result<Vec<_>>>()?;

        let adapted: Option<Vec<Module>> = self.adapted.as_ref().map(|input| input.modules().collect());
        let loaded = device.load(adapted.as_ref().unwrap_or(&self.image.modules))?;
        mapping::finish_reading()?;
        for ((name, _), bytes) in self.sets.iter().zip(contents) {
            device.write(loaded.variable(name)?, &bytes)?;
        }
        for (name, size, output) in &self.gets {
            wanted.push((output, loaded.variable(name)?, *size));
        }

        let in_three_dimensions =
            |lengths: &[u32]| [0, 1, 2].map(|axis| lengths.get(axis).copied().unwrap_or(1));
        let start = Instant::now();
        loaded.launch(&Launch {
            kernel: &self.kernel,
            grid: in_three_dimensions(&self.request.grid),
            block: in_three_dimensions(&self.request.block),
            shared_bytes: self.shared_bytes,
            opts_in_to_shared: self.shared_bytes > 0,
            arguments: &arguments,
        })?;
        device.wait()?;
        let time = start.elapsed();

        let download = |(output, address, size)| {
            let mut bytes = vec![0; size];
            device.read(address, &mut bytes).map(|()| (output, bytes))
        };
        Ok(Results { time, outputs: wanted.into_iter().map(download).collect::<Result<_>>()? })
    }
}

impl Value {
    fn read(
        filling: Filling,
        slot: &Slot,
        reader: &mut Reader,
        wrong: impl Fn(String) -> Error,
    ) -> Result<Value> {
        let mut read = |buffer| {
            let data = reader.read(buffer)?;
            slot.check_element(data.element).map_err(&wrong).map(|()| data)
        };
        let (bytes, pointers) = match filling {
            Filling::Bytes(bytes, pointers) => (bytes, pointers),
            Filling::Contents(buffer) => (read(buffer)?.bytes, Vec::new()),
            Filling::Local(_) => (0u64.to_le_bytes().into(), Vec::new()),
        };
        slot.check_size(bytes.len()).map_err(&wrong)?;
        let buffers = pointers.into_iter().map(|(offset, buffer)| Ok((offset, read(buffer)?)));
        Ok(Value { bytes, buffers: buffers.collect::<Result<_>>()? })
    }

    /// Returns the bytes with their pointers. `wanted` gets each output, with its address and size.
    fn upload<'v>(
        &'v self,
        owner: &str,
        device: &dyn Device,
        wanted: &mut Vec<(&'v Output, u64, usize)>,
    ) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for (offset, data) in &self.buffers {
            let address = device.allocate(data.bytes.len())?;
            device.name(address, data.bytes.len(), &format!("{owner}'s buffer"));
            device.write(address, &data.bytes)?;
            bytes[*offset..][..size_of::<u64>()].copy_from_slice(&address.to_le_bytes());
            wanted.extend(data.output.as_ref().map(|output| (output, address, data.bytes.len())));
        }
        Ok(bytes)
    }
}

fn wrong_assignment(flag: &str, Assignment { name, value }: &Assignment, why: String) -> Error {
    Error::new(format!("{flag}={}={}: {why}", printable(name), printable(value)))
}

fn read_set(image: &Image, set: &Assignment, reader: &mut Reader) -> Result<(Vec<u8>, Value)> {
    let declared = image.variable(&set.name)?.declaration()?;
    let (slot, wrong) =
        (Slot { declared: &declared, source_type: None }, |why| wrong_assignment("--set", set, why));
    let filling = argument::parse(&set.value).and_then(|given| slot.fill(given)).map_err(wrong)?;
    Ok((declared.name.text.into(), Value::read(filling, &slot, reader, wrong)?))
}

fn read_get(image: &Image, get: &Assignment) -> Result<(Vec<u8>, usize, Output)> {
    let declared = image.variable(&get.name)?.declaration()?;
    let (encoding, path) = argument::parse_output(&get.value, declared.size)
        .map_err(|why| wrong_assignment("--get", get, why))?;
    Ok((declared.name.text.into(), declared.size as usize, Output { encoding, path }))
}

fn adapt(image: &Image, kernel: &Definition, locals: &[Local], request: &Request) -> Result<Option<Input>> {
    if locals.is_empty() && !opencl::is_opencl(&kernel.module) {
        return Ok(None);
    }
    let dimensions = request.grid.len().max(request.block.len()).max(1);
    let texts = image.modules.iter().map(|module| opencl::adapt(module, kernel, locals, dimensions));
    let text = texts.collect::<Result<Vec<_>>>()?.join(&0);
    Input::from_source(Source::from_bytes(image.name, text)).map(Some)
}
