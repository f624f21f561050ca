//! The options of the JIT compiler. Only those that return something or limit the registers matter here.

use std::time::Instant;

use crate::boundary::{In, Out};
use crate::device::most_registers_for;
use crate::image::{Image, Refusal};
use crate::message::say;
use crate::status::{Status, require};

// `CUjit_option`
const MAX_REGISTERS: u32 = 0;
const THREADS_PER_BLOCK: u32 = 1;
const WALL_TIME: u32 = 2;
const INFO_LOG_BUFFER: u32 = 3;
const INFO_LOG_BUFFER_SIZE_BYTES: u32 = 4;
const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const OPTIONS: u32 = 36;

/// An element of the client's array of values, which is as wide as a pointer whatever it holds.
pub type Slot = Out<u64>;

#[derive(Default)]
struct Log {
    buffer: Option<Out<u8>>,
    /// Where the length goes, and the size that was there at first.
    size: Option<(Slot, usize)>,
}

impl Log {
    /// Says whether all of the text has fitted.
    fn set(&self, text: &str) -> bool {
        let Some((buffer, (slot, size))) = self.buffer.zip(self.size) else { return text.is_empty() };
        let written = buffer.set_text(text, size).unwrap_or(0);
        slot.offer(written as u64);
        written == text.len()
    }
}

pub struct Jit {
    info: Log,
    errors: Log,
    wall_time: Option<Slot>,
    start: Instant,
    most_registers: Option<u32>,
}

impl Default for Jit {
    fn default() -> Jit {
        Jit {
            info: Log::default(),
            errors: Log::default(),
            wall_time: None,
            start: Instant::now(),
            most_registers: None,
        }
    }
}

impl Jit {
    pub fn new(count: u32, options: In<u32>, values: Slot) -> Status<Jit> {
        let mut jit = Jit::default();
        for index in 0..count as usize {
            let slot = values.at(index);
            let (buffer, size) = (slot.cast::<Out<u8>>().get()?, slot.get()? as u32 as usize);
            match options.at(index).get()? {
                MAX_REGISTERS => jit.most_registers = Some(size as u32).filter(|&count| count > 0),
                THREADS_PER_BLOCK => {
                    jit.most_registers = jit.most_registers.or(most_registers_for(size as u32))
                }
                WALL_TIME => jit.wall_time = Some(slot),
                INFO_LOG_BUFFER => jit.info.buffer = Some(buffer),
                INFO_LOG_BUFFER_SIZE_BYTES => jit.info.size = Some((slot, size)),
                ERROR_LOG_BUFFER => jit.errors.buffer = Some(buffer),
                ERROR_LOG_BUFFER_SIZE_BYTES => jit.errors.size = Some((slot, size)),
                other => require(other < OPTIONS)?,
            }
        }
        Ok(jit)
    }

    /// An empty image, to be compiled with these options.
    pub fn image(&self) -> Image {
        Image::with_most_registers(self.most_registers)
    }

    /// Fills in the logs and the time. A message that the client has no room for goes to standard error.
    pub fn conclude<T>(&self, outcome: Result<T, Refusal>) -> Status<T> {
        let message = outcome.as_ref().err().map(|refusal| refusal.1.to_string()).unwrap_or_default();
        self.info.set("");
        if !self.errors.set(&message) {
            say(message);
        }
        if let Some(slot) = self.wall_time {
            slot.cast::<f32>().offer(self.start.elapsed().as_secs_f32() * 1000.0);
        }
        outcome.map_err(|refusal| refusal.0)
    }
}
