//! The macros that the whole crate uses.

/// Defines the by-value setters of a description.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $ty:ty),*) => $($field:tt).+ = $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $($argument: $ty),*) -> Self {
            self.$($field).+ = $value;
            self
        }
    )*};
}

/// Defines `Debug`, `PartialEq`, `Eq`, `Hash` and `identity` for a handle, by its name and its identity.
macro_rules! handle_traits {
    ($handle:ident) => {
        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($handle))
                    .field(&self.label())
                    .finish()
            }
        }

        impl $handle {
            #[allow(dead_code, reason = "a capture knows pipelines by their recipes")]
            pub(crate) fn identity(&self) -> std::sync::Weak<dyn std::any::Any + Send + Sync> {
                std::sync::Arc::downgrade(&self.0) as _
            }
        }

        /// Handles are equal when they are clones of one another.
        impl PartialEq for $handle {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::sync::Arc::as_ptr(&self.0).hash(state);
            }
        }
    };
}

/// Defines an index into one kind of table. An `Option` of it is no larger than it is.
macro_rules! index_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub fn new(position: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(position as u32))
            }

            #[inline]
            pub fn get(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}

/// Defines a public set of flags. Unlike those of `bitflags` it shows no bits and has no `all`, so
/// that more flags can be added later.
macro_rules! flags {
    ($(#[$doc:meta])* $name:ident { $($(#[$flag_doc:meta])* $flag:ident = $bit:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            $($(#[$flag_doc])* pub const $flag: Self = Self(1 << $bit);)*

            /// Returns the set with no flags.
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Says whether the set has no flags.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Says whether the set has every flag of `other`.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Returns the flags that are in either set, like `|` but usable in constants.
            #[must_use]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }

            /// Iterates over the flags in the set.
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

/// Fails with `LimitExceeded` if a value is above the named limit.
macro_rules! within_limit {
    ($value:expr, $limits:ident.$limit:ident, $($what:tt)+) => {
        rhi_shader::ensure!(
            $value as u64 <= u64::from($limits.$limit),
            LimitExceeded,
            "{} is {}, past this device's `{}` of {}; use less, or divide the work",
            format_args!($($what)+), $value, stringify!($limit), $limits.$limit
        )
    };
}
