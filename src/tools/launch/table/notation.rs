//! Decimal commas and grouped digits: `1.234,5`, `1,234.5`, `1 234,5` and `1'234.5`.

use std::borrow::Cow;

use super::dialect::Decimal;

/// The notations in use that could also be read as something else.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Marks {
    pub decimal_comma: bool,
    pub comma_groups: bool,
    /// India's `12,34,567`.
    pub lakh_groups: bool,
    pub point_groups: bool,
    pub space_groups: bool,
}

impl Marks {
    pub fn add(&mut self, other: Marks) {
        self.decimal_comma |= other.decimal_comma;
        self.comma_groups |= other.comma_groups;
        self.lakh_groups |= other.lakh_groups;
        self.point_groups |= other.point_groups;
        self.space_groups |= other.space_groups;
    }
}

/// These stand between groups of digits, and nowhere else.
const GROUP_MARKS: [char; 5] = ['\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}'];
const MINUS_SIGN: char = '\u{2212}';

/// The word as C would write it, or `None` if its marks stand where no number has them.
pub fn plain(word: &str, decimal: Decimal) -> Option<(Cow<'_, str>, Marks)> {
    let (point, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let is_plain = |byte: u8| {
        byte.is_ascii_alphanumeric() || b"+-".contains(&byte) || (byte == b'.' && decimal == Decimal::Point)
    };
    if word.bytes().all(is_plain) {
        return Some((word.into(), Marks::default()));
    }
    let word = word.replace(MINUS_SIGN, "-");
    let magnitude = word.strip_prefix(['+', '-']).unwrap_or(&word);
    let (whole, fraction) = magnitude.split_once(point).map_or((magnitude, None), |(a, b)| (a, Some(b)));
    let mut marks = Marks { decimal_comma: point == ',' && fraction.is_some(), ..Marks::default() };
    let is_digit_first = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    if marks.decimal_comma && !(is_digit_first(whole) && fraction.is_some_and(is_digit_first)) {
        return None;
    }

    let mut plain = word[..word.len() - magnitude.len()].to_string();
    match whole.chars().find(|&c| c == other || c == ' ' || GROUP_MARKS.contains(&c)) {
        None => plain.push_str(whole),
        Some(mark) => {
            let groups: Vec<_> = whole.split(mark).collect();
            let is_thousands = is_grouped(&groups, 3);
            marks.lakh_groups = mark == ',' && !is_thousands && is_grouped(&groups, 2);
            if !is_thousands && !marks.lakh_groups {
                return None;
            }
            marks.comma_groups = mark == ',' && is_thousands;
            (marks.point_groups, marks.space_groups) = (mark == '.', mark == ' ');
            plain.extend(groups);
        }
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Some((plain.into(), marks))
}

/// The last group has three digits, those before it `width`, and the first at most that.
fn is_grouped(groups: &[&str], width: usize) -> bool {
    let [first, middle @ .., last] = groups else { return false };
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && (1..=width).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| group.len() == width)
        && last.len() == 3
}
