//! One input file, opened and taken apart: an object, an archive, an image or a stream of them,
//! or a host program or fatbin with PTX inside.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashSet;

use super::archive::{self, Member};
use super::embedded::{Search, Variant, is_container, newest_for};
use super::foreign::{reject_bytecode, reject_foreign, without_ptx};
use super::module::{Module, Origin};
use super::scan::{Scan, chunks, starts_line};
use super::split::{Extent, Splitter};
use super::symbol::{Record, from_directives};
use crate::error::{Error, Result};
use crate::io::parallel;
use crate::io::source::Source;
use crate::ptx::SyntaxError;

/// With less input, threads cost more time than they save.
const BYTES_WORTH_THREADS: usize = 2 << 20;
const FILES_WORTH_THREADS: usize = 64;
/// Other tools, the driver among them, keep a module's offsets in 32 bits.
const LARGEST_MODULE: usize = u32::MAX as usize;

pub struct Input {
    pub source: Source,
    layout: Layout,
}

/// Offsets into the source, so that it can live beside it.
#[derive(Default)]
struct Layout {
    pieces: Vec<Piece>,
    records: Vec<Record>,
    archives: usize,
    /// The members of thin archives, and the modules that were embedded.
    holders: Vec<Input>,
    /// `pieces` with a fatbin's other variants among them. Empty when there are none.
    all_pieces: Vec<Piece>,
    /// As in `Search`.
    machine_kernels: Vec<Option<Vec<Vec<u8>>>>,
}

/// What to do with a host program or a fatbin.
#[derive(Clone, Copy, PartialEq)]
enum Containers {
    Search,
    Refuse,
}

#[derive(Clone)]
struct Piece {
    extent: Extent,
    /// The input that `extent` lies in, when that is not this one.
    holder: Option<usize>,
    variant: Option<Variant>,
    /// For a module without markers: where the statement of each symbol starts.
    statement_starts: Vec<u32>,
    /// The archive's number and the member's name.
    member: Option<(usize, Range<usize>)>,
    ordinal: Option<usize>,
}

impl Input {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_one(path, Containers::Search)
    }

    /// Opens many, on several threads when that pays.
    pub fn open_all<P: AsRef<Path> + Sync>(paths: &[P]) -> Vec<Result<Self>> {
        Self::open_many(paths, Containers::Search)
    }

    /// Like `open_all`, but refuses host code, which a link would silently leave out.
    pub fn open_for_linking<P: AsRef<Path> + Sync>(paths: &[P]) -> Vec<Result<Self>> {
        Self::open_many(paths, Containers::Refuse)
    }

    /// Takes apart bytes that are in memory. They may not name other files, as a thin archive does.
    pub fn from_source(source: Source) -> Result<Self> {
        Self::lay_out(source, None, None, Containers::Search)
    }

    fn open_one(path: &Path, containers: Containers) -> Result<Self> {
        let mut scan = Scan::default();
        let source = Source::open_with(path, &mut scan)?;
        source.reject_failed_stage()?;
        let scan = source.is_piped().then_some(scan);
        Self::lay_out(source, scan, Some(path.parent().unwrap_or(path)), containers)
    }

    fn open_many<P: AsRef<Path> + Sync>(paths: &[P], containers: Containers) -> Vec<Result<Self>> {
        let size = |path: &P| path.as_ref().metadata().map_or(0, |metadata| metadata.len() as usize);
        let worth_threads = paths.len() >= FILES_WORTH_THREADS
            || paths.iter().map(size).sum::<usize>() >= BYTES_WORTH_THREADS;
        parallel::map(paths, worth_threads, |path| Self::open_one(path.as_ref(), containers))
    }

    /// Every module in order, the members of archives too. A fatbin gives only its default variant.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = Module<'_>> {
        self.layout.pieces.iter().map(|piece| self.module(piece))
    }

    /// Makes `modules` give the newest variant of each fatbin that a GPU runs, as its driver would choose.
    /// A fatbin without one keeps its default. `gpu` is asked only if there is a choice.
    pub fn choose_variants(&mut self, gpu: impl FnOnce() -> Option<u32>) {
        let Layout { pieces, all_pieces, .. } = &mut self.layout;
        let Some(gpu) = (all_pieces.len() > pieces.len()).then(gpu).flatten() else { return };
        let newest = newest_for(gpu, all_pieces.iter().filter_map(|piece| piece.variant));
        let is_chosen = |variant: Variant| {
            newest.get(&variant.fatbin).map_or(variant.is_default, |&target| target == variant.target)
        };
        *pieces = all_pieces.iter().filter(|piece| piece.variant.is_none_or(is_chosen)).cloned().collect();
    }

    /// `modules`, with every variant of each fatbin.
    pub fn all_modules(&self) -> impl Iterator<Item = (Module<'_>, Option<Variant>)> {
        let Layout { pieces, all_pieces, .. } = &self.layout;
        let pieces = if all_pieces.is_empty() { pieces } else { all_pieces };
        pieces.iter().map(|piece| (self.module(piece), piece.variant))
    }

    #[inline]
    fn module<'a>(&'a self, piece: &'a Piece) -> Module<'a> {
        let holder = piece.holder.map_or(self, |index| &self.layout.holders[index]);
        let member = piece.member.as_ref().map(|(_, name)| &self.source.bytes()[name.clone()]);
        Module {
            text: &holder.source.bytes()[piece.extent.range.clone()],
            origin: Origin { file: &self.source.name, member, ordinal: piece.ordinal },
            archive: piece.member.as_ref().map(|(archive, _)| *archive),
            marked: piece.extent.marked,
            records: &holder.layout.records[piece.extent.records.clone()],
            statement_starts: &piece.statement_starts,
            base: piece.extent.range.start,
        }
    }

    /// How many fatbins have kernels that are nowhere to be had as PTX.
    pub fn fatbins_without_ptx(&self) -> usize {
        let symbols = || self.all_modules().flat_map(|(module, _)| module.symbols());
        let defined: LazyCell<HashSet<_>, _> = LazyCell::new(|| {
            symbols().filter(|symbol| symbol.class.defined).map(|symbol| symbol.name).collect()
        });
        let is_covered = |kernels: &Vec<Vec<u8>>| kernels.iter().all(|kernel| defined.contains(&kernel[..]));
        self.layout.machine_kernels.iter().filter(|kernels| !kernels.as_ref().is_some_and(is_covered)).count()
    }

    pub fn has_archive(&self) -> bool {
        self.layout.archives > 0
    }

    /// The file, and those that its thin archives name.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        [self].into_iter().chain(&self.layout.holders).map(|input| &input.source)
    }

    fn lay_out(
        source: Source,
        scan: Option<Scan>,
        folder: Option<&Path>,
        containers: Containers,
    ) -> Result<Self> {
        let (name, text) = (&source.name, source.bytes());
        let is_searched = containers == Containers::Search && is_container(text);
        if !is_searched {
            reject_foreign(name, text)?;
        }
        let scan = if is_searched { Scan::default() } else { scan.unwrap_or_else(|| scan_all(text)) };
        let Scan { markers: mut records, signs } = scan;
        let splitter = Splitter::new(text, &signs, &mut records, 0);
        let mut builder = Builder {
            source: &source,
            folder,
            containers,
            splitter,
            search: None,
            layout: Layout::default(),
        };
        if is_searched {
            builder.add_embedded(Origin { file: name, member: None, ordinal: None }, text)?;
        } else {
            builder.add_all()?;
        }
        let Builder { mut layout, search, .. } = builder;
        number(layout.pieces.iter_mut().filter(|piece| piece.member.is_none()));
        if let Some(search) = &search {
            if layout.pieces.is_empty() {
                return Err(without_ptx(name, text, &search.machine_code));
            }
            layout.machine_kernels = search.machine_kernels.clone();
        }
        layout.records = records;
        let mut input = Self { source, layout };
        input.read_unmarked()?;
        if search.is_some() {
            input.layout.all_pieces = input.layout.pieces.clone();
            input.layout.pieces.retain(|piece| piece.variant.is_none_or(|variant| variant.is_default));
        }
        Ok(input)
    }

    /// Gives symbols to the modules that have no markers, and checks that each object is whole.
    /// Members are checked by those who use them.
    fn read_unmarked(&mut self) -> Result<()> {
        let wanted = |(index, module): &(usize, Module)| {
            self.layout.pieces[*index].holder.is_none()
                && (module.archive.is_none() || !module.marked || module.text.len() > LARGEST_MODULE)
        };
        let modules: Vec<_> = self.modules().enumerate().filter(wanted).collect();
        let unmarked_bytes: usize =
            modules.iter().filter(|(_, m)| !m.marked).map(|(_, m)| m.text.len()).sum();
        let worth_threads =
            unmarked_bytes >= BYTES_WORTH_THREADS / 8 || modules.len() >= 8 * FILES_WORTH_THREADS;
        let results = parallel::map(&modules, worth_threads, |&(index, module)| {
            if module.text.len() > LARGEST_MODULE {
                return Err(Error::new(format!("{}: the module is over the limit of 4 GiB", module.origin)));
            }
            module.check_complete()?;
            let records = (!module.marked).then(|| from_directives(module.text, module.base));
            Ok((index, records.transpose().map_err(|error| module.error(&error))?))
        });
        for result in results {
            if let (index, Some((records, starts))) = result? {
                self.layout.pieces[index].statement_starts = starts;
                let first = self.layout.records.len();
                self.layout.records.extend(records);
                self.layout.pieces[index].extent.records = first..self.layout.records.len();
            }
        }
        Ok(())
    }
}

fn scan_all(text: &[u8]) -> Scan {
    let scans = parallel::map(&chunks(text), text.len() >= BYTES_WORTH_THREADS, |chunk| {
        Scan::of(text, chunk.clone())
    });
    Scan::concatenate(scans)
}

struct Builder<'a> {
    source: &'a Source,
    /// Where the members of a thin archive are looked for.
    folder: Option<&'a Path>,
    containers: Containers,
    splitter: Splitter<'a>,
    /// Set by the first host object or fatbin.
    search: Option<Search>,
    layout: Layout,
}

impl Piece {
    fn new(extent: Extent) -> Self {
        Self {
            extent,
            holder: None,
            variant: None,
            statement_starts: Vec::new(),
            member: None,
            ordinal: None,
        }
    }
}

impl Builder<'_> {
    fn add_all(&mut self) -> Result<()> {
        let (name, text) = (&self.source.name, self.source.bytes());
        let mut position = 0;
        let mut extents = Vec::new();
        loop {
            let archive = self.splitter.split(position..text.len(), &mut extents);
            let archive = archive.map_err(|error| error.in_file(name, text))?;
            self.layout.pieces.extend(extents.drain(..).map(Piece::new));
            let Some(start) = archive else { break };
            let (members, end) =
                archive::members(text, start).map_err(|why| Error::new(format!("{name}: {why}")))?;
            members.iter().try_for_each(|member| self.add_member(member, &mut extents))?;
            self.layout.archives += 1;
            position = end;
        }
        Ok(())
    }

    fn add_member(&mut self, member: &Member, extents: &mut Vec<Extent>) -> Result<()> {
        let text = self.source.bytes();
        let origin = Origin { file: &self.source.name, member: Some(member.name), ordinal: None };
        let first = self.layout.pieces.len();
        match &member.data {
            None => self.add_thin_member(origin, member.name)?,
            Some(data) if self.is_searched(&text[data.clone()]) => {
                self.add_embedded(origin, &text[data.clone()])?
            }
            Some(data) => {
                self.split_member(origin, data.clone(), extents)?;
                self.layout.pieces.extend(extents.drain(..).map(Piece::new));
            }
        }
        let name_start = member.name.as_ptr().addr() - text.as_ptr().addr();
        for piece in &mut self.layout.pieces[first..] {
            piece.member = Some((self.layout.archives, name_start..name_start + member.name.len()));
        }
        number(self.layout.pieces[first..].iter_mut());
        Ok(())
    }

    fn split_member(&mut self, origin: Origin, data: Range<usize>, extents: &mut Vec<Extent>) -> Result<()> {
        let text = self.source.bytes();
        reject_foreign(origin, &text[data.clone()])?;
        let split = if starts_line(text, data.start) {
            self.splitter.split(data.clone(), extents)
        } else {
            // A BSD archive puts the name on the member's first line.
            let (scan, first) = (Scan::of(text, data.clone()), self.splitter.records.len());
            self.splitter.records.extend(scan.markers);
            Splitter::new(text, &scan.signs, self.splitter.records, first).split(data.clone(), extents)
        };
        let nested = |at| Err(SyntaxError::new(at, "an archive inside an archive cannot be linked"));
        split.and_then(|archive| archive.map_or(Ok(()), nested)).map_err(|error| {
            SyntaxError { offset: error.offset - data.start, ..error }.in_file(origin, &text[data.clone()])
        })
    }

    fn add_thin_member(&mut self, origin: Origin, name: &[u8]) -> Result<()> {
        let in_archive = |error: Error| error.note(format!("it is the thin archive's member {origin}"));
        let nested = || Error::new(format!("{origin}: an archive inside an archive cannot be linked"));
        let path = Path::new(".").join(self.folder.ok_or_else(nested)?).join(OsStr::from_bytes(name));
        let source = Source::open(&path).map_err(in_archive)?;
        if self.is_searched(source.bytes()) {
            self.add_embedded(origin, source.bytes())?;
            self.layout.holders.push(Input { source, layout: Layout::default() });
            return Ok(());
        }
        let input = Input::lay_out(source, None, None, Containers::Refuse).map_err(in_archive)?;
        if input.has_archive() {
            return Err(nested());
        }
        self.adopt(input, None);
        Ok(())
    }

    fn is_searched(&self, bytes: &[u8]) -> bool {
        self.containers == Containers::Search && is_container(bytes)
    }

    fn add_embedded(&mut self, origin: Origin, container: &[u8]) -> Result<()> {
        let found = self.search.get_or_insert_default().modules_in(container).or_else(|cause| {
            reject_bytecode(origin, container)?;
            Err(Error::new(format!("{origin}: {cause}")))
        })?;
        let several = found.len() > 1;
        for (ordinal, embedded) in (1..).zip(found) {
            let name = Origin { ordinal: several.then_some(ordinal), ..origin }.to_string();
            let input =
                Input::lay_out(Source::from_bytes(&name, embedded.text), None, None, Containers::Refuse)?;
            self.adopt(input, embedded.variant);
        }
        Ok(())
    }

    /// Makes the modules of another input ours.
    fn adopt(&mut self, mut input: Input, variant: Option<Variant>) {
        let holder = Some(self.layout.holders.len());
        let pieces = input.layout.pieces.drain(..);
        self.layout.pieces.extend(pieces.map(|piece| Piece { holder, variant, member: None, ..piece }));
        self.layout.holders.push(input);
    }
}

/// Numbers the modules of one file or member, when there are several.
fn number<'a>(pieces: impl Iterator<Item = &'a mut Piece>) {
    let mut pieces = pieces.enumerate().peekable();
    while let Some((index, piece)) = pieces.next() {
        piece.ordinal = (index > 0 || pieces.peek().is_some()).then_some(index + 1);
    }
}
