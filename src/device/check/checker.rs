//! What the checks keep for one device, and how they join its launches.

use std::backtrace::Backtrace;
use std::rc::Rc;
use std::sync::{Arc, Mutex, Weak};

use super::bounds::Bounds;
use super::heap::{self, HeapWatch};
use super::idioms::Idioms;
use super::inspector::Inspector;
use super::objects::{Moment, Name, Object, Objects};
use super::races::Races;
use super::report::{Kind, Report};
use super::scene::{Ledger, Scene};
use super::selection::Check;
use super::stacks::{self, Stacks};
use super::sync::Attendance;
use super::unset::Unset;
use crate::interpret::Observer;
use crate::load::Placed;
use crate::memory::layout::window;
use crate::memory::{Allocation, Region};
use crate::module::Module;
use crate::ptx::demangle::describe;
use crate::ptx::types::Space;
use crate::runtime::{Cause, Fault};
use crate::sync::lock;

/// Between variables. It is as much as a warp reaches with one word for each lane.
const VARIABLE_RED_ZONE: u64 = 128;

/// What the checks need of a launch.
pub struct Shape<'l> {
    pub module: &'l Arc<Module>,
    pub parameters: &'l [u8],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stack_size: u64,
}

pub struct Checker {
    inspector: Arc<Inspector>,
    ledger: Ledger,
    idioms: Mutex<Vec<(Weak<Module>, Arc<Idioms>)>>,
}

fn variable_object(variable: &Placed) -> Object {
    let kind = if variable.space == Space::Shared { "shared variable" } else { "variable" };
    let name = format!("the {kind} {}", describe(&variable.name));
    Object::new(window(variable.space) + variable.address, variable.size, &name)
}

impl Checker {
    /// How many times its nominal size the heap needs.
    pub const HEAP_ROOM: u64 = heap::ROOM;

    pub fn new(inspector: Arc<Inspector>) -> Checker {
        Checker { inspector, ledger: Ledger::default(), idioms: Mutex::default() }
    }

    fn has(&self, check: Check) -> bool {
        self.inspector.checks.has(check)
    }

    /// The bytes to leave unused around the variables of a module, and around those of a function.
    pub fn red_zones(&self) -> (u64, u64) {
        if self.has(Check::Memory) { (VARIABLE_RED_ZONE, stacks::RED_ZONE) } else { (0, 0) }
    }

    /// The size of a stack that has room for the red zones too.
    pub fn stack_size(&self, nominal: u64) -> u64 {
        if self.has(Check::Memory) { stacks::with_room(nominal) } else { nominal }
    }

    pub fn loaded(&self, module: &Arc<Module>) {
        let (program, mut objects) = (module.program(), lock(&self.ledger.objects));
        program
            .allocations
            .iter()
            .for_each(|block| objects.forget(block.address..block.address + block.size));
        let global = program.variables.iter().filter(|variable| variable.space != Space::Shared);
        global.map(variable_object).for_each(|object| objects.insert(object));
    }

    pub fn unloaded(&self, module: &Module) {
        let mut objects = lock(&self.ledger.objects);
        module
            .program()
            .allocations
            .iter()
            .for_each(|block| objects.forget(block.address..block.address + block.size));
        self.ledger.expire_caches();
    }

    fn now(&self) -> Moment {
        if self.inspector.traces_host {
            Moment::Host(Arc::new(Backtrace::force_capture()))
        } else {
            Moment::Unknown
        }
    }

    pub fn mapped(&self, allocation: &Allocation) {
        let is_hosts = Region::containing(allocation.address) == Some(Region::Host);
        // The host writes its own memory unseen.
        if self.has(Check::Unset) && !is_hosts {
            allocation.track_writes();
        }
        let name = if is_hosts { "a pinned or managed allocation" } else { "an allocation" };
        let object = Object { made: self.now(), ..Object::new(allocation.address, allocation.size, name) };
        lock(&self.ledger.objects).insert(object);
    }

    /// Gives an allocation a name for reports, and says that only its first `size` bytes are the user's.
    pub fn describe(&self, address: u64, size: u64, name: &str) {
        if let Some(object) = lock(&self.ledger.objects).starting_at(address) {
            (object.extent.end, object.name) =
                (object.extent.end.min(address + size), Name::Other(name.into()));
        }
        self.ledger.expire_caches();
    }

    pub fn freed(&self, address: u64) {
        let now = self.now();
        if let Some(object) = lock(&self.ledger.objects).starting_at(address) {
            object.freed = Some(now);
        }
        self.ledger.expire_caches();
    }

    /// Counts a fault among the findings, since the program may well ignore it.
    pub fn faulted(&self, fault: &Fault) {
        let kind = match fault.cause {
            Cause::Access(_) | Cause::BadCall(_) => Kind::BadAddress,
            Cause::BadFree(_) => Kind::BadFree,
            Cause::StackOverflow { .. } | Cause::TooManyRegisters { .. } => Kind::StackOverflow,
            Cause::Deadlock => Kind::Deadlock,
            _ => return,
        };
        if let Some(place) = fault.place.clone().filter(|_| self.has(kind.classified().0)) {
            self.inspector
                .submit(&Report { is_fault: true, ..Report::new(kind, fault.cause.to_string(), *place) });
        }
    }

    fn idioms_of(&self, module: &Arc<Module>) -> Arc<Idioms> {
        let mut known = lock(&self.idioms);
        known.retain(|(module, _)| module.strong_count() > 0);
        let found = known.iter().position(|(other, _)| other.as_ptr() == Arc::as_ptr(module));
        let index = found.unwrap_or_else(|| {
            known.push((Arc::downgrade(module), Arc::new(Idioms::of(module.program()))));
            known.len() - 1
        });
        known[index].1.clone()
    }

    /// An OpenMP kernel takes three words, and the second points to the stacks.
    fn name_soft_stacks(&self, module: &Module, parameters: &[u8]) {
        if let (&[_, start, _], []) = parameters.as_chunks()
            && module.program().globals.contains_key(&b"gomp_nvptx_main"[..])
            && let Some(stacks) = lock(&self.ledger.objects).starting_at(u64::from_le_bytes(start))
        {
            (stacks.name, stacks.made) = (Name::SoftStacks, Moment::Unknown);
        }
    }

    /// The observers of a launch. One thread must run all its blocks, in order.
    pub fn observers(&self, launch: Shape) -> Vec<Box<dyn Observer + '_>> {
        let Shape { module, parameters, grid, block, shared_bytes, stack_size } = launch;
        self.name_soft_stacks(module, parameters);
        let (program, mut shared) = (module.program(), Objects::default());
        let variables =
            program.variables.iter().filter(|variable| variable.space == Space::Shared && variable.size > 0);
        variables.map(variable_object).for_each(|object| shared.insert(object));
        let dynamic = window(Space::Shared) + program.dynamic_shared;
        shared.insert(Object::new(dynamic, shared_bytes.into(), "the dynamic shared memory"));
        let (inspector, ledger, idioms) = (&*self.inspector, &self.ledger, self.idioms_of(module));
        let scene = Rc::new(Scene { inspector, ledger, module: module.clone(), idioms, shared, grid, block });

        let mut observers: Vec<Box<dyn Observer>> = vec![Box::new(HeapWatch::new(scene.clone()))];
        if self.has(Check::Memory) {
            observers.push(Box::new(Bounds::new(scene.clone(), Stacks::new(scene.clone(), stack_size))));
        }
        if self.has(Check::Unset) {
            observers.push(Box::new(Unset::new(scene.clone())));
        }
        if self.has(Check::Races) {
            observers.push(Box::new(Races::new(scene.clone())));
        }
        if self.has(Check::Sync) {
            observers.push(Box::new(Attendance::new(scene)));
        }
        observers
    }
}
