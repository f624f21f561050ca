//! One input file, opened and taken apart: an object, an archive, an image or a stream of them.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::archive::{self, Member};
use super::foreign::reject_foreign;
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
    thin_members: Vec<Input>,
}

struct Piece {
    extent: Extent,
    /// For a member of a thin archive: the input that `extent` lies in.
    thin_member: Option<usize>,
    /// The archive's number and the member's name.
    member: Option<(usize, Range<usize>)>,
    ordinal: Option<usize>,
}

impl Input {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let mut scan = Scan::default();
        let source = Source::open_with(path, &mut scan)?;
        source.reject_failed_stage()?;
        let scan = if source.is_piped() { scan } else { scan_all(source.bytes()) };
        Self::lay_out(source, scan, Some(path.parent().unwrap_or(path)))
    }

    /// Opens many, on several threads when that pays.
    pub fn open_all<P: AsRef<Path> + Sync>(paths: &[P]) -> Vec<Result<Self>> {
        let size = |path: &P| path.as_ref().metadata().map_or(0, |metadata| metadata.len() as usize);
        let worth_threads = paths.len() >= FILES_WORTH_THREADS
            || paths.iter().map(size).sum::<usize>() >= BYTES_WORTH_THREADS;
        parallel::map(paths, worth_threads, |path| Self::open(path.as_ref()))
    }

    /// Takes apart bytes that are in memory. They may not name other files, as a thin archive does.
    pub fn from_source(source: Source) -> Result<Self> {
        let scan = scan_all(source.bytes());
        Self::lay_out(source, scan, None)
    }

    /// Every module in order, the members of archives too.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = Module<'_>> {
        self.layout.pieces.iter().map(move |piece| {
            let holder = piece.thin_member.map_or(self, |index| &self.layout.thin_members[index]);
            let member = piece.member.as_ref().map(|(_, name)| &self.source.bytes()[name.clone()]);
            Module {
                text: &holder.source.bytes()[piece.extent.range.clone()],
                origin: Origin { file: &self.source.name, member, ordinal: piece.ordinal },
                archive: piece.member.as_ref().map(|(archive, _)| *archive),
                marked: piece.extent.marked,
                records: &holder.layout.records[piece.extent.records.clone()],
                base: piece.extent.range.start,
            }
        })
    }

    pub fn has_archive(&self) -> bool {
        self.layout.archives > 0
    }

    /// The file, and those that its thin archives name.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        [self].into_iter().chain(&self.layout.thin_members).map(|input| &input.source)
    }

    fn lay_out(source: Source, scan: Scan, folder: Option<&Path>) -> Result<Self> {
        reject_foreign(&source.name, source.bytes())?;
        let Scan { markers: mut records, signs } = scan;
        let splitter = Splitter::new(source.bytes(), &signs, &mut records, 0);
        let mut builder = Builder { source: &source, folder, splitter, layout: Layout::default() };
        builder.add_all()?;
        let mut layout = builder.layout;
        layout.records = records;
        let mut input = Self { source, layout };
        input.read_unmarked()?;
        Ok(input)
    }

    /// Gives symbols to the modules that have no markers, and checks that each object is whole.
    /// Members are checked by those who use them.
    fn read_unmarked(&mut self) -> Result<()> {
        let wanted = |(index, module): &(usize, Module)| {
            self.layout.pieces[*index].thin_member.is_none()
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
            if let (index, Some(records)) = result? {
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
    splitter: Splitter<'a>,
    layout: Layout,
}

impl Builder<'_> {
    fn add_all(&mut self) -> Result<()> {
        let (name, text) = (&self.source.name, self.source.bytes());
        let mut position = 0;
        let mut extents = Vec::new();
        loop {
            let archive = self.splitter.split(position..text.len(), &mut extents);
            let archive = archive.map_err(|error| error.in_file(name, text))?;
            let objects = extents.drain(..).map(|extent| Piece {
                extent,
                thin_member: None,
                member: None,
                ordinal: None,
            });
            self.layout.pieces.extend(objects);
            let Some(start) = archive else { break };
            let (members, end) =
                archive::members(text, start).map_err(|why| Error::new(format!("{name}: {why}")))?;
            members.iter().try_for_each(|member| self.add_member(member, &mut extents))?;
            self.layout.archives += 1;
            position = end;
        }
        number(self.layout.pieces.iter_mut().filter(|piece| piece.member.is_none()));
        Ok(())
    }

    fn add_member(&mut self, member: &Member, extents: &mut Vec<Extent>) -> Result<()> {
        let text = self.source.bytes();
        let origin = Origin { file: &self.source.name, member: Some(member.name), ordinal: None };
        let mut thin_member = None;
        if let Some(data) = &member.data {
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
                SyntaxError { offset: error.offset - data.start, ..error }
                    .in_file(origin, &text[data.clone()])
            })?;
        } else {
            let mut input = self.open_thin_member(origin, member.name)?;
            extents.extend(input.layout.pieces.drain(..).map(|piece| piece.extent));
            thin_member = Some(self.layout.thin_members.len());
            self.layout.thin_members.push(input);
        }
        let name_start = member.name.as_ptr().addr() - text.as_ptr().addr();
        let place = (self.layout.archives, name_start..name_start + member.name.len());
        let first = self.layout.pieces.len();
        let pieces = extents.drain(..).map(|extent| Piece {
            extent,
            thin_member,
            member: Some(place.clone()),
            ordinal: None,
        });
        self.layout.pieces.extend(pieces);
        number(self.layout.pieces[first..].iter_mut());
        Ok(())
    }

    fn open_thin_member(&self, origin: Origin, name: &[u8]) -> Result<Input> {
        let in_archive = |error: Error| error.note(format!("it is the thin archive's member {origin}"));
        let nested = || Error::new(format!("{origin}: an archive inside an archive cannot be linked"));
        let path = Path::new(".").join(self.folder.ok_or_else(nested)?).join(OsStr::from_bytes(name));
        let input = Source::open(&path).and_then(Input::from_source).map_err(in_archive)?;
        if input.has_archive() { Err(nested()) } else { Ok(input) }
    }
}

/// Numbers the modules of one file or member, when there are several.
fn number<'a>(pieces: impl Iterator<Item = &'a mut Piece>) {
    let mut pieces = pieces.enumerate().peekable();
    while let Some((index, piece)) = pieces.next() {
        piece.ordinal = (index > 0 || pieces.peek().is_some()).then_some(index + 1);
    }
}
