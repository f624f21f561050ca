#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    nvptx_filters::properties::response_file(bytes);
});
