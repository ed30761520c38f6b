//! Declared properties against a live model.
