//! Compiles the examples in the README and the manual, and runs those that have a `main`.
#![cfg_attr(doctest, doc = include_str!("../README.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/guide.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/shaders.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/embedding.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/qrhi.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/modern.md"))]
#![cfg_attr(doctest, doc = include_str!("../docs/web.md"))]
