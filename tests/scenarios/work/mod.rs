//! Tasks, workflows and schedules.

mod autonomous;
mod brief;
mod commits;
mod gates;
mod harness;
mod schedules;
mod support;
mod tasks;
mod verdicts;
mod workflows;
