//! What each kernel uses of the GPU, read from the logs of ptxas and the linker.

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::log::messages;
use crate::demangle::demangle;
use crate::error::printable;
use crate::object::cubin::constant_banks;
use crate::ptx::target::Target;

/// All but the registers are bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub registers: u64,
    pub spill_stores: u64,
    pub spill_loads: u64,
    pub stack: u64,
    pub shared: u64,
    /// The kernel's own: its parameters, and constants that the compiler made.
    pub constant: u64,
    /// The `.const` variables, which all kernels of the module share.
    pub module_constant: u64,
}

pub struct Kernel {
    pub name: String,
    pub module: String,
    pub architecture: Target,
    pub usage: Usage,
}

pub type Usages<'a> = HashMap<&'a str, Usage, foldhash::fast::FixedState>;

/// The figures of every function that a log mentions. The machine code may be empty.
pub fn read<'a>(log: &'a str, code: &[u8]) -> Usages<'a> {
    let mut usages = read_log(log);
    if let Some(banks) = constant_banks(code) {
        let mut totals = HashMap::<_, u64, foldhash::fast::FixedState>::default();
        for (kernel, size) in banks {
            let total = totals.entry(kernel).or_default();
            *total = total.saturating_add(size);
        }
        let total = |name: &str| totals.get(name.as_bytes()).copied().unwrap_or(0);
        for (name, usage) in &mut usages {
            (usage.constant, usage.module_constant) = (total(name), total(""));
        }
    }
    usages
}

fn read_log(log: &str) -> Usages<'_> {
    let mut usages = Usages::default();
    let (mut function, mut module_constant) = (None, 0);
    for text in messages(log).filter(|message| message.severity == "info").map(|message| message.text) {
        if let Some(name) = text.strip_prefix("Function properties for ") {
            function = Some(name.trim_matches(['\'', ':']));
        } else if text.contains(" bytes gmem") {
            let mut module = Usage::default();
            add_figures(&mut module, text);
            module_constant = module.constant;
        } else if let Some(name) = function {
            add_figures(usages.entry(name).or_insert(Usage { module_constant, ..Usage::default() }), text);
        }
    }
    usages
}

/// Reads a list such as `Used 8 registers, 256 bytes smem, 360 bytes cmem[0]`.
fn add_figures(usage: &mut Usage, list: &str) {
    for item in list.split(", ") {
        let item = item.trim_start_matches("Used ").trim_start_matches("used ");
        let Some((Ok(figure), what)) = item.split_once(' ').map(|(figure, what)| (figure.parse(), what))
        else {
            continue;
        };
        match what.trim_start_matches("bytes ") {
            "registers" => usage.registers = figure,
            "spill stores" => usage.spill_stores = figure,
            "spill loads" => usage.spill_loads = figure,
            "stack frame" | "cumulative stack size" | "stack" => usage.stack = usage.stack.max(figure),
            "smem" => usage.shared = figure,
            bank if bank.starts_with("cmem[") => usage.constant = usage.constant.saturating_add(figure),
            _ => {}
        }
    }
}

impl Usage {
    /// The linker has seen the functions that the kernel calls, wherever they are.
    pub fn after_link(self, linked: Self) -> Self {
        Self { registers: linked.registers, stack: linked.stack, shared: linked.shared, ..self }
    }

    /// Each figure with its heading in the table and its key in JSON.
    fn columns(self) -> [(&'static str, &'static str, u64); 7] {
        [
            ("REGISTERS", "registers", self.registers),
            ("SPILL-ST", "spill_store_bytes", self.spill_stores),
            ("SPILL-LD", "spill_load_bytes", self.spill_loads),
            ("STACK", "stack_bytes", self.stack),
            ("SHARED", "shared_bytes", self.shared),
            ("CONSTANT", "constant_bytes", self.constant),
            ("MODULE-CONST", "module_constant_bytes", self.module_constant),
        ]
    }
}

/// A line of headings, and a line for each kernel. A mangled name is followed, after its module, by
/// its source form: that holds spaces, which would shift the columns for a script.
pub fn table(kernels: &[Kernel]) -> String {
    fn row(kernel: &str, architecture: String, figures: [String; 7], module: &str) -> Vec<String> {
        let text = |name: &str| printable(name.as_bytes()).into_owned();
        [text(kernel), architecture].into_iter().chain(figures).chain([text(module)]).collect()
    }
    let headings = Usage::default().columns().map(|(heading, ..)| heading.into());
    let mut rows = vec![row("KERNEL", "ARCH".into(), headings, "MODULE")];
    rows.extend(kernels.iter().map(|kernel| {
        let figures = kernel.usage.columns().map(|(.., figure)| figure.to_string());
        let source_form =
            demangle(kernel.name.as_bytes()).map(|name| format!("  {name}")).unwrap_or_default();
        row(&kernel.name, kernel.architecture.to_string(), figures, &(kernel.module.clone() + &source_form))
    }));
    // One very long C++ name should not push all other lines off the screen.
    const WIDEST: usize = 60;
    let last = rows[0].len() - 1;
    let width = |column: usize| rows.iter().map(|row| row[column].len().min(WIDEST)).max().unwrap_or(0);
    let widths: Vec<_> = (0..last).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            text += &if column < 2 { format!("{cell:width$}  ") } else { format!("{cell:>width$}  ") };
        }
        text += &row[last];
        text.push('\n');
    }
    text
}

pub fn json(kernels: &[Kernel]) -> Value {
    let object = |kernel: &Kernel| {
        let mut object = json!({
            "name": kernel.name,
            "demangled": demangle(kernel.name.as_bytes()),
            "module": kernel.module,
            "architecture": kernel.architecture.to_string(),
        });
        for (_, key, figure) in kernel.usage.columns() {
            object[key] = figure.into();
        }
        object
    };
    json!({"kernels": kernels.iter().map(object).collect::<Value>()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_a_kernels_figures_apart_from_its_callees() {
        let log = "\
ptxas info    : 100 bytes gmem, 64 bytes cmem[3], 8 bytes cmem[4]
ptxas info    : Compiling entry function 'k' for 'sm_75'
ptxas info    : Function properties for k
    24 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads
ptxas info    : Used 8 registers, used 1 barriers, 64 bytes cumulative stack size, 256 bytes smem, 360 bytes cmem[0], 4 bytes cmem[2]
ptxas info    : Compile time = 2.785 ms
ptxas info    : Function properties for helper
    400 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
";
        assert_eq!(read(log, b"")["k"].columns().map(|(.., figure)| figure), [8, 12, 16, 64, 256, 364, 72]);
    }
}
