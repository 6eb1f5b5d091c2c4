//! Workflows: one file each, run in shadow until a version passes its gate.

mod agents;
mod corrections;
mod delivery;
mod execution;
mod file;
mod folder;
mod gate;
mod records;
mod rehearsal;
mod release;
mod rules;
mod run;
mod service;
mod source;
mod start;
mod steps;

pub use file::{FOLDER, file_name};
pub use folder::sync_files;
pub use run::advance;
pub use service::Workflows;
pub use source::read_folder;
pub use start::start_scheduled;
pub use steps::FEED_READER;
