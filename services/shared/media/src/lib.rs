//! Reads what people send: documents, text, pictures and speech.
//!
//! Each parser of a binary format runs in a process of its own, under caps on memory and time.

pub mod document;
pub mod picture;
pub mod speech;
pub mod text;

use std::panic::{UnwindSafe, catch_unwind};

pub use guildhall_bounds::apart::ReadError;

/// The largest file that is read, which is also the largest attachment that is saved.
pub const MAX_BYTES: u64 = 25 << 20;

/// Whether these are the first bytes of a document, a picture or a recording. Those are of use only whole.
pub fn is_media(bytes: &[u8]) -> bool {
    document::is_document(bytes) || picture::is_picture(bytes) || speech::format_of(bytes).is_some()
}

/// A parser that panics has met a file that it did not expect.
fn unless_it_panics<T>(parse: impl FnOnce() -> Result<T, String> + UnwindSafe) -> Result<T, String> {
    catch_unwind(parse).unwrap_or_else(|_| Err("it is damaged, or uses a feature that its reader lacks".to_owned()))
}
