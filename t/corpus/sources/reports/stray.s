// BEGIN PREAMBLE
.version 6.0
.target sm_52
.address_size 64
// END PREAMBLE
this line is not PTX;
