//! The folder that all processes count into.
//!
//! It has a file `HASH.map` for each program, however often that is loaded, and files `HASH.RANDOM` with
//! counters. Those are mapped into memory, so nothing remains to be written when a process ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use memmap2::MmapRaw;

use super::map::{Item, Map, Omission};
use crate::sync::lock;

const MAP: &str = "map";
const UNFINISHED: &str = "new";

/// Sets of a program's counters, one for each thread that runs it at a time.
pub struct Slabs {
    map: PathBuf,
    counters: usize,
    idle: Mutex<Vec<MmapRaw>>,
}

/// A set that only one thread counts in, until this is dropped.
pub struct Lease<'s> {
    slabs: &'s Slabs,
    slab: Option<MmapRaw>,
}

fn random_word() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

impl Slabs {
    pub fn new(folder: &Path, map: &Map, counters: usize) -> io::Result<Slabs> {
        let text = map.encode();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&text);
        let map = folder.join(format!("{hash:016x}.{MAP}"));
        if !map.exists() {
            let unfinished = folder.join(random_word()).with_extension(UNFINISHED);
            fs::write(&unfinished, text).and_then(|()| fs::rename(&unfinished, &map))?;
        }
        Ok(Slabs { map, counters, idle: Mutex::default() })
    }

    pub fn lease(&self) -> io::Result<Lease<'_>> {
        let idle = lock(&self.idle).pop();
        let slab = if idle.is_none() && self.counters > 0 { Some(self.add()?) } else { idle };
        Ok(Lease { slabs: self, slab })
    }

    fn add(&self) -> io::Result<MmapRaw> {
        let mut file = File::create_new(self.map.with_extension(random_word()))?;
        // In a sparse file, a full disk would be a SIGBUS later.
        io::copy(&mut io::repeat(0).take(8 * self.counters as u64), &mut file)?;
        MmapRaw::map_raw(&file)
    }
}

impl Lease<'_> {
    pub fn counters(&self) -> &[AtomicU64] {
        let Some(slab) = &self.slab else { return &[] };
        // SAFETY: the mapping starts at a page, lives as long as `self`, and is only ever seen as atomics.
        unsafe { std::slice::from_raw_parts(slab.as_ptr().cast(), slab.len() / 8) }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.slabs.idle).extend(self.slab.take());
    }
}

pub struct Count {
    pub line: u32,
    pub item: Item,
    pub count: u64,
}

/// What all processes have counted. An item comes once for each copy of its code.
#[derive(Default)]
pub struct Gathered {
    pub files: BTreeMap<String, Vec<Count>>,
    pub omissions: BTreeSet<Omission>,
}

pub fn gather(folder: &Path) -> io::Result<Gathered> {
    let (mut maps, mut totals) = (Vec::new(), BTreeMap::<PathBuf, Vec<u64>>::new());
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some(MAP) => maps.push(path),
            Some(UNFINISHED) | None => {}
            Some(_) => {
                let (bytes, total) = (fs::read(&path)?, totals.entry(path.with_extension(MAP)).or_default());
                total.resize(total.len().max(bytes.len() / 8), 0);
                for (sum, word) in total.iter_mut().zip(bytes.as_chunks().0) {
                    *sum = sum.saturating_add(u64::from_ne_bytes(*word));
                }
            }
        }
    }
    let mut gathered = Gathered::default();
    for path in maps {
        let damaged = || io::Error::other(format!("{} is damaged", path.display()));
        let map = Map::decode(&fs::read_to_string(&path)?).ok_or_else(damaged)?;
        let counters = totals.remove(&path).unwrap_or_default();
        for entry in map.entries {
            let count = Count { line: entry.line, count: entry.formula.value(&counters), item: entry.item };
            gathered.files.entry(map.files[entry.file].clone()).or_default().push(count);
        }
        gathered.omissions.extend(map.omissions);
    }
    Ok(gathered)
}
