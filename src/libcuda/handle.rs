//! Handles are keys of tables, never pointers, so a stale or stray one is an error and no crash.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::device::sync::lock;
use crate::status::{Error, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Handle = Handle(0);

    /// No two are ever the same, whatever their kinds. They look like pointers, as clients expect.
    pub fn unique() -> Handle {
        static NEXT: AtomicU64 = AtomicU64::new(0x10000);
        Handle(NEXT.fetch_add(16, Ordering::Relaxed))
    }

    /// For an id of 32 bits.
    pub fn number(self) -> u32 {
        (self.0 / 16) as u32
    }
}

pub struct Table<T>(Mutex<BTreeMap<Handle, Arc<T>>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Table(Mutex::new(BTreeMap::new()))
    }

    pub fn add(&self, object: T) -> Handle {
        let handle = Handle::unique();
        self.insert(handle, object);
        handle
    }

    pub fn insert(&self, handle: Handle, object: T) -> Arc<T> {
        let object = Arc::new(object);
        lock(&self.0).insert(handle, object.clone());
        object
    }

    pub fn get(&self, handle: Handle) -> Status<Arc<T>> {
        lock(&self.0).get(&handle).cloned().ok_or(Error::INVALID_HANDLE)
    }

    pub fn remove(&self, handle: Handle) -> Status<Arc<T>> {
        lock(&self.0).remove(&handle).ok_or(Error::INVALID_HANDLE)
    }

    pub fn remove_if(&self, is_unwanted: impl Fn(&T) -> bool) {
        lock(&self.0).retain(|_, object| !is_unwanted(object));
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.0).values().cloned().collect()
    }
}
