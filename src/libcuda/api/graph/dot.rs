//! A graph in the language of Graphviz.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::boundary::Text;
use crate::command::Command;
use crate::device::sync::lock;
use crate::graph::{self, Operation};
use crate::handle::Handle;
use crate::message::explain;
use crate::ptx::error;
use crate::status::{Error, Status};

fn label(operation: &Operation) -> String {
    match operation {
        Operation::Command(Command::Launch(launch)) => launch.name(),
        Operation::Command(Command::Transfer(transfer)) => transfer.to_string(),
        Operation::Command(Command::HostFunction(..)) => "host function".into(),
        Operation::Command(Command::Words(_)) => "operations on words".into(),
        Operation::Command(_) => "empty".into(),
        Operation::Child(child) => format!("child graph_{}", child.number()),
        Operation::Conditional(conditional) => ["if", "while", "switch"][conditional.control as usize].into(),
        Operation::RecordEvent(_) => "record an event".into(),
        Operation::WaitForEvent(_) => "wait for an event".into(),
        Operation::Allocate(memory) => format!("allocate {} bytes at {:#x}", memory.0.size, memory.0.address),
        Operation::Free(block) => format!("free {:#x}", block.address),
    }
}

/// Each graph is a cluster, and so are its children. The flags, which choose details, are ignored.
pub fn print(graph: Handle, path: Text) -> Status {
    let (mut text, mut graphs) = ("digraph dot {\n".to_string(), vec![(graph, 0)]);
    while let Some((handle, depth)) = graphs.pop() {
        let (graph, id) = (graph::check_nesting(depth).and(graph::named(handle))?, handle.number());
        let body = lock(&graph.body);
        text += &format!("subgraph cluster_{id} {{\nlabel=\"graph_{id}\"\n");
        for (handle, node) in &body.nodes {
            text += &format!("node_{} [label={:?}]\n", handle.number(), label(&node.action.operation));
            graphs.extend(node.action.operation.graphs().iter().map(|&child| (child, depth + 1)));
        }
        text.extend(
            body.edges().map(|(from, to, _)| format!("node_{} -> node_{}\n", from.number(), to.number())),
        );
        text += "}\n";
    }
    let path = Path::new(OsStr::from_bytes(path.text()?));
    std::fs::write(path, text + "}\n").map_err(|cause| {
        explain(
            Error::OPERATING_SYSTEM,
            error::Error::io(format_args!("cannot write {}", path.display()), &cause),
        )
    })
}
