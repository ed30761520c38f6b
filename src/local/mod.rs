//! The local module.
