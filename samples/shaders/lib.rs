//! A module for each shader that `build.rs` lists.

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
