//! The members of GNU, BSD and thin archives.

use std::ops::Range;

use object::read::archive::ArchiveFile;

pub const MAGIC_LENGTH: usize = 8;
const HEADER_LENGTH: usize = 60;

pub struct Member<'a> {
    pub name: &'a [u8],
    /// `None` in a thin archive, where the name is the path of the member's file.
    pub data: Option<Range<usize>>,
}

pub fn has_magic(text: &[u8]) -> bool {
    text.starts_with(b"!<arch>\n") || text.starts_with(b"!<thin>\n")
}

/// The members of the archive at `start`, and where it ends. An archive doesn't record its length:
/// in a stream it ends where no header follows a member.
pub fn members(text: &[u8], start: usize) -> Result<(Vec<Member<'_>>, usize), String> {
    let has_header = |at: usize| text.get(at + HEADER_LENGTH - 2..at + HEADER_LENGTH) == Some(b"`\n");
    let mut members = Vec::new();
    let mut end = start + MAGIC_LENGTH;
    if has_header(end) {
        let damaged = |at: usize, error: object::Error| {
            // GNU ar names a member of another archive `/NAME:OFFSET`.
            let mut lines = text[at..].split(|&byte| byte == b'\n');
            let is_nested = |line: &[u8]| {
                line.ends_with(b"`")
                    && line.starts_with(b"/")
                    && line.iter().take(16).any(|&byte| byte == b':')
            };
            match text[start..].starts_with(b"!<thin>") && lines.any(is_nested) {
                true => "an archive inside a thin archive cannot be linked: name it separately".to_string(),
                false => format!("damaged archive, after byte {at}: {error}"),
            }
        };
        let archive = ArchiveFile::parse(&text[start..]).map_err(|error| damaged(end, error))?;
        let mut remaining = archive.members();
        while has_header(end) {
            let Some(member) = remaining.next() else { return Ok((members, text.len())) };
            let member = member.map_err(|error| damaged(end, error))?;
            let (offset, length) = member.file_range();
            let data = start + offset as usize..(start + offset as usize).saturating_add(length as usize);
            if member.is_thin() {
                let header = member.header().map_or(text.as_ptr(), |header| header.name.as_ptr());
                end = header.addr() - text.as_ptr().addr() + HEADER_LENGTH;
            } else if data.end > text.len() {
                let name = String::from_utf8_lossy(member.name());
                return Err(format!("the archive is cut short in its member {name}"));
            } else {
                end = (data.end + (data.end - start) % 2).min(text.len());
            }
            members.push(Member { name: member.name(), data: (!member.is_thin()).then_some(data) });
        }
    }
    if !may_follow_archive(&text[end..]) {
        return Err(format!("the archive is cut short or damaged at byte {end}: expected a member's header"));
    }
    Ok((members, end))
}

fn may_follow_archive(rest: &[u8]) -> bool {
    let rest = rest.strip_prefix(crate::ptx::BYTE_ORDER_MARK).unwrap_or(rest).trim_ascii_start();
    // `//` and spaces up to a number is the header of the table of long names, not a comment.
    let is_comment =
        rest.starts_with(b"/*") || (rest.starts_with(b"//") && !rest.starts_with(b"//                "));
    rest.is_empty() || is_comment || rest.starts_with(b".version") || has_magic(rest) || rest[0] == 0
}
