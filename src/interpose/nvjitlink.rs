//! nvJitLink. It gives PTX only for inputs in LTO form, and then no cubin. So we keep the PTX of the
//! other inputs, and link those in LTO form a second time.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nvptx_filters_ptx::cubin;
use nvptx_filters_ptx::target::Target;
use nvptx_filters_ptx::toolkit::register_limit;

use crate::library::{NVJITLINK, before_nul, call, fetch, give, pointers, strings};
use crate::link_inputs;

struct Input {
    /// `nvJitLinkInputType`
    kind: u32,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Link {
    options: Vec<CString>,
    inputs: Vec<Input>,
    cubin: Option<Vec<u8>>,
}

static LINKS: Mutex<BTreeMap<usize, Link>> = Mutex::new(BTreeMap::new());

fn links() -> MutexGuard<'static, BTreeMap<usize, Link>> {
    LINKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each release of the header has names of its own, with this suffix.
#[derive(Clone, Copy)]
struct Release(&'static str);

impl Release {
    fn name(self, function: &str) -> String {
        format!("{}nvJitLink{function}{}", if self.0.is_empty() { "" } else { "__" }, self.0)
    }

    fn fetch(self, handle: usize, function: &str) -> Option<Vec<u8>> {
        fetch(&NVJITLINK, handle, &self.name(&format!("{function}Size")), &self.name(function))
    }

    fn link_to_ptx(self, options: &[CString], inputs: &[&Input]) -> Option<Vec<u8>> {
        let (options, mut handle) = ([pointers(options), vec![c"-ptx".as_ptr()]].concat(), 0usize);
        (call!(NVJITLINK, &self.name("Create"), &raw mut handle, options.len(), options.as_ptr()) == 0)
            .then_some(())?;
        let add = |Input { kind, bytes }: &Input| {
            call!(
                NVJITLINK,
                &self.name("AddData"),
                handle,
                *kind,
                bytes.as_ptr(),
                bytes.len(),
                c"lto".as_ptr()
            ) == 0
        };
        let is_linked =
            inputs.iter().copied().all(add) && call!(NVJITLINK, &self.name("Complete"), handle) == 0;
        let text = is_linked.then(|| self.fetch(handle, "GetLinkedPtx")).flatten();
        let _ = call!(NVJITLINK, &self.name("Destroy"), &raw mut handle);
        text.map(|text| before_nul(&text).into())
    }

    fn make_cubin(self, handle: usize, link: &Link) -> Option<Vec<u8>> {
        let cubin = self.fetch(handle, "GetLinkedCubin")?;
        let target = |option: &CString| Target::parse(option.to_str().ok()?.strip_prefix("-arch=")?);
        let gpu = link.options.iter().find_map(target).map_or(u32::MAX, |target| target.number);
        let (mut modules, mut others) = (Vec::new(), Vec::new());
        for input in &link.inputs {
            match link_inputs::modules(&input.bytes, gpu) {
                Some(found) => modules.extend(found),
                None => others.push(input),
            }
        }
        if !others.is_empty() {
            modules.push(self.link_to_ptx(&link.options, &others)?);
        }
        let of_inputs = || link.inputs.iter().filter_map(|input| cubin::most_registers(&input.bytes)).max();
        let limit = register_limit(link.options.iter().map(|option| option.to_bytes())).or_else(of_inputs);
        cubin::with_ptx(&cubin, modules.iter().map(Vec::as_slice), limit)
    }

    /// `None` leaves the answer to nvJitLink.
    fn cubin(self, handle: usize) -> Option<Vec<u8>> {
        // Out of the table meanwhile, so that other threads can link.
        let mut link = links().remove(&handle)?;
        let cubin = link.cubin.take().or_else(|| self.make_cubin(handle, &link));
        links().insert(handle, Link { cubin: cubin.clone(), ..link });
        cubin
    }

    unsafe fn create(self, out: *mut usize, count: u32, options: *const *const c_char) -> u32 {
        let status = call!(NVJITLINK, &self.name("Create"), out, count, options);
        if status == 0 {
            // SAFETY: nvJitLink has accepted these pointers.
            let (handle, options) = unsafe { (*out, strings(count as usize, options).unwrap_or_default()) };
            links().insert(handle, Link { options, ..Link::default() });
        }
        status
    }

    unsafe fn destroy(self, handle: *mut usize) -> u32 {
        // SAFETY: the client vouches for its pointer.
        unsafe { handle.as_ref() }.inspect(|handle| drop(links().remove(handle)));
        call!(NVJITLINK, &self.name("Destroy"), handle)
    }

    unsafe fn add_data(self, handle: usize, kind: u32, data: *const u8, size: usize, name: usize) -> u32 {
        let status = call!(NVJITLINK, &self.name("AddData"), handle, kind, data, size, name);
        if status == 0 && !data.is_null() {
            // SAFETY: nvJitLink has accepted these bytes.
            remember(handle, kind, unsafe { std::slice::from_raw_parts(data, size) }.into());
        }
        status
    }

    unsafe fn add_file(self, handle: usize, kind: u32, path: *const c_char) -> u32 {
        let status = call!(NVJITLINK, &self.name("AddFile"), handle, kind, path);
        if status == 0 {
            // SAFETY: nvJitLink has accepted this C string.
            let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
            // If it has gone since, the second link fails, and the cubin gets no PTX.
            remember(handle, kind, std::fs::read(path).unwrap_or_default());
        }
        status
    }

    unsafe fn cubin_size(self, handle: usize, out: *mut usize) -> u32 {
        match self.cubin(handle).filter(|_| !out.is_null()) {
            // SAFETY: the client vouches for its pointer.
            Some(cubin) => unsafe { give(&cubin.len().to_ne_bytes(), out.cast()) },
            None => call!(NVJITLINK, &self.name("GetLinkedCubinSize"), handle, out),
        }
    }

    unsafe fn give_cubin(self, handle: usize, out: *mut u8) -> u32 {
        match self.cubin(handle).filter(|_| !out.is_null()) {
            // SAFETY: the client has asked for the size.
            Some(cubin) => unsafe { give(&cubin, out) },
            None => call!(NVJITLINK, &self.name("GetLinkedCubin"), handle, out),
        }
    }
}

fn remember(handle: usize, kind: u32, bytes: Vec<u8>) {
    links().entry(handle).and_modify(|link| link.inputs.push(Input { kind, bytes }));
}

macro_rules! exports {
    ($($suffix:literal)*) => {
        exports!(@release "" "");
        $(exports!(@release "__" $suffix);)*
    };
    (@release $prefix:literal $suffix:literal) => {
        exports!(@functions $prefix $suffix:
            "Create" create(out: *mut usize, count: u32, options: *const *const c_char)
            "Destroy" destroy(handle: *mut usize)
            "AddData" add_data(handle: usize, kind: u32, data: *const u8, size: usize, name: usize)
            "AddFile" add_file(handle: usize, kind: u32, path: *const c_char)
            "GetLinkedCubinSize" cubin_size(handle: usize, out: *mut usize)
            "GetLinkedCubin" give_cubin(handle: usize, out: *mut u8)
        );
    };
    (@functions $prefix:literal $suffix:literal: $($name:literal $method:ident($($parameter:ident: $type:ty),*))*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!($prefix, "nvJitLink", $name, $suffix))]
            unsafe extern "C" fn exported($($parameter: $type),*) -> u32 {
                // SAFETY: the arguments are the client's, as `nvJitLink.h` describes them.
                unsafe { Release($suffix).$method($($parameter),*) }
            }
        };)*
    };
}

exports! {
    "_12_0" "_12_1" "_12_2" "_12_3" "_12_4" "_12_5" "_12_6" "_12_7" "_12_8" "_12_9"
    "_13_0" "_13_1" "_13_2" "_13_3" "_13_4" "_13_5" "_13_6" "_13_7" "_13_8" "_13_9"
}
