//! The ways in which a table can separate its cells and mark its fractions.

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Comma,
    Semicolon,
    Tab,
    Bar,
    /// Any run of white space.
    Space,
    /// Commas and white space alike.
    Mixed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
}

pub const SEPARATORS: [(&str, Separator); 6] = [
    ("comma", Separator::Comma),
    ("semicolon", Separator::Semicolon),
    ("tab", Separator::Tab),
    ("bar", Separator::Bar),
    ("space", Separator::Space),
    ("mixed", Separator::Mixed),
];
pub const DECIMALS: [(&str, Decimal); 2] = [("point", Decimal::Point), ("comma", Decimal::Comma)];

/// What the user has said of the text.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub separator: Option<Separator>,
    pub decimal: Option<Decimal>,
}

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: Separator,
    pub decimal: Decimal,
}
