//! The module that lists a program's constructors and destructors for libgcc to call.

use std::cmp::Reverse;

use bstr::{ByteSlice, ByteVec};
use foldhash::HashSet;

use super::explain::Places;
use super::image::Image;
use super::resolve::{Linked, Reason, Resolver, global_definitions};
use super::store::Store;
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::{Input, Module, Symbol};
use crate::ptx::lexer::Kind;

/// Defined beside the code that walks the lists, which GCC has from release 15 on.
pub const TRIGGER: &[u8] = b"__trigger_gbl_ctors";
const SPECIAL_PREFIX: &[u8] = b"_GLOBAL__";
/// Clang points at each function from a variable, whose name ends with `_` and the priority.
const CLANG_PREFIXES: [(u8, &[u8]); 2] = [(b'I', b"__init_array_object_"), (b'D', b"__fini_array_object_")];
const LISTS: [(u8, &str); 2] = [(b'I', "__CTOR_LIST__"), (b'D', "__DTOR_LIST__")];
/// Part of the image format: it is how a later link knows the module.
const SIGNATURE: &str = "// Constructors and destructors, listed by nvptx-ld.\n";

struct Function<'a> {
    /// `I` for a constructor, `D` for a destructor.
    list: u8,
    priority: u32,
    name: &'a [u8],
    /// For Clang's: `name` is a variable in this state space, which holds the function's address.
    pointer_space: Option<&'static str>,
}

/// Takes out the tables of images that are linked again, and returns the place of the first.
pub fn remove_tables(objects: &mut Vec<Module>) -> Option<usize> {
    let is_table = |module: &Module| {
        global_definitions(module).map(|symbol| symbol.name).eq(LISTS.map(|(_, list)| list.as_bytes()))
            // The table of nvptx-tools has no markers.
            && (!module.marked || module.text.contains_str(SIGNATURE))
    };
    let place = objects.iter().position(is_table)?;
    objects.retain(|module| !is_table(module));
    Some(place)
}

/// Links a table when the program needs one, then what that needs. Returns its place in the image.
pub fn link_table<'a>(
    resolver: &mut Resolver<'a>,
    old: Option<usize>,
    store: &'a Store,
) -> Result<Option<usize>> {
    if old.is_none() && !resolver.is_offered(TRIGGER) {
        return Ok(None);
    }
    let has_own_table = |module: &Module| global_definitions(module).any(|s| s.name == LISTS[0].1.as_bytes());
    let mut owners: Vec<_> = special_symbols(resolver.linked()).map(|(module, _)| module).collect();
    owners.dedup_by_key(|module| module.text.as_ptr());
    // A merged module has its table inside.
    if old.is_none() && owners.into_iter().all(has_own_table) {
        return Ok(None);
    }
    let mut places = Places::default();
    let mut seen = HashSet::default();
    let unique = special_symbols(resolver.linked()).filter(|(_, symbol)| seen.insert(symbol.name));
    let functions = Error::gather(unique.map(|(module, symbol)| parse_name(module, symbol, &mut places)))?;

    let address_size = resolver.linked().iter().find_map(|linked| linked.module.address_size());
    let text = print_table(functions, address_size.unwrap_or(64));
    let table = Input::from_source(Source::from_bytes("<constructors>", text))?;
    let place = resolver.linked().len();
    resolver.want(TRIGGER, Reason::Constructors);
    resolver.link_all(store.keep(vec![table]).iter().flat_map(Input::modules));

    Error::all(special_symbols(&resolver.linked()[place..]).filter(|(_, symbol)| !seen.contains(symbol.name)).map(
        |(module, symbol)| {
            let (place, name) = (places.of(module, symbol.offset), symbol.name.as_bstr());
            Error::new(format!("{place}: the constructor or destructor {name} would never run"))
                .note("only the code that calls constructors needs its module, and by then they have been listed")
                .note("hint: link that module explicitly, for example with -u")
        },
    ))?;
    Ok(Some(place))
}

fn special_symbols<'l, 'a>(linked: &'l [Linked<'a>]) -> impl Iterator<Item = (&'l Module<'a>, Symbol<'a>)> {
    let definitions =
        linked.iter().flat_map(|l| global_definitions(&l.module).map(move |symbol| (&l.module, symbol)));
    definitions.filter(|(_, symbol)| is_special(symbol.name))
}

pub fn is_special(name: &[u8]) -> bool {
    name.starts_with(SPECIAL_PREFIX) || clang_list(name).is_some()
}

fn clang_list(name: &[u8]) -> Option<u8> {
    CLANG_PREFIXES.into_iter().find(|(_, prefix)| name.starts_with(prefix)).map(|(list, _)| list)
}

/// The complaint about a program that has constructors and no table. Without `__main` it is for a
/// host program to launch, which may well call them itself.
pub fn never_called(image: &Image) -> Option<Error> {
    let modules = || image.kept().map(|placed| placed.module);
    let definitions =
        || modules().flat_map(|module| global_definitions(&module).map(move |symbol| (module, symbol)));
    let defines = |name: &[u8]| definitions().any(|(_, symbol)| symbol.name == name);
    let (module, symbol) = definitions().find(|(_, symbol)| is_special(symbol.name))?;
    // A merged module has its table inside.
    (defines(b"__main") && !defines(LISTS[0].1.as_bytes())).then(|| {
        let (place, name) = (module.place(symbol.offset), symbol.name.as_bstr());
        Error::new(format!("{place}: nothing calls the constructor or destructor in {name}"))
            .note("hint: link with crt0.o and -lgcc of GCC 15 or later, which call them")
    })
}

fn parse_clang_name<'a>(module: &Module, symbol: Symbol<'a>) -> Option<Function<'a>> {
    let list = clang_list(symbol.name)?;
    let priority = symbol.name.rsplit_str("_").next()?.to_str().ok()?.parse().ok()?;
    let mut tokens = module.tokens_of(&symbol);
    let mut attributes =
        std::iter::repeat_with(|| tokens.take()).take_while(|t| !matches!(t.kind, Kind::Word | Kind::End));
    let space = if attributes.any(|token| token.text == b".const") { "const" } else { "global" };
    Some(Function { list, priority, name: symbol.name, pointer_space: Some(space) })
}

fn parse_name<'a>(module: &Module, symbol: Symbol<'a>, places: &mut Places) -> Result<Function<'a>> {
    if let Some(function) = parse_clang_name(module, symbol) {
        return Ok(function);
    }
    if let Some([list @ (b'I' | b'D'), b'_', rest @ ..]) = symbol.name.strip_prefix(SPECIAL_PREFIX)
        && let Some((digits, [] | [b'_', ..])) = rest.split_at_checked(5)
        && digits.iter().all(u8::is_ascii_digit)
    {
        let priority = digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
        return Ok(Function { list: *list, priority, name: symbol.name, pointer_space: None });
    }
    let (place, name) = (places.of(module, symbol.offset), symbol.name.as_bstr());
    let expected = match clang_list(symbol.name) {
        Some(_) => "expected it to end with _ and a priority",
        None => "expected _GLOBAL__I_ or _GLOBAL__D_, then a priority of five digits",
    };
    Err(Error::new(format!("{place}: malformed constructor or destructor name '{name}'")).note(expected))
}

/// The oldest version and target that GCC knows, so that the table never limits where an image runs.
fn print_table(mut functions: Vec<Function>, address_size: u32) -> Vec<u8> {
    functions.reverse();
    functions.sort_by_key(|function| Reverse(function.priority));

    let mut text = Vec::new();
    text.push_str(format!("// BEGIN PREAMBLE\n.version 3.1\n.target sm_30\n.address_size {address_size}\n"));
    text.push_str(format!("// END PREAMBLE\n{SIGNATURE}"));
    functions.iter().for_each(|function| text.extend(function.declaration(address_size)));
    for (letter, list) in LISTS {
        let names: Vec<_> = functions
            .iter()
            .filter(|f| f.list == letter)
            .map(|f| [&f.callee()[..], b",\n"].concat())
            .collect();
        let count = names.len();
        text.push_str(format!("// BEGIN GLOBAL VAR DEF: {list}\n"));
        text.push_str(format!(".visible .global .u{address_size} {list}[{}] =\n{{{count},\n", count + 2));
        text.extend(names.concat());
        text.push_str("0};\n");
    }
    text.push_str("// Old drivers zero the pointers above unless the module defines a function.\n");
    text.push_str("// BEGIN FUNCTION DEF: __nvptx_ld_anchor\n.func __nvptx_ld_anchor\n{\nret;\n}\n");
    text
}

impl Function<'_> {
    fn callee(&self) -> Vec<u8> {
        [self.name, if self.pointer_space.is_some() { b"$call" } else { b"" }].concat()
    }

    /// Clang's functions are static, so the table gets one of its own that calls through the pointer.
    fn declaration(&self, address_size: u32) -> Vec<u8> {
        let (name, callee) = (self.name.as_bstr(), self.callee());
        let Some(space) = self.pointer_space else {
            return [b"// BEGIN GLOBAL FUNCTION DECL: ", self.name, b"\n.extern .func ", self.name, b";\n"]
                .concat();
        };
        let callee = callee.as_bstr();
        format!(
            "// BEGIN GLOBAL VAR DECL: {name}\n.extern .{space} .u{address_size} {name};\n\
             // BEGIN FUNCTION DEF: {callee}\n.func {callee}\n{{\n.reg .u{address_size} %function;\n\
             ld.{space}.u{address_size} %function,[{name}];\n\
             prototype: .callprototype _ ();\ncall %function,(),prototype;\nret;\n}}\n"
        )
        .into()
    }
}
