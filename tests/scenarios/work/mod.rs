//! Tasks, workflows and schedules.

mod autonomous;
mod brief;
mod cases;
mod commits;
mod corrections;
pub mod desk;
mod folders;
mod gates;
mod harness;
mod rehearsals;
mod schedules;
mod steps;
mod stopping;
pub mod support;
mod tasks;
mod triggers;
mod verdicts;
mod webhooks;
mod weekly;
mod workflows;
