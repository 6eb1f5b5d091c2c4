//! Workflows: one file each, run in shadow until a version passes its gate.

mod agents;
mod corrections;
mod file;
mod finish;
mod folder;
mod gate;
mod records;
mod rehearsal;
mod release;
mod rules;
mod run;
mod service;
mod start;
mod steps;

pub use folder::{FOLDER, file_name, follow_files, read_folder};
pub use run::advance;
pub use service::Workflows;
pub use start::come_due;
pub use steps::FEED_READER;
