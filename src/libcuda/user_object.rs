//! A resource of the client's, which graphs keep alive.

use std::sync::{Arc, Weak};

use crate::boundary::HostFunction;
use crate::device::schedule::spawn;
use crate::handle::{Handle, Table};
use crate::process;
use crate::status::{Error, Status};

static OBJECTS: Table<Weak<UserObject>> = Table::new();

pub struct UserObject {
    pub handle: Handle,
    destructor: HostFunction,
    data: u64,
}

pub fn named(handle: Handle) -> Status<Arc<UserObject>> {
    OBJECTS.get(handle).ok().and_then(|object| object.upgrade()).ok_or(Error::INVALID_VALUE)
}

impl UserObject {
    pub fn new(destructor: HostFunction, data: u64) -> Arc<UserObject> {
        Arc::new_cyclic(|object| UserObject { handle: OBJECTS.add(object.clone()), destructor, data })
    }
}

impl Drop for UserObject {
    /// As with NVIDIA's driver, the destructor runs on a thread of ours, and no wait covers it.
    fn drop(&mut self) {
        let _ = OBJECTS.remove(self.handle);
        let (destructor, data) = (self.destructor, self.data);
        if !process::is_exiting() && spawn("nvptx-destructor", move || destructor.call(data)).is_err() {
            destructor.call(data);
        }
    }
}
