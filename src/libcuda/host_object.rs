//! The device code in a host's objects and archives, as `nvcc -dc` makes them for the linker.

use std::collections::HashSet;
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::device::load::Source;
use crate::ptx::error::printable;
use crate::ptx::fatbin;
use crate::ptx::statement::{Linkage, statements};

/// The section with the code that can be linked. `.nv_fatbin` has code that is complete in itself.
const SECTION: &str = "__nv_relfatbin";

/// An object's fatbins. There may be none.
pub fn fatbins(object: &[u8]) -> Result<Vec<&[u8]>, String> {
    let damaged = |cause| format!("the object is damaged: {cause}");
    let file = object::File::parse(object).map_err(damaged)?;
    let mut rest =
        file.section_by_name(SECTION).map_or(Ok(&[][..]), |section| section.data()).map_err(damaged)?;
    let mut fatbins = Vec::new();
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let whole = fatbin::length(&rest[start..]).and_then(|length| rest[start..].split_at_checked(length));
        let fatbin;
        (fatbin, rest) = whole.ok_or(format!("its section {SECTION} holds a damaged fatbin"))?;
        fatbins.push(fatbin);
    }
    Ok(fatbins)
}

/// Each member's name and bytes.
pub fn members(archive: &[u8]) -> Result<Vec<(String, &[u8])>, String> {
    let read = || -> object::Result<_> {
        let members = ArchiveFile::parse(archive)?.members();
        members
            .map(|member| member.and_then(|m| Ok((printable(m.name()).into(), m.data(archive)?))))
            .collect()
    };
    read().map_err(|cause| format!("the archive is damaged: {cause}"))
}

/// The names that a module shares with others, each with whether it defines it.
fn symbols(source: &Source) -> Vec<(&[u8], bool)> {
    let shared = statements(&source.text).flatten().filter(|statement| statement.linkage != Linkage::Local);
    let mut symbols = Vec::new();
    shared.for_each(|each| symbols.extend(each.names().map(|name| (name.text, each.is_definition()))));
    symbols
}

/// The archives' members that define what the modules lack, or what those members lack in turn.
pub fn needed(modules: &[Arc<Source>], members: &[Arc<Source>]) -> Vec<Arc<Source>> {
    let mut unused: Vec<_> = members.iter().map(|member| (member, symbols(member))).collect();
    let mut added: Vec<_> = modules.iter().filter(|_| !members.is_empty()).flat_map(|m| symbols(m)).collect();
    let (mut defined, mut declared, mut needed) = (HashSet::new(), HashSet::new(), Vec::new());
    loop {
        for (name, is_definition) in added {
            if is_definition { &mut defined } else { &mut declared }.insert(name);
        }
        let is_wanted = |&(name, is_definition): &(&[u8], bool)| {
            is_definition && declared.contains(name) && !defined.contains(name)
        };
        let Some(index) = unused.iter().position(|(_, symbols)| symbols.iter().any(is_wanted)) else {
            return needed;
        };
        let member;
        (member, added) = unused.remove(index);
        needed.push(member.clone());
    }
}
