//! The module that lists a program's constructors and destructors for libgcc to call.

use std::cell::OnceCell;
use std::cmp::Reverse;

use bstr::{ByteSlice, ByteVec};
use foldhash::HashSet;

use super::address_sizes;
use super::explain::Places;
use super::resolve::{Linked, Reason, Resolver, global_definitions};
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::{Input, Module, Symbol};

/// Defined beside the code that walks the lists, which GCC has from release 15 on.
pub const TRIGGER: &[u8] = b"__trigger_gbl_ctors";
const SPECIAL_PREFIX: &[u8] = b"_GLOBAL__";
const LISTS: [(u8, &str); 2] = [(b'I', "__CTOR_LIST__"), (b'D', "__DTOR_LIST__")];
/// Part of the image format: it is how a later link knows the module.
const SIGNATURE: &str = "// Constructors and destructors, listed by nvptx-ld.\n";

struct Function<'a> {
    /// `I` for a constructor, `D` for a destructor.
    list: u8,
    priority: u32,
    name: &'a [u8],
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
    home: &'a OnceCell<Input>,
) -> Result<Option<usize>> {
    if old.is_none() && !resolver.is_offered(TRIGGER) {
        return Ok(None);
    }
    let mut places = Places::default();
    let mut seen = HashSet::default();
    let unique = special_symbols(resolver.linked()).filter(|(_, symbol)| seen.insert(symbol.name));
    let functions = Error::gather(unique.map(|(module, symbol)| parse_name(module, symbol, &mut places)))?;
    if functions.is_empty() && old.is_none() {
        return Ok(None);
    }

    let address_size = address_sizes(resolver.linked().iter().map(|linked| &linked.module)).next();
    let text = print_table(functions, address_size.map_or(64, |(size, _)| size));
    let table = Input::from_source(Source::from_bytes("<constructors>", text))?;
    let place = resolver.linked().len();
    resolver.want(TRIGGER, Reason::Constructors);
    resolver.link_all(home.get_or_init(|| table).modules());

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
    name.starts_with(SPECIAL_PREFIX)
}

fn parse_name<'a>(module: &Module, symbol: Symbol<'a>, places: &mut Places) -> Result<Function<'a>> {
    if let [list @ (b'I' | b'D'), b'_', rest @ ..] = &symbol.name[SPECIAL_PREFIX.len()..]
        && let Some((digits, [] | [b'_', ..])) = rest.split_at_checked(5)
        && digits.iter().all(u8::is_ascii_digit)
    {
        let priority = digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
        return Ok(Function { list: *list, priority, name: symbol.name });
    }
    let (place, name) = (places.of(module, symbol.offset), symbol.name.as_bstr());
    Err(Error::new(format!("{place}: malformed constructor or destructor name '{name}'"))
        .note("expected _GLOBAL__I_ or _GLOBAL__D_, then a priority of five digits"))
}

/// The oldest version and target that GCC knows, so that the table never limits where an image runs.
fn print_table(mut functions: Vec<Function>, address_size: u32) -> Vec<u8> {
    functions.reverse();
    functions.sort_by_key(|function| Reverse(function.priority));

    let mut text = Vec::new();
    text.push_str(format!("// BEGIN PREAMBLE\n.version 3.1\n.target sm_30\n.address_size {address_size}\n"));
    text.push_str(format!("// END PREAMBLE\n{SIGNATURE}"));
    for Function { name, .. } in &functions {
        text.extend([b"// BEGIN GLOBAL FUNCTION DECL: ", *name, b"\n.extern .func ", name, b";\n"].concat());
    }
    for (letter, list) in LISTS {
        let names: Vec<_> =
            functions.iter().filter(|f| f.list == letter).map(|f| [f.name, b",\n"].concat()).collect();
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
