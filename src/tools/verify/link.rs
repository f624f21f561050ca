//! Links the compiled modules of an image, as the driver will when the program starts.

use hashbrown::HashMap;

use super::Verifier;
use super::job::Dialect;
use super::log::{Message, Run, messages};
use super::tool::{Tool, object_name};
use crate::error::{Error, Result};
use crate::object::Module;
use crate::ptx::target::Target;

/// How many of the modules that declare a name a message lists.
const MOST_DECLARERS: usize = 8;

/// The modules of one link, and their machine code.
pub struct Image<'a> {
    pub modules: &'a [Module<'a>],
    pub objects: Vec<&'a [u8]>,
    pub architecture: Target,
    pub address_size: u32,
}

impl Verifier<'_> {
    /// The first architecture from `wanted` on that both tools have and that takes every module.
    pub(super) fn link_architecture(
        &self,
        linker: &Tool,
        wanted: Target,
        dialects: &[Dialect],
    ) -> Result<Target> {
        let (compiles, links) = (self.architectures()?, self.runner.architectures(linker)?);
        if compiles.is_empty() {
            // The compiler does not work, as checking the modules will show.
            return Ok(wanted);
        }
        let suits = |architecture: &Target| {
            architecture.number >= wanted.number
                && (links.is_empty() || links.contains(architecture))
                && dialects.iter().all(|dialect| dialect.target.compiles_for(*architecture))
        };
        compiles.into_iter().filter(suits).min_by_key(|architecture| *architecture != wanted).ok_or_else(|| {
            Error::new(format!(
                "not able to link for {wanted}: {} and {linker} share no architecture that takes the modules",
                self.compiler
            ))
        })
    }

    /// On success, gives the linker's log and its warnings.
    pub(super) fn link(&self, linker: &Tool, image: &Image, measure: bool) -> Result<(String, Vec<String>)> {
        let link = |objects: &[&[u8]]| -> Result<Run> {
            self.runner.link(linker, objects, image.architecture, image.address_size, measure)
        };
        let run = link(&image.objects)?;
        // Recursion and calls through pointers are no fault; they matter to the figures only.
        let wanted = |message: &Message| {
            message.severity != "info"
                && (measure || !message.text.contains("cannot be statically determined"))
        };
        let names = Names::new(image.modules);
        let shown = messages(&run.log).filter(wanted);
        if run.passed() {
            let warnings = shown.map(|message| names.show(&message, image.architecture)).collect();
            return Ok((run.log, warnings));
        }
        let trivial = self.trivial_code(image.architecture, image.address_size)?;
        let attempt = link(&[&trivial.code])?;
        if !attempt.passed() {
            let message = format!("not able to link: {linker} takes no code from {}", self.compiler);
            return Err(Error::new(message).note(attempt.log));
        }
        let faults = shown.map(|message| {
            Error::new(names.show(&message, image.architecture)).note(names.declarers(message.text))
        });
        let summary = Error::new(format!("link for {}: {}", image.architecture, linker.refusal(&run)));
        Error::all(faults.chain([summary])).map(|()| Default::default())
    }
}

type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// Puts the user's names for modules into a linker's messages, which quote every name.
struct Names<'a> {
    modules: &'a [Module<'a>],
    objects: Map<String, usize>,
    declarers: std::cell::OnceCell<Map<&'a [u8], Vec<usize>>>,
}

impl<'a> Names<'a> {
    fn new(modules: &'a [Module<'a>]) -> Self {
        let objects = (0..modules.len()).map(|index| (object_name(index), index)).collect();
        Self { modules, objects, declarers: Default::default() }
    }

    fn show(&self, message: &Message, architecture: Target) -> String {
        let rename =
            |word: &str| self.objects.get(word).map_or(word.into(), |&index| self.modules[index].label());
        let text = message.text.split('\'').map(rename).collect::<Vec<_>>().join("'");
        Message { text: &text, ..*message }.show(&format!("link for {architecture}"), |line| line)
    }

    /// The other side of a mismatch, which the linker does not name.
    fn declarers(&self, text: &str) -> String {
        let all = self.declarers.get_or_init(|| {
            let mut all = Map::<_, Vec<_>>::default();
            for (index, module) in self.modules.iter().enumerate() {
                for symbol in module.symbols().filter(|symbol| symbol.class.global) {
                    let indices = all.entry(symbol.name).or_default();
                    indices.pop_if(|last| *last == index);
                    indices.extend((!symbol.class.defined).then_some(index));
                }
            }
            all
        });
        let found = text.split('\'').find_map(|word| Some((word, all.get(word.as_bytes())?)));
        let Some((name, indices)) = found.filter(|(_, indices)| !indices.is_empty()) else {
            return String::new();
        };
        let mut labels: Vec<_> =
            indices.iter().take(MOST_DECLARERS).map(|&index| self.modules[index].label()).collect();
        labels.extend(
            (indices.len() > MOST_DECLARERS).then(|| format!("and {} more", indices.len() - MOST_DECLARERS)),
        );
        format!("{name} is declared in {}", labels.join(", "))
    }
}
