//! The rules for a module as a whole.

use foldhash::{HashMap, HashSet};

use super::checker::Checker;
use super::fit::UNDECLARED;
use super::gate::{Dialect, Gate};
use crate::SyntaxError;
use crate::builtins::is_driver_function;
use crate::error::printable;
use crate::lexer::{Lexer, Token};
use crate::preamble::Version;
use crate::statement::{Kind, Linkage, Statement, statements};
use crate::syntax::{Parsed, Tokens, about};
use crate::target::{Target, Variant};

/// The last minor version of each major one, from 1 on.
const LAST_MINORS: [u32; 9] = [5, 3, 2, 3, 1, 5, 8, 8, 5];
pub const NEWEST_VERSION: Version = Version { major: LAST_MINORS.len() as u32, minor: LAST_MINORS[8] };
const STATIC_SHARED_BYTES: u64 = 48 << 10;

pub fn is_known(version: Version) -> bool {
    // `ptxas` reads 7.10 as 8.0.
    let number = version.major.saturating_mul(10).saturating_add(version.minor);
    LAST_MINORS.get((number as usize / 10).wrapping_sub(1)).is_some_and(|&last| number % 10 <= last)
}

pub fn dialect(text: &[u8]) -> Parsed<Dialect> {
    let (preamble, target) = Target::of_module(text)?;
    let at = |directive: &[u8], message| {
        let found = Lexer::new(text).find(|token| token.text == directive);
        Err(SyntaxError::new(found.map_or(0, |token| token.offset), message))
    };
    let Version { major, minor } = preamble.version;
    let version = Version { major: major.saturating_add(minor / 10), minor: minor % 10 };
    if !is_known(version) {
        return at(
            b".version",
            format!("PTX {} is not known; the newest version is {NEWEST_VERSION}", preamble.version),
        );
    }
    match first_version(target) {
        None => at(b".target", format!("{target} is not a known target")),
        Some(first) if version < first => at(
            b".target",
            format!("{target} needs PTX {first} or later, and the module has .version {version}"),
        ),
        Some(_) => target_options(text, target).map(|()| Dialect { version, target }),
    }
}

/// Checks the words of `.target` that are no architecture.
fn target_options(text: &[u8], target: Target) -> Parsed<()> {
    let (mut lexer, mut texture_mode) = (Lexer::new(text), None);
    lexer.find(|token| token.text == b".target");
    loop {
        let word = lexer.target_word();
        let objection = match word.text {
            b"debug" => None,
            b"texmode_unified" | b"texmode_independent" => {
                (*texture_mode.get_or_insert(word.text) != word.text).then_some("contradicts the other mode")
            }
            b"map_f64_to_f32" if target.number >= 13 => Some("is only for targets before sm_13"),
            b"map_f64_to_f32" => Some("is not supported"),
            name if name.starts_with(b"sm_") || name.starts_with(b"compute_") => None,
            _ => Some("is not an option of .target"),
        };
        if let Some(objection) = objection {
            return Err(SyntaxError::new(word.offset, format!("{} {objection}", printable(word.text))));
        } else if !lexer.code().is(b',') {
            return Ok(());
        }
    }
}

/// `ptxas` takes some targets that were never published, or earlier than they were.
fn first_version(target: Target) -> Option<Version> {
    let (major, minor) = match (target.number, target.variant) {
        (10..=13, Variant::Portable) => (1, 0),
        (82, Variant::Portable) => (6, 2),
        (88, Variant::Portable) => (7, 3),
        _ => return target.first_version(),
    };
    Some(Version { major, minor })
}

impl<'a> Checker<'a, '_> {
    pub fn module(&mut self, text: &'a [u8]) -> Parsed<()> {
        let (mut prototypes, mut defined, mut kernels) = (Vec::new(), HashSet::default(), Vec::new());
        let mut is_past_preamble = false;
        for statement in statements(text) {
            let statement = statement?;
            self.tokens = Tokens::new(text, statement.code.clone());
            let checked = self.top_level(&statement, is_past_preamble);
            self.note(checked);
            if self.has_enough_errors() {
                return Ok(());
            }
            is_past_preamble |= statement.name.is_some();
            match (statement.kind, statement.name) {
                (Kind::Function | Kind::Alias, Some(name)) if statement.is_definition() => {
                    _ = defined.insert(name.text)
                }
                (Kind::Function, Some(name)) if statement.linkage != Linkage::Extern => prototypes.push(name),
                (Kind::Entry, Some(name)) if statement.is_definition() => kernels.push(name),
                _ => {}
            }
        }
        let undefined = prototypes
            .into_iter()
            .filter(|name| !defined.contains(name.text) && !is_driver_function(name.text));
        self.errors
            .extend(undefined.map(|name| about(name, "is declared without .extern, and never defined")));
        self.check_shared_memory(&kernels)
    }

    fn top_level(&mut self, statement: &Statement<'a>, is_past_preamble: bool) -> Parsed<()> {
        match statement.kind {
            Kind::Version | Kind::Target | Kind::AddressSize if is_past_preamble => {
                Err(about(self.tokens.next, "belongs at the start of a module"))
            }
            Kind::Variable(_) => self.variables(),
            Kind::Function | Kind::Entry => self.function(),
            Kind::Alias => self.require(Gate::new(30, 6, 3), self.tokens.next),
            _ => Ok(()),
        }
    }

    /// Targets that end in `a` or `f` allow more, which a launch checks.
    fn check_shared_memory(&self, kernels: &[Token]) -> Parsed<()> {
        let functions = &self.summary.functions;
        let named: HashMap<_, _> =
            functions.iter().flat_map(|function| function.shared_named.iter().copied()).collect();
        let sizes = named.into_values().chain(functions.iter().map(|function| function.shared_bytes));
        if sizes.fold(0, u64::saturating_add) <= STATIC_SHARED_BYTES
            || self.dialect.target.variant != Variant::Portable
        {
            return Ok(());
        }
        let by_name: HashMap<_, _> = functions.iter().map(|function| (function.name, function)).collect();
        kernels.iter().try_for_each(|&kernel| {
            let Some(own) = by_name.get(kernel.text) else { return Ok(()) };
            // What its callees use is left to the launch too, since the calls may be dead code.
            let named: HashMap<_, _> = own.shared_named.iter().copied().collect();
            match named.into_values().fold(own.shared_bytes, u64::saturating_add) {
                ..=STATIC_SHARED_BYTES => Ok(()),
                bytes => Err(about(
                    kernel,
                    format!("cannot run: it needs {bytes} bytes of static shared memory, and a block may have {STATIC_SHARED_BYTES}"),
                )),
            }
        })
    }
}

/// Rewords the errors about names that are declared further down, as they are in GCC's raw output.
pub fn explain_late_declarations(text: &[u8], errors: &mut [SyntaxError]) {
    let mut undeclared = errors.iter_mut().filter(|error| error.message.ends_with(UNDECLARED)).peekable();
    let all = statements(if undeclared.peek().is_some() { text } else { b"" }).flatten();
    let names: HashSet<_> =
        all.flat_map(|statement| statement.names().map(|name| name.text).collect::<Vec<_>>()).collect();
    for error in undeclared {
        let name = Lexer::within(text, error.offset..text.len()).token();
        if names.contains(name.text) {
            *error =
                about(name, "is used before it is declared; nvptx-as puts a module's statements in order");
        }
    }
}
