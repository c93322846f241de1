//! Tests against models.
