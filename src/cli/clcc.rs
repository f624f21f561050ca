//! `nvptx-clcc`.

pub fn clcc() -> std::process::ExitCode {
    super::Command::new(super::Family::Filter, "clcc").say("not in this build");
    std::process::ExitCode::FAILURE
}
