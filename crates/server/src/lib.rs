//! Coverline.
