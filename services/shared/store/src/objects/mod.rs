//! The object store, which holds what is finished.
//!
//! An object is written once and never changed. It holds values as Redis held them, and Redis keeps a short stub in
//! the place of each. The object is written before the stub, so a move can be cut off at any point and done again.

mod backend;
mod names;
mod reader;

pub use backend::{Listed, Objects};
pub(crate) use names::{AUDIT_FOLDER, Kind, ObjectName};
pub use reader::ObjectSource;
pub(crate) use reader::{ObjectReader, open, seal};
