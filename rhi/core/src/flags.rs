//! Public sets of flags. Unlike those of `bitflags` they show no bits and have no `all`, so more can be added later.

macro_rules! flags {
    ($(#[$doc:meta])* $name:ident { $($(#[$flag_doc:meta])* $flag:ident = $bit:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            $($(#[$flag_doc])* pub const $flag: Self = Self(1 << $bit);)*

            /// No flags.
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Does it have no flags?
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Does it have every flag of `other`?
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// The same as `|`, for constants.
            #[must_use]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }

            /// Each of its flags.
            pub fn iter(self) -> impl Iterator<Item = Self> {
                [$(Self::$flag),*].into_iter().filter(move |&flag| self.contains(flag))
            }
        }

        flags!(@operator $name: BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
        flags!(@operator $name: BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
        flags!(@operator $name: Sub sub, SubAssign sub_assign, |a, b| a & !b);

        impl FromIterator<Self> for $name {
            fn from_iter<I: IntoIterator<Item = Self>>(flags: I) -> Self {
                flags.into_iter().fold(Self::empty(), Self::union)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let names = [$(self.contains(Self::$flag).then_some(stringify!($flag))),*];
                f.pad(&Vec::from_iter(names.into_iter().flatten()).join(" | "))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
    (@operator $name:ident: $trait:ident $method:ident, $assigning:ident $assign:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl std::ops::$trait for $name {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($bits)
            }
        }

        impl std::ops::$assigning for $name {
            fn $assign(&mut self, other: Self) {
                *self = std::ops::$trait::$method(*self, other);
            }
        }
    };
}
