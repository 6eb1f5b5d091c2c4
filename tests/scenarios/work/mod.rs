//! Tasks, workflows and schedules.

mod autonomous;
mod brief;
mod gates;
mod harness;
mod schedules;
mod support;
mod tasks;
mod workflows;
