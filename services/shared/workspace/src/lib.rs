//! Safe access to the files of agents' workspaces, for memory and tools alike.
//!
//! The policy crate says where a path leads. This crate opens it: beneath a [`Folder`], through no link, and never as a
//! pipe or a device. A read has a size limit, and a write replaces a file whole or not at all.

mod content;
mod draft;
mod entry;
mod error;
mod folder;
mod lock;
mod removal;
mod root;

pub use content::{decode_text, digest, read_bytes, sha256};
pub use draft::Draft;
pub use entry::{Entry, Kind, Stamp};
pub use error::FileError;
pub use folder::{Folder, Opened};
pub use lock::{WriteLock, real_path};
pub use removal::{remove_file, remove_tree};
pub use root::split_at_root;
