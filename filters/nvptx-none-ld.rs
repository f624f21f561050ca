mod common;

fn main() -> std::process::ExitCode {
    nvptx_filters::link(nvptx_filters::Family::Gcc)
}
