//! Bounds the constant arrays and structures of a text, in GLSL or WGSL, before a compiler works them out.
//!
//! Each constant can be made of two copies of the one before, and the compilers go through the whole of a constant
//! wherever it is named. Sizes are estimated from the tokens alone, as the number of items between commas.

use rhi_shader::{Result, ensure};
use std::collections::HashMap;
use std::ops::Range;

/// The most items in the constants that a text names, each counted as often as it is named.
const MAX_ITEMS: u64 = 4_000_000;

/// The declaration of a constant.
pub(crate) struct Declaration<'t> {
    pub name: &'t str,
    /// The positions of the tokens after `=`.
    pub initializer: Range<usize>,
    /// Whether it may be an array or a structure that is built here.
    pub is_aggregate: bool,
}

#[derive(Clone, Copy)]
struct Size {
    items: u64,
    /// Whether it holds another constant array or structure, so that even a part of it may be large.
    is_nested: bool,
}

const SCALAR: Size = Size {
    items: 1,
    is_nested: false,
};

/// Checks a text, whose `declarations` are in the order of its `tokens`.
pub(crate) fn check(tokens: &[&str], declarations: &[Declaration<'_>]) -> Result<()> {
    let mut sizes = Sizes {
        tokens,
        declarations,
        by_name: HashMap::new(),
        known: vec![None; declarations.len()],
    };
    for (index, declaration) in declarations.iter().enumerate() {
        sizes
            .by_name
            .entry(declaration.name)
            .or_default()
            .push(index);
    }
    let mut total = 0u64;
    for (position, token) in tokens.iter().enumerate() {
        total = total.saturating_add(sizes.named_at(position).items - 1);
        ensure!(
            total <= MAX_ITEMS,
            LimitExceeded,
            "with `{token}`, the constants that the text names are past the limit of {MAX_ITEMS} elements; put the \
             data in a buffer"
        );
    }
    Ok(())
}

struct Sizes<'a> {
    tokens: &'a [&'a str],
    declarations: &'a [Declaration<'a>],
    /// The indices of the declarations of each name.
    by_name: HashMap<&'a str, Vec<usize>>,
    /// The size for each declaration, once it is worked out.
    known: Vec<Option<Size>>,
}

impl Sizes<'_> {
    /// The size of the constant that a token names: the latest of that name, or the first if WGSL declares it later.
    fn named_at(&mut self, position: usize) -> Size {
        let Some(indices) = self.by_name.get(self.tokens[position]) else {
            return SCALAR;
        };
        let earlier =
            indices.partition_point(|&it| self.declarations[it].initializer.end <= position);
        self.size_of(indices[earlier.saturating_sub(1)])
    }

    fn size_of(&mut self, index: usize) -> Size {
        if let Some(size) = self.known[index] {
            return size;
        }
        // This ends a cycle, which the compiler then reports.
        self.known[index] = Some(SCALAR);
        let declaration = &self.declarations[index];
        let mut size = SCALAR;
        for position in declaration.initializer.clone() {
            let part = self.named_at(position);
            let takes_element = matches!(self.tokens.get(position + 1), Some(&("[" | ".")));
            if declaration.is_aggregate && self.tokens[position] == "," {
                size.items = size.items.saturating_add(1);
            } else if part.items == 1 || (takes_element && !part.is_nested) {
                continue;
            } else if declaration.is_aggregate {
                size.items = size.items.saturating_add(part.items);
                size.is_nested = true;
            } else if part.items > size.items {
                size = part;
            }
        }
        self.known[index] = Some(size);
        size
    }
}
