pub fn link(_: super::Family) -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
