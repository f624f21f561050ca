mod common;

fn main() -> std::process::ExitCode {
    nvptx_filters::list_symbols(nvptx_filters::Family::Gcc)
}
