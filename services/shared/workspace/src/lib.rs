//! Safe access to the files of agents' workspaces, for memory and tools alike.

mod lock;

pub use lock::{WriteLock, real_path};
