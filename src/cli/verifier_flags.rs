//! The flags that choose a verifier.
