use super::*;

fn outline(text: &str) -> Vec<String> {
    let describe = |statement: Statement| {
        let names: Vec<_> = statement.names().map(|name| printable(name.text)).collect();
        format!(
            "{:?} {:?} {} {}",
            statement.linkage,
            statement.kind,
            names.join("+"),
            statement.is_definition()
        )
    };
    statements(text.as_bytes()).map(|item| item.map_or_else(|error| error.message, describe)).collect()
}

#[test]
fn finds_names_linkage_and_definitions() {
    let text = r#".target sm_75,
          debug .extern .func (.param .b32 r) f
        (.param .b32 a)
        ;
        .common .global .attribute(.managed) .u32 a[2] = {1, x}, b;
        .visible .entry k .pragma "nounroll"; { .pragma "}"; /* } */ { } // }
        }
        //:VAR_MAP "a"
        .section .debug_loc { }"#;
    let expected = [
        "Local Target  false",
        "Extern Function f false",
        "Common Variable(Global) a+b true",
        "Visible Entry k true",
        "Local MapComment  false",
        "Local Section  false",
    ];
    assert_eq!(outline(text), expected);
}

#[test]
fn names_what_is_unfinished() {
    assert_eq!(outline(".func f { {}"), ["unfinished function 'f': the input ends before its closing '}'"]);
    assert_eq!(
        outline(".global .u8 a\n.func f;"),
        ["unfinished variable 'a': another statement starts before its ';'"]
    );
    assert_eq!(outline(".global .u8 a[1] = {1;"), ["expected '}', found ';'"]);
    assert_eq!(outline(".global .u8;"), ["expected a name, found ';'"]);
}
