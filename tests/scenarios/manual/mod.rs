//! The manual, followed as a newcomer would follow it. docs/development.md says how each kind of code block is read.

mod cast;
mod conversation;
mod links;
mod page;
mod questions;
mod reader;
mod shell;
mod shown;
mod tutorial;
mod walkthroughs;
