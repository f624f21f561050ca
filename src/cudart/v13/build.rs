fn main() {
    // Programs ask for a symbol version that is named like the library. Only GNU ld can add one to
    // rustc's own version script.
    for flag in ["-fuse-ld=bfd", "-Wl,-soname,libcudart.so.13", "-Wl,--default-symver"] {
        println!("cargo::rustc-cdylib-link-arg={flag}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
