//! The assembly module.
