//! What tasks and schedules need of the tool service: their tools, and the real state of an agent's files.

mod baseline;
mod cron;
mod report;
mod spawn;

pub use baseline::service;

use crate::tool::Entry;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of(spawn::Spawn), Entry::of(report::Report), Entry::of(cron::Cron)]
}
