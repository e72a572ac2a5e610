//! Readers and writers of coverage reports for Coverline.
