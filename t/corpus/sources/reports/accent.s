// BEGIN PREAMBLE
.version 6.0
.target sm_52
.address_size 64
// END PREAMBLE

// GCC passes on an identifier that is not ASCII, which PTX does not allow.
// The message must name it, and its line.

// BEGIN GLOBAL VAR DEF: tea
.visible .global .u32 tea[1];


// BEGIN GLOBAL VAR DEF: café
.visible .global .u32 café[1];
