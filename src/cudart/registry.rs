//! The fatbins, kernels and variables that a program registers as it starts.
//!
//! A program names a kernel or a variable by the address of its stand-in on the host. A fatbin is
//! loaded when one of those is first used, as a `CUlibrary`, which serves every context.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::context::lock;
use crate::driver::Word;
use crate::get;
use crate::status::{Error, Status};

struct Binary {
    /// The program's wrapper of the fatbin, which the driver takes as it is.
    image: Word,
    /// A failure is kept too, so that it is explained once.
    library: OnceLock<Status<Word>>,
    /// The pointer through which host code reaches each `__managed__` variable, and its name.
    managed: Mutex<Vec<(&'static AtomicUsize, CString)>>,
}

struct Symbol {
    binary: Arc<Binary>,
    name: CString,
    kernel: OnceLock<Word>,
}

type Symbols = Mutex<BTreeMap<Word, Arc<Symbol>>>;

/// CUDA's way to ask that all fatbins are loaded, and not only those that are used.
const LOADING: (&str, &str) = ("CUDA_MODULE_LOADING", "EAGER");

/// By the handle that the program is given.
static BINARIES: Mutex<BTreeMap<Word, Arc<Binary>>> = Mutex::new(BTreeMap::new());
static KERNELS: Symbols = Mutex::new(BTreeMap::new());
static VARIABLES: Symbols = Mutex::new(BTreeMap::new());

impl Binary {
    fn load(&self) -> Status<Word> {
        *self.library.get_or_init(|| get!(cuLibraryLoadData(self.image, 0, 0, 0, 0, 0, 0) -> Word))
    }

    fn library(&self) -> Status<Word> {
        if self.library.get().is_none() && std::env::var_os(LOADING.0).is_some_and(|mode| mode == LOADING.1) {
            let all: Vec<_> = lock(&BINARIES).values().cloned().collect();
            all.iter().for_each(|binary| _ = binary.load());
        }
        self.load()
    }

    /// Points host code at the managed variables, anew after a reset has freed them.
    fn share_managed(&self) -> Status {
        for (pointer, name) in lock(&self.managed).iter() {
            match get!(cuLibraryGetManaged(0, self.library()?, c_string(name)) -> Word) {
                Err(Error::SYMBOL_NOT_FOUND) => {}
                address => pointer.store(address?, Ordering::Relaxed),
            }
        }
        Ok(())
    }
}

fn c_string(text: &CStr) -> Word {
    text.as_ptr().expose_provenance()
}

fn binary(handle: Word) -> Option<Arc<Binary>> {
    lock(&BINARIES).get(&handle).cloned()
}

pub fn add_binary(image: Word) -> Word {
    let binary = Arc::new(Binary { image, library: OnceLock::new(), managed: Mutex::default() });
    let handle = Arc::as_ptr(&binary).addr();
    lock(&BINARIES).insert(handle, binary);
    handle
}

/// At exit, or when a shared library is closed. The code stays loaded, since unloading would wait for
/// kernels that a program may leave running.
pub fn remove_binary(handle: Word) {
    let Some(binary) = lock(&BINARIES).remove(&handle) else { return };
    for symbols in [&KERNELS, &VARIABLES] {
        lock(symbols).retain(|_, symbol| !Arc::ptr_eq(&symbol.binary, &binary));
    }
}

/// Several files may register one instance of a template, and the first serves.
fn add(symbols: &Symbols, handle: Word, host: Word, name: &CStr) {
    let Some(binary) = binary(handle) else { return };
    let symbol = || Arc::new(Symbol { binary, name: name.into(), kernel: OnceLock::new() });
    lock(symbols).entry(host).or_insert_with(symbol);
}

pub fn add_kernel(handle: Word, host: Word, name: &CStr) {
    add(&KERNELS, handle, host, name);
}

pub fn add_variable(handle: Word, host: Word, name: &CStr) {
    add(&VARIABLES, handle, host, name);
}

pub fn add_managed(handle: Word, pointer: &'static AtomicUsize, name: &CStr) {
    binary(handle).inspect(|binary| lock(&binary.managed).push((pointer, name.into())));
}

/// Before host code first touches a managed variable.
pub fn share_managed(handle: Word) -> Status {
    binary(handle).ok_or(Error::INVALID_VALUE)?.share_managed()
}

/// The `CUkernel` for a kernel's stand-in. The client may also pass a `cudaKernel_t`, which is one.
pub fn kernel(host: Word) -> Status<Word> {
    let Some(symbol) = lock(&KERNELS).get(&host).cloned() else {
        return get!(cuKernelGetName(host) -> Word).map(|_| host).map_err(|_| Error::INVALID_DEVICE_FUNCTION);
    };
    symbol.binary.share_managed()?;
    if let Some(&kernel) = symbol.kernel.get() {
        return Ok(kernel);
    }
    let kernel = get!(cuLibraryGetKernel(symbol.binary.library()?, c_string(&symbol.name)) -> Word);
    let kernel =
        kernel.map_err(|error| error.replace(Error::SYMBOL_NOT_FOUND, Error::INVALID_DEVICE_FUNCTION))?;
    Ok(*symbol.kernel.get_or_init(|| kernel))
}

/// The `CUfunction` in the current context.
pub fn function(host: Word) -> Status<Word> {
    get!(cuKernelGetFunction(kernel(host)?) -> Word)
}

/// The stand-in of a `CUfunction` of the current context.
pub fn host_of(function: Word) -> Option<Word> {
    let used: Vec<_> =
        lock(&KERNELS).iter().filter_map(|(&host, symbol)| Some((host, *symbol.kernel.get()?))).collect();
    let is_it = |&(_, kernel): &(Word, Word)| get!(cuKernelGetFunction(kernel) -> Word) == Ok(function);
    used.into_iter().find(is_it).map(|(host, _)| host)
}

/// A managed variable has no stand-in: the program passes its real address.
fn managed_at(address: Word) -> Option<Arc<Symbol>> {
    lock(&BINARIES).values().find_map(|binary| {
        let managed = lock(&binary.managed);
        let (_, name) = managed.iter().find(|(pointer, _)| pointer.load(Ordering::Relaxed) == address)?;
        Some(Arc::new(Symbol { binary: binary.clone(), name: name.clone(), kernel: OnceLock::new() }))
    })
}

/// A variable's address and size in the current context.
pub fn variable(host: Word) -> Status<(Word, usize)> {
    let symbol = lock(&VARIABLES).get(&host).cloned();
    let symbol = symbol.or_else(|| managed_at(host).filter(|_| host != 0)).ok_or(Error::INVALID_SYMBOL)?;
    let mut size = 0usize;
    let address =
        get!(cuLibraryGetGlobal(&mut size, symbol.binary.library()?, c_string(&symbol.name)) -> Word);
    Ok((address.map_err(|error| error.replace(Error::SYMBOL_NOT_FOUND, Error::INVALID_SYMBOL))?, size))
}
