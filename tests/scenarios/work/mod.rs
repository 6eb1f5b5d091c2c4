//! Tasks, workflows and schedules.

mod autonomous;
mod brief;
mod commits;
mod folders;
mod gates;
mod harness;
mod rehearsals;
mod schedules;
mod stopping;
pub mod support;
mod tasks;
mod verdicts;
mod workflows;
