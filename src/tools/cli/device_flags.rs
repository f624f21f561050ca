//! The flags that the commands which run code share.
