pub fn list_symbols(_: super::Family) -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
