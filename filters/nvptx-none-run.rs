mod common;

fn main() -> std::process::ExitCode {
    nvptx_filters::run(nvptx_filters::Family::Gcc)
}
