//! A mistake, as text for people and as JSON for programs.

use serde_json::{Value, json};

use super::host_calls::HostFrame;
use super::selection::Check;
use crate::ptx::demangle::shorten;
use crate::ptx::error::Error;
use crate::runtime::{Place, StackFrame, is_library_source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    UseAfterReturn,
    BadFree,
    BadAddress,
    Misaligned,
    StackOverflow,
    UnsetValue,
    Race,
    AbsentThreads,
    DifferentBarriers,
    Deadlock,
    StaleCopy,
    LostWrite,
    Leak,
}

impl Kind {
    pub const ALL: [Kind; 15] = {
        use Kind::*;
        [
            OutOfBounds,
            UseAfterFree,
            UseAfterReturn,
            BadFree,
            BadAddress,
            Misaligned,
            StackOverflow,
            UnsetValue,
            Race,
            AbsentThreads,
            DifferentBarriers,
            Deadlock,
            StaleCopy,
            LostWrite,
            Leak,
        ]
    };

    /// The check that finds it, and its name in a log.
    pub fn classified(self) -> (Check, &'static str) {
        match self {
            Kind::OutOfBounds => (Check::Memory, "out-of-bounds"),
            Kind::UseAfterFree => (Check::Memory, "use-after-free"),
            Kind::UseAfterReturn => (Check::Memory, "use-after-return"),
            Kind::BadFree => (Check::Memory, "bad-free"),
            Kind::BadAddress => (Check::Memory, "bad-address"),
            Kind::Misaligned => (Check::Memory, "misaligned"),
            Kind::StackOverflow => (Check::Memory, "stack-overflow"),
            Kind::UnsetValue => (Check::Unset, "unset-value"),
            Kind::Race => (Check::Races, "race"),
            Kind::AbsentThreads => (Check::Sync, "absent-threads"),
            Kind::DifferentBarriers => (Check::Sync, "different-barriers"),
            Kind::Deadlock => (Check::Sync, "deadlock"),
            Kind::StaleCopy => (Check::Stale, "stale-copy"),
            Kind::LostWrite => (Check::Stale, "lost-write"),
            Kind::Leak => (Check::Leaks, "leak"),
        }
    }
}

pub struct Report {
    pub kind: Kind,
    pub message: String,
    pub place: Event,
    /// The second access of a race or the like, after the words that introduce it.
    pub other: Option<(String, Event)>,
    pub memory: Option<Subject>,
    pub hint: Option<&'static str>,
    /// It has ended the launch, so whoever started that gets it as a `Fault` too.
    pub is_fault: bool,
}

/// The allocation, heap block or variable that a report is about.
pub struct Subject {
    pub description: String,
    pub address: u64,
    pub size: u64,
    pub made: Option<Event>,
    pub freed: Option<Event>,
}

pub enum Event {
    Device(Place),
    Host(Vec<HostFrame>),
}

impl From<Place> for Event {
    fn from(place: Place) -> Event {
        Event::Device(place)
    }
}

/// The call that a user would look at: the first whose source is at hand, or else that is no library's.
fn blamed(place: &Place) -> Option<&StackFrame> {
    let is_users = |frame: &&StackFrame| match &frame.source {
        Some((file, _)) => !is_library_source(file),
        None => frame.ptx.is_some(),
    };
    let quoted = place.quotation().map(|(frame, _)| frame);
    quoted.or_else(|| place.stack.iter().find(is_users)).or(place.stack.first())
}

fn location(place: &Place) -> String {
    match blamed(place) {
        Some(StackFrame { source: Some((file, line)), .. }) => format!("{file}:{line}"),
        Some(StackFrame { function, ptx: Some(ptx), .. }) => format!("{} ({ptx})", shorten(function)),
        _ => shorten(&place.kernel).into(),
    }
}

/// The host's innermost line that is no library's.
fn host_line(calls: &[HostFrame]) -> Option<(String, u32)> {
    calls.iter().filter_map(|call| call.source.clone()).find(|(file, _)| !is_library_source(file))
}

fn place_json(place: &Place) -> Value {
    let call = |frame: &StackFrame| {
        let (file, line) = frame.source.clone().unzip();
        json!({"function": frame.function, "file": file, "line": line, "ptx": frame.ptx})
    };
    let (file, line) = blamed(place).and_then(|frame| frame.source.clone()).unzip();
    json!({
        "kernel": place.kernel, "block": place.block, "thread": place.thread,
        "file": file, "line": line, "source": place.quotation().map(|(_, text)| text),
        "stack": place.stack.iter().map(call).collect::<Value>(),
    })
}

/// The first line of a text, with the others indented under it.
fn hanging(text: String) -> String {
    text.replace('\n', "\n  ")
}

impl Event {
    fn location(&self) -> String {
        match self {
            Event::Device(place) => location(place),
            Event::Host(calls) => {
                host_line(calls).map(|(file, line)| format!("{file}:{line}")).unwrap_or_else(|| {
                    // The first is the function of the driver's or of libgomp's that the program has called.
                    calls
                        .get(1)
                        .or(calls.first())
                        .map_or("the host".into(), |call| shorten(&call.function).into())
                })
            }
        }
    }

    /// The function and the source of each call.
    fn calls(&self) -> Vec<(&str, Option<&(String, u32)>)> {
        match self {
            Event::Device(place) => {
                place.stack.iter().map(|call| (&*call.function, call.source.as_ref())).collect()
            }
            Event::Host(calls) => calls.iter().map(|call| (&*call.function, call.source.as_ref())).collect(),
        }
    }

    fn text(&self) -> String {
        match self {
            Event::Device(place) => format!("in {place}"),
            Event::Host(calls) => {
                let lines = calls.iter().enumerate().map(|(number, call)| format!("\n#{number} {call}"));
                format!("by the host{}", lines.collect::<String>())
            }
        }
    }

    fn json(&self) -> Value {
        let calls = match self {
            Event::Device(place) => return place_json(place),
            Event::Host(calls) => calls,
        };
        let call = |call: &HostFrame| {
            let (file, line) = call.source.clone().unzip();
            json!({"function": call.function, "file": file, "line": line})
        };
        let (file, line) = host_line(calls).unzip();
        json!({"host": true, "file": file, "line": line, "stack": calls.iter().map(call).collect::<Value>()})
    }
}

impl Report {
    pub fn new(kind: Kind, message: String, place: impl Into<Event>) -> Report {
        Report { kind, message, place: place.into(), other: None, memory: None, hint: None, is_fault: false }
    }

    /// The function and the source of each call, in both its places.
    pub fn calls(&self) -> impl Iterator<Item = (&str, Option<&(String, u32)>)> {
        [&self.place].into_iter().chain(self.other.iter().map(|(_, other)| other)).flat_map(Event::calls)
    }

    /// What tells one mistake from another, such as `race at sum.c:7 and sum.c:9`.
    pub fn title(&self) -> String {
        let mut places = vec![self.place.location()];
        if matches!(self.kind, Kind::Race | Kind::DifferentBarriers) {
            places.extend(self.other.iter().map(|(_, place)| place.location()));
            places.sort_by_key(|place| (place.len(), place.clone()));
            places.dedup();
        }
        format!("{} at {}", self.kind.classified().1, places.join(" and "))
    }

    /// An object of the log.
    pub fn json(&self) -> Value {
        let (check, kind) = self.kind.classified();
        let mut object = self.place.json();
        object["check"] = check.name().into();
        object["kind"] = kind.into();
        object["title"] = self.title().into();
        object["count"] = 1.into();
        object["message"] = self.message.clone().into();
        object["other"] = self.other.as_ref().map(|(_, place)| place.json()).into();
        object["hint"] = self.hint.into();
        let memory = self.memory.as_ref().map(|Subject { description, address, size, made, freed }| {
            json!({
                "description": description, "address": format!("{address:#x}"), "size": size,
                "made": made.as_ref().map(Event::json), "freed": freed.as_ref().map(Event::json),
            })
        });
        object["memory"] = memory.into();
        object
    }
}

impl From<&Report> for Error {
    fn from(report: &Report) -> Error {
        let mut notes = vec![if report.kind == Kind::Leak {
            format!("it was allocated {}", report.place.text())
        } else {
            report.place.text()
        }];
        notes.extend(report.other.iter().map(|(words, place)| format!("{words} {}", place.text())));
        if let Some(Subject { made, freed, .. }) = &report.memory {
            notes.extend(freed.iter().map(|event| format!("the memory was freed {}", event.text())));
            notes.extend(made.iter().map(|event| format!("the memory was allocated {}", event.text())));
        }
        notes.extend(report.hint.map(|hint| format!("hint: {hint}")));
        let heading = Error::new(format!("{}: {}", report.kind.classified().1, report.message));
        notes.into_iter().map(hanging).fold(heading, Error::note)
    }
}

/// `1 byte`, `2 bytes`
pub fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
