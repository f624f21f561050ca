//! What the checks keep for one device, and how they join its launches.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;

use super::heap;
use super::idioms::Idioms;
use super::inspector::Inspector;
use super::ledger::Ledger;
use super::objects::{Moment, Name, Object, Objects};
use super::races::{Arena, Stamp};
use super::report::{Kind, Report};
use super::scene::Scene;
use super::selection::Check;
use super::sites::{SiteTable, Whereabouts};
use super::stacks;
use super::unset::Liveness;
use super::watch::Watch;
use crate::interpret::Observer;
use crate::load::Placed;
use crate::memory::layout::window;
use crate::memory::{Allocation, Memory, Region};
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
    pub kernel: usize,
    pub parameters: &'l [u8],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stack_size: u64,
}

/// What is worked out once for a module.
struct Dossier {
    module: Weak<Module>,
    idioms: Arc<Idioms>,
    liveness: Arc<Liveness>,
    shared_variables: Arc<Objects>,
    /// By kernel.
    sites: HashMap<usize, Arc<Mutex<SiteTable>>>,
}

pub struct Checker {
    pub(super) inspector: Arc<Inspector>,
    pub(super) ledger: Arc<Ledger>,
    /// By the module's address, which its `Weak` keeps from being used again.
    dossiers: Mutex<HashMap<usize, Dossier>>,
    idle_arenas: Mutex<Vec<Arc<Arena>>>,
}

/// The checks of one launch.
pub struct Inspection(Arc<Scene>);

impl Inspection {
    /// For one block at a time.
    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(Watch::new(&self.0))
    }
}

impl Dossier {
    fn of(module: &Arc<Module>) -> Dossier {
        let (program, mut shared) = (module.program(), Objects::default());
        let variables =
            program.variables.iter().filter(|variable| variable.space == Space::Shared && variable.size > 0);
        variables.map(variable_object).for_each(|object| shared.insert(object));
        Dossier {
            module: Arc::downgrade(module),
            idioms: Arc::new(Idioms::of(program)),
            liveness: Arc::default(),
            shared_variables: Arc::new(shared),
            sites: HashMap::default(),
        }
    }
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
        Checker {
            inspector,
            ledger: Arc::default(),
            dossiers: Mutex::default(),
            idle_arenas: Mutex::default(),
        }
    }

    pub(super) fn has(&self, check: Check) -> bool {
        self.inspector.checks.has(check)
    }

    pub(super) fn submit_all(&self, reports: Vec<Report>) {
        reports.iter().for_each(|report| _ = self.inspector.submit(report));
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
        let dossier = Dossier::of(module);
        self.inspector.is_offloading.fetch_or(dossier.idioms.is_offloaded, Ordering::Relaxed);
        lock(&self.dossiers).insert(Arc::as_ptr(module).addr(), dossier);
        let (program, mut objects) = (module.program(), lock(&self.ledger.objects));
        program
            .allocations
            .iter()
            .for_each(|block| objects.forget(block.address..block.address + block.size));
        let global = program.variables.iter().filter(|variable| variable.space != Space::Shared);
        global.map(variable_object).for_each(|object| objects.insert(object));
    }

    pub fn unloaded(&self, module: &Module) {
        lock(&self.dossiers).remove(&std::ptr::from_ref(module).addr());
        module
            .program()
            .variables
            .iter()
            .for_each(|variable| self.inspector.streams.forget(variable.address));
        let mut objects = lock(&self.ledger.objects);
        module
            .program()
            .allocations
            .iter()
            .for_each(|block| objects.forget(block.address..block.address + block.size));
        self.ledger.expire_caches();
    }

    pub(super) fn now(&self) -> Moment {
        if self.inspector.traces_host { Moment::on_host() } else { Moment::Unknown }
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

    pub fn freed(&self, memory: &Memory, address: u64) {
        let now = self.now();
        if self.has(Check::Stale) {
            self.ledger.owner(address).inspect(|object| self.check_drop(memory, object, &now));
        }
        if let Some(object) = lock(&self.ledger.objects).starting_at(address) {
            (object.freed, object.mirror) = (Some(now), None);
        }
        self.inspector.streams.forget(address);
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

    /// Whether an address is among the variables of an OpenACC program.
    pub(super) fn is_openacc_variable(&self, address: u64) -> bool {
        let has_it = |block: &Arc<Allocation>| address.wrapping_sub(block.address) < block.size;
        let dossiers = lock(&self.dossiers);
        let modules = dossiers.values().filter(|own| own.idioms.is_offloaded && !own.idioms.is_openmp);
        Region::containing(address) == Some(Region::Variables)
            && modules
                .filter_map(|own| own.module.upgrade())
                .any(|module| module.program().allocations.iter().any(has_it))
    }

    fn name_soft_stacks(&self, parameters: &[u8]) {
        if let (&[_, start, _], []) = parameters.as_chunks()
            && let Some(stacks) = lock(&self.ledger.objects).starting_at(u64::from_le_bytes(start))
        {
            (stacks.name, stacks.made) = (Name::SoftStacks, Moment::Unknown);
        }
    }

    pub fn launch_starts(&self, launch: Shape) -> Inspection {
        let Shape { module, kernel, parameters, grid, block, shared_bytes, stack_size } = launch;
        let mut dossiers = lock(&self.dossiers);
        let dossier = dossiers.entry(Arc::as_ptr(module).addr()).or_insert_with(|| Dossier::of(module));
        if dossier.idioms.is_openmp {
            self.name_soft_stacks(parameters);
        }
        let table =
            dossier.sites.entry(kernel).or_insert_with(|| Arc::new(SiteTable::of_kernel(kernel).into()));
        let dynamic = window(Space::Shared) + module.program().dynamic_shared;
        Inspection(Arc::new(Scene {
            inspector: self.inspector.clone(),
            ledger: self.ledger.clone(),
            module: module.clone(),
            kernel,
            whereabouts: Arc::new(Whereabouts { module: module.clone(), table: table.clone(), grid, block }),
            idioms: dossier.idioms.clone(),
            liveness: dossier.liveness.clone(),
            shared_variables: dossier.shared_variables.clone(),
            dynamic_shared: Object::new(dynamic, shared_bytes.into(), "the dynamic shared memory"),
            stack_size,
            arena: self.has(Check::Races).then(|| lock(&self.idle_arenas).pop().unwrap_or_default()),
        }))
    }

    /// All its observers must be gone.
    pub fn launch_ends(&self, Inspection(scene): &Inspection, stamp: Option<&Stamp>) {
        if let Some(arena) = &scene.arena {
            self.submit_all(self.inspector.streams.launch_ends(
                &scene.whereabouts,
                &self.ledger,
                arena,
                stamp,
            ));
            arena.clear();
            lock(&self.idle_arenas).push(arena.clone());
        }
    }
}
