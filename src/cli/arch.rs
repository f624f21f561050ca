//! `nvptx-arch`.

pub fn arch() -> std::process::ExitCode {
    super::Command::new(super::Family::Filter, "arch").say("not in this build");
    std::process::ExitCode::FAILURE
}
