//! What a link did, for people: `-t`, `-Map` and `--print-gc-sections`.

use super::image::{Collected, Image, Placed};
use super::resolve::Reason;
use crate::demangle::describe;
use crate::error::printable;

impl Image<'_> {
    /// A line for each module in the image.
    pub fn trace(&self) -> String {
        self.kept().map(|placed| format!("{}\n", name(placed))).collect()
    }

    /// A line for each module: its size, its name and why it is there, apart by tabs.
    pub fn map(&self) -> String {
        let mut map = String::from("   bytes\tmodule\tlinked for\n");
        let mut total = 0;
        for placed in self.kept() {
            let size: usize = placed.parts().map(<[u8]>::len).sum();
            total += size + 1;
            map += &format!("{size:8}\t{}\t{}\n", name(placed), self.cause(placed));
        }
        map + &format!("{total:8}\ttotal\t{} modules, each with its NUL\n", self.order.len())
    }

    fn cause(&self, placed: &Placed) -> String {
        let Some((symbol, reason)) = placed.cause else { return "always linked".into() };
        let referrer = match reason {
            Reason::Module(index) => name(&self.modules[index]),
            Reason::Option => "-u".into(),
            Reason::Constructors => "the program's constructors".into(),
        };
        format!("{}, referenced by {referrer}", describe(symbol))
    }

    /// A line for each module that was dropped, and each statement dropped from the others.
    pub fn collected(&self) -> impl Iterator<Item = String> {
        self.collected.iter().map(|(index, collected)| {
            let module = name(&self.modules[*index]);
            match collected {
                Collected::Module => format!("removing unused module {module}"),
                Collected::Statement(noun, symbol) => {
                    format!("removing unused {noun} {} in {module}", describe(symbol))
                }
            }
        })
    }
}

fn name(placed: &Placed) -> String {
    printable(placed.module.origin.to_string().as_bytes()).into_owned()
}
