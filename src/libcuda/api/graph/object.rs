//! User objects. The client and each graph count their own references.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::boundary::{HostFunction, Out};
use crate::device::sync::lock;
use crate::graph;
use crate::handle::Handle;
use crate::status::{Error, Status, require};
use crate::user_object::{self, UserObject};

/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC` and `CU_GRAPH_USER_OBJECT_MOVE`
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

type References = BTreeMap<Handle, (Arc<UserObject>, u64)>;

static OF_CLIENT: Mutex<References> = Mutex::new(BTreeMap::new());

fn add(references: &mut References, object: Arc<UserObject>, count: u32) -> Status {
    require(count as i32 > 0)
        .map(|()| references.entry(object.handle).or_insert((object, 0)).1 += u64::from(count))
}

fn remove(references: &mut References, object: Handle, count: u32) -> Status {
    let (_, held) = references.get_mut(&object).filter(|_| count > 0).ok_or(Error::INVALID_VALUE)?;
    *held = held.checked_sub(count.into()).ok_or(Error::INVALID_VALUE)?;
    if *held == 0 {
        references.remove(&object);
    }
    Ok(())
}

pub fn create(
    out: Out<Handle>,
    data: u64,
    destructor: Option<HostFunction>,
    count: u32,
    flags: u32,
) -> Status {
    out.require().and(require(count as i32 > 0 && flags == NO_DESTRUCTOR_SYNC))?;
    let object = UserObject::new(destructor.ok_or(Error::INVALID_VALUE)?, data);
    out.set(object.handle).and_then(|()| add(&mut lock(&OF_CLIENT), object, count))
}

pub fn retain(object: Handle, count: u32) -> Status {
    let object = user_object::named(object)?;
    add(&mut lock(&OF_CLIENT), object, count)
}

pub fn release(object: Handle, count: u32) -> Status {
    remove(&mut lock(&OF_CLIENT), object, count)
}

pub fn retain_for_graph(graph: Handle, object: Handle, count: u32, flags: u32) -> Status {
    let (graph, object) = (graph::named(graph)?, user_object::named(object)?);
    require(flags <= MOVE)?;
    if flags == MOVE {
        release(object.handle, count)?;
    }
    add(&mut lock(&graph.body).objects, object, count)
}

pub fn release_for_graph(graph: Handle, object: Handle, count: u32) -> Status {
    remove(&mut lock(&graph::named(graph)?.body).objects, object, count)
}
