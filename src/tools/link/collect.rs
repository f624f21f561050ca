//! `--gc-sections`: drops the statements and modules that nothing reaches.
//!
//! It works on real statements, since markers don't delimit them: an OpenMP kernel has none.

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::constructors;
use super::edit::Edit;
use super::image::{Collected, Image};
use crate::error::{Error, Result};
use crate::io::parallel;
use crate::object::Module;
use crate::ptx::statement::{Kind, Linkage, Space, Statement};

/// The host's libgomp looks up variables of the device's libgomp and of `mkoffload` by name. It gains
/// more with each release, but their names start like this. Its kernels are roots like any other.
const LOOKED_UP_PREFIXES: [&str; 3] = ["__gomp_", "__nvptx_", "$offload_"];
const END_OF_PREAMBLE: &str = "// END PREAMBLE\n";

/// Returns the global names that the remaining code uses.
pub fn drop_unreached<'a>(
    image: &mut Image<'a>,
    table: Option<usize>,
    wanted: &'a [Vec<u8>],
    keeps_a_module: bool,
) -> Result<HashSet<&'a [u8]>> {
    let parsed = parse_all(image)?;
    let mut marker = Marker::new(&parsed);
    // The host can look up a static too, and nvcc makes one of each `__device__` variable.
    for (index, module) in parsed.iter().enumerate() {
        let is_wanted = |name: &&Vec<u8>| module.defines(name);
        wanted.iter().filter(is_wanted).for_each(|name| marker.reach_name(index, name));
    }
    // Without this one, constructors could not be added by linking the image again.
    marker.reach_global(constructors::TRIGGER);
    table.into_iter().for_each(|table| marker.reach_whole(table));
    marker.reach_roots();
    let used = marker.propagate();

    for (index, (module, live)) in parsed.iter().zip(&marker.live).enumerate() {
        if !marker.live_modules[index] {
            image.collected.push((index, Collected::Module));
        }
        let dead = module
            .statements
            .iter()
            .zip(live)
            .filter(|(statement, live)| !**live && statement.name.is_some());
        let edits: Vec<_> = dead.clone().map(|(statement, _)| removal(module.text, statement)).collect();
        image.modules[index].edit(edits);
        if marker.live_modules[index] {
            let names =
                dead.flat_map(|(statement, _)| statement.names().map(move |name| (statement, name.text)));
            image
                .collected
                .extend(names.map(|(statement, name)| (index, Collected::Statement(noun(statement), name))));
        }
    }
    let first = image.order.iter().copied().find(|&index| !parsed[index].text.is_empty());
    image.order.retain(|&index| marker.live_modules[index]);
    if keeps_a_module && image.order.is_empty() {
        image.order.extend(first);
    }
    Ok(used)
}

pub fn left_nothing(image: &Image) -> Option<Error> {
    (image.order.is_empty() && image.modules.iter().any(|placed| !placed.module.text.is_empty())).then(|| {
        Error::new("--gc-sections dropped everything, as there is no kernel or other root")
            .note("hint: link crt0.o, or name what to keep with -u")
    })
}

/// For each module, the aliases that nothing uses though their function is used. Like `nvlink`,
/// this starts from every kernel and every variable.
pub fn idle_aliases<'a>(image: &Image<'a>) -> Result<Vec<Vec<&'a [u8]>>> {
    let parsed = parse_all(image)?;
    let mut marker = Marker { follows_debug_data: false, ..Marker::new(&parsed) };
    for (index, module) in parsed.iter().enumerate() {
        for (number, statement) in module.statements.iter().enumerate() {
            if statement.is_definition() && matches!(statement.kind, Kind::Entry | Kind::Variable(_)) {
                marker.reach(index, number);
            }
        }
    }
    marker.propagate();
    let idle = |(module, live): (&Parsed<'a>, &Vec<bool>)| {
        let is_live = |name: &[u8]| module.by_name.get(name).is_some_and(|statements| live[statements[0]]);
        let dead = module.statements.iter().zip(live).filter(|(s, live)| s.kind == Kind::Alias && !**live);
        let idle =
            dead.filter(|(alias, _)| alias.mentions(module.text).any(|function| is_live(function.text)));
        idle.filter_map(|(alias, _)| Some(alias.name?.text)).collect()
    };
    Ok(parsed.iter().zip(&marker.live).map(idle).collect())
}

fn parse_all<'a>(image: &Image<'a>) -> Result<Vec<Parsed<'a>>> {
    let modules: Vec<_> = image.modules.iter().map(|placed| placed.module).collect();
    let size: usize = modules.iter().map(|module| module.text.len()).sum();
    Error::gather(parallel::map(&modules, size > 1 << 20, Parsed::new))
}

/// A statement goes with its comments. The line that ended before them stays ended.
fn removal(text: &[u8], statement: &Statement) -> Edit {
    let comments = &text[statement.comments_start..statement.code.start];
    let keeps_end = comments.contains_str(END_OF_PREAMBLE.trim_end());
    let replacement = if keeps_end { format!("\n{}", END_OF_PREAMBLE.trim_end()).into() } else { Vec::new() };
    let line_goes_on = !matches!(text.get(statement.code.end), None | Some(b'\n' | b'\r'));
    let replacement = if line_goes_on { [replacement, b"\n".to_vec()].concat() } else { replacement };
    Edit { range: statement.comments_start..statement.code.end, replacement }
}

fn noun(statement: &Statement) -> &'static str {
    match statement.kind {
        _ if !statement.is_definition() => "declaration",
        Kind::Variable(_) => "variable",
        _ => "function",
    }
}

struct Parsed<'a> {
    text: &'a [u8],
    statements: Vec<Statement<'a>>,
    /// The statements that declare or define each name.
    by_name: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> Parsed<'a> {
    fn new(module: &Module<'a>) -> Result<Self> {
        let statements = module.statements()?;
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (index, statement) in statements.iter().enumerate() {
            statement.names().for_each(|name| by_name.entry(name.text).or_default().push(index));
        }
        Ok(Self { text: module.text, statements, by_name })
    }

    fn defines(&self, name: &[u8]) -> bool {
        self.by_name.get(name).into_iter().flatten().any(|&index| self.statements[index].is_definition())
    }

    fn is_global(&self, name: &[u8]) -> bool {
        let mut statements = self.by_name[name].iter().map(|&index| &self.statements[index]);
        statements.clone().any(|statement| statement.linkage != Linkage::Local)
            || !statements.any(Statement::is_definition)
    }
}

struct Marker<'p, 'a> {
    modules: &'p [Parsed<'a>],
    /// The modules that define each global name not yet reached. Weak ones all stay: the driver
    /// chooses among them.
    definers: HashMap<&'a [u8], Vec<usize>>,
    live: Vec<Vec<bool>>,
    live_modules: Vec<bool>,
    follows_debug_data: bool,
    /// Live statements whose mentions have not been followed.
    queue: Vec<(usize, usize)>,
}

impl<'p, 'a> Marker<'p, 'a> {
    fn new(modules: &'p [Parsed<'a>]) -> Self {
        let mut definers = HashMap::<_, Vec<_>>::default();
        for (index, module) in modules.iter().enumerate() {
            let definitions = module.statements.iter().filter(|statement| statement.is_definition());
            for name in definitions.flat_map(Statement::names).filter(|name| module.is_global(name.text)) {
                definers.entry(name.text).or_default().push(index);
            }
        }
        let live = modules.iter().map(|module| vec![false; module.statements.len()]).collect();
        Self {
            modules,
            definers,
            live,
            live_modules: vec![false; modules.len()],
            follows_debug_data: true,
            queue: Vec::new(),
        }
    }

    fn reach_roots(&mut self) {
        for (index, module) in self.modules.iter().enumerate() {
            for (number, statement) in module.statements.iter().enumerate() {
                let is_root = match (statement.kind, statement.name) {
                    (Kind::MapComment, _) => true,
                    (Kind::Entry, _) => statement.is_definition(),
                    (Kind::Variable(Space::Global), Some(name)) if is_looked_up(name.text) => {
                        statement.is_definition()
                    }
                    (_, Some(name)) => statement.is_definition() && constructors::is_special(name.text),
                    (_, None) => false,
                };
                if is_root {
                    self.reach(index, number);
                }
            }
        }
    }

    fn reach(&mut self, module: usize, statement: usize) {
        if !std::mem::replace(&mut self.live[module][statement], true) {
            self.queue.push((module, statement));
        }
    }

    fn reach_whole(&mut self, module: usize) {
        (0..self.live[module].len()).for_each(|statement| self.reach(module, statement));
    }

    fn reach_name(&mut self, module: usize, name: &[u8]) {
        // The statements of one name live together, so the first speaks for all.
        if let Some(&first) = self.modules[module].by_name.get(name).and_then(|statements| statements.first())
        {
            self.reach(module, first);
        }
    }

    fn reach_global(&mut self, name: &[u8]) {
        self.definers.remove(name).into_iter().flatten().for_each(|module| self.reach_name(module, name));
    }

    /// Follows every live statement to what it names. Returns the global names reached.
    fn propagate(&mut self) -> HashSet<&'a [u8]> {
        let mut globals = HashSet::default();
        let mut names_done = HashSet::default();
        while let Some((index, number)) = self.queue.pop() {
            let module = &self.modules[index];
            let statement = &module.statements[number];
            // Debug data points into every function and variable of its module.
            if !std::mem::replace(&mut self.live_modules[index], true)
                && self.follows_debug_data
                && has_debug_data(module)
            {
                self.reach_whole(index);
            }
            for name in statement.names().filter(|name| names_done.insert((index, name.text))) {
                module.by_name[name.text].iter().for_each(|&namesake| self.reach(index, namesake));
                if module.is_global(name.text) {
                    globals.insert(name.text);
                    self.reach_global(name.text);
                }
            }
            if statement.kind == Kind::MapComment {
                let name = module.text[statement.code.clone()].split_str("\"").nth(1).unwrap_or_default();
                self.reach_name(index, name);
                self.reach_global(name);
            }
            statement
                .mentions(module.text)
                .for_each(|word| self.reach_name(index, without_component(word.text)));
        }
        globals
    }
}

fn is_looked_up(name: &[u8]) -> bool {
    LOOKED_UP_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

fn has_debug_data(module: &Parsed) -> bool {
    module
        .statements
        .iter()
        .any(|statement| statement.kind == Kind::Section && statement.mentions(module.text).next().is_some())
}

/// `v.x` names the vector `v`.
fn without_component(word: &[u8]) -> &[u8] {
    match word {
        [name @ .., b'.', _] => name,
        _ => word,
    }
}
