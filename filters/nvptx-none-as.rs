mod common;

fn main() -> std::process::ExitCode {
    nvptx_filters::assemble(nvptx_filters::Family::Gcc)
}
