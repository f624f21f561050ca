//! The checks' log in SARIF 2.1.0, from which code hosts annotate a pull request.

use std::collections::BTreeSet;
use std::path::Path;

use nvptx_filters_device::check::Entry;
use serde_json::{Value, json};

const TOOL: &str = "nvptx-filters";
const ROOT: &str = "%SRCROOT%";
const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn is_named(log: &Path) -> bool {
    let name = log.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    name.ends_with(b".sarif") || name.ends_with(b".sarif.json")
}

pub fn is_ours(file: impl std::io::Read) -> bool {
    serde_json::from_reader(file).is_ok_and(|log: Value| log["runs"][0]["tool"]["driver"]["name"] == TOOL)
}

fn uri(path: &Path) -> String {
    let escaped = |&byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(escaped).collect()
}

/// Brackets would make a link of a user's text, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn text<'e>(object: &'e Value, key: &str) -> &'e str {
    object[key].as_str().unwrap_or_default()
}

/// Of a place or a call. Without line numbers it is in the PTX, since GitHub refuses a result without a file.
fn location(place: &Value, root: &Path) -> Option<Value> {
    let in_ptx = |frame: &Value| {
        let (module, line) = frame["ptx"].as_str()?.rsplit_once(':')?;
        Some((module.to_string(), line.parse().ok()?))
    };
    let in_source = place["file"].as_str().map(String::from).zip(place["line"].as_u64());
    let (file, line) =
        in_source.or_else(|| in_ptx(place)).or_else(|| place["stack"].as_array()?.iter().find_map(in_ptx))?;
    let path = Path::new(&file);
    let path = path.strip_prefix(root).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    let artifact = match path.is_absolute() {
        true => json!({"uri": format!("file://{}", uri(path))}),
        false => json!({"uri": uri(path), "uriBaseId": ROOT}),
    };
    let mut region = json!({"startLine": line.max(1)});
    if let Some(source) = place["source"].as_str() {
        region["snippet"] = json!({"text": source});
    }
    let mut location = json!({"physicalLocation": {"artifactLocation": artifact, "region": region}});
    if let Some(function) = place["function"].as_str().or(place["kernel"].as_str()) {
        location["logicalLocations"] = json!([{"fullyQualifiedName": function, "kind": "function"}]);
    }
    Some(location)
}

fn result(entry: &Entry, root: &Path) -> Value {
    let others = [
        (&entry["other"], "The other access or barrier"),
        (&entry["memory"]["made"], "The memory was allocated here"),
        (&entry["memory"]["freed"], "The memory was freed here"),
    ];
    let related = others.into_iter().filter_map(|(place, words)| {
        let mut location = location(place, root)?;
        location["message"] = message(words);
        Some(location)
    });
    let mut related: Vec<_> = related.collect();
    let calls = entry["stack"].as_array().into_iter().flatten();
    let frames: Vec<_> = calls.filter_map(|call| Some(json!({"location": location(call, root)?}))).collect();
    // A mistake of the host's, such as a leak, is where the memory was made.
    let own = location(entry, root).or_else(|| (!related.is_empty()).then(|| related.remove(0)));
    json!({
        "ruleId": text(entry, "kind"),
        "level": "error",
        "message": message(text(entry, "message")),
        "locations": Vec::from_iter(own),
        "relatedLocations": related,
        "stacks": [{"frames": frames}],
        "occurrenceCount": entry["count"].as_u64().unwrap_or(1).max(1),
        "properties": {"block": entry["block"], "thread": entry["thread"]},
    })
}

/// Paths under the working folder are relative to it, as a code host wants those of a checkout.
pub fn log(entries: &[Entry]) -> Value {
    let root = std::env::current_dir().unwrap_or("/".into());
    let kinds: BTreeSet<_> =
        entries.iter().map(|entry| (text(entry, "kind"), text(entry, "check"))).collect();
    let rule = |(kind, check): (&str, &str)| {
        let description = message(&format!("{kind} in GPU code, found by --check={check}"));
        json!({"id": kind, "shortDescription": description, "properties": {"tags": [check]}})
    };
    let rules: Vec<_> = kinds.into_iter().map(rule).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": TOOL, "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "originalUriBaseIds": {ROOT: {"uri": format!("file://{}", uri(&root.join("")))}},
            "results": entries.iter().map(|entry| result(entry, &root)).collect::<Vec<_>>(),
        }],
    })
}
