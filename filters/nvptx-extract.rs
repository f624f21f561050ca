mod common;

fn main() -> std::process::ExitCode {
    nvptx_filters::extract()
}
