//! The functions with an argument that is not passed as a word.

use super::entry::{Export, once_initialized};
use crate::api::{legacy_launch, sharing, texture_reference as reference};
use crate::boundary::Out;
use crate::handle::Handle;
use crate::sharing::Token;

macro_rules! typed_exports {
    ($($name:ident($($argument:ident: $type:ty),*) => $call:expr;)*) => {
        &[&[$({
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn exported($($argument: $type),*) -> u32 {
                once_initialized(stringify!($name), &mut || $call)
            }
            Export { name: stringify!($name), function: exported as *const () }
        }),*]]
    };
}

pub static ALL: &[&[Export]] = typed_exports! {
    cuParamSetf(function: Handle, offset: u32, value: f32) => legacy_launch::set_word(function, offset, value.to_bits());
    cuTexRefSetMipmapLevelBias(texture: Handle, bias: f32) => reference::set_level_bias(texture, bias);
    cuTexRefSetMipmapLevelClamp(texture: Handle, least: f32, most: f32) => reference::set_level_range(texture, [least, most]);
    cuIpcOpenMemHandle(out: Out<u64>, token: Token, flags: u32) => sharing::open_memory(out, token, flags);
    cuIpcOpenMemHandle_v2(out: Out<u64>, token: Token, flags: u32) => sharing::open_memory(out, token, flags);
    cuIpcOpenEventHandle(out: Out<Handle>, token: Token) => sharing::open_event(out, token);
};
