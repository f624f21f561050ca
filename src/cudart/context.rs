//! Gives each thread a context: the one that is current, or else its device's primary one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::driver::Word;
use crate::status::{Error, Status};
use crate::{call, get};

/// The primary contexts that we have retained, by device.
static PRIMARIES: Mutex<BTreeMap<i32, Word>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The device to use while no context is current.
    pub static DEFAULT_DEVICE: Cell<i32> = const { Cell::new(0) };
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn initialize() -> Status {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.load(Ordering::Acquire) {
        call!(cuInit(0))?;
        IS_DONE.store(true, Ordering::Release);
    }
    Ok(())
}

/// Whether the device's primary context exists, and its flags.
pub fn primary_state(device: i32) -> Status<(bool, u32)> {
    let (mut flags, mut is_active) = (0u32, 0i32);
    call!(cuDevicePrimaryCtxGetState(device, &mut flags, &mut is_active)).map(|()| (is_active != 0, flags))
}

/// Makes the context if need be. The runtime holds one reference to it, however often it is reset.
pub fn primary(device: i32) -> Status<Word> {
    let mut primaries = lock(&PRIMARIES);
    if let Some(&context) = primaries.get(&device) {
        if primary_state(device)?.0 {
            return Ok(context);
        }
        // Fails if the program has released it for us.
        let _ = call!(cuDevicePrimaryCtxRelease_v2(device));
    }
    let context = get!(cuDevicePrimaryCtxRetain(device) -> Word)?;
    primaries.insert(device, context);
    Ok(context)
}

pub fn set_device(device: i32) -> Status {
    call!(cuCtxSetCurrent(primary(device)?)).map(|()| DEFAULT_DEVICE.set(device))
}

/// This makes no context.
pub fn device() -> Status<i32> {
    let current = get!(cuCtxGetCurrent() -> Word)?;
    if current == 0 {
        return Ok(DEFAULT_DEVICE.get());
    }
    // A primary context stays current when it is reset.
    let of_primary = |error: Error| {
        lock(&PRIMARIES)
            .iter()
            .find(|(_, primary)| **primary == current)
            .map(|(&device, _)| device)
            .ok_or(error)
    };
    get!(cuCtxGetDevice() -> i32).or_else(of_primary)
}

/// Sees that the thread has a context which is alive.
pub fn bind() -> Status {
    initialize()?;
    get!(cuCtxGetDevice() -> i32).map(drop).or_else(|_| set_device(device()?))
}

pub fn current() -> Status<Word> {
    get!(cuCtxGetCurrent() -> Word)
}

pub fn reset() -> Status {
    call!(cuDevicePrimaryCtxReset_v2(device()?))
}
