//! `nvptx-verify`.

pub fn verify() -> std::process::ExitCode {
    super::Command::new(super::Family::Filter, "verify").say("not in this build");
    std::process::ExitCode::FAILURE
}
