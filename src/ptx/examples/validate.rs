//! Prints every error of the validator, for t/validate/judge.py. A file may hold several modules, with a
//! NUL after each.

use nvptx_filters_ptx::LineIndex;
use nvptx_filters_ptx::validate::Validator;

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        let (bytes, mut report) = (std::fs::read(&path)?, String::new());
        let mut validator = Validator::new(usize::MAX);
        for text in bytes.split(|&byte| byte == 0).filter(|text| !text.trim_ascii().is_empty()) {
            let Err(errors) = validator.validate(text) else { continue };
            let lines = LineIndex::new(text);
            for (error, _) in errors {
                report += &format!("{path}:{}: {}\n", lines.line(error.offset), error.message);
            }
        }
        print!("{report}");
    }
    Ok(())
}
