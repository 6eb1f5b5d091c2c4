//! `guildhall reference`: the manual's reference pages, written from the code. `make reference` saves them.

mod commands;
mod config;
mod markdown;

use clap::{CommandFactory, ValueEnum};

use crate::{Exit, Outcome, output};

#[derive(Clone, Copy, ValueEnum)]
pub enum Page {
    Commands,
    Config,
}

/// It is a finding if a command, a flag or a key has no description.
pub fn run(page: Page) -> Outcome {
    let written = match page {
        Page::Commands => commands::page(crate::Arguments::command()),
        Page::Config => config::page(guildhall_config::json_schema()),
    };
    output::line(written.blocks.join("\n\n"));
    for name in &written.undescribed {
        output::note(format!("{name} has no description; give it a doc comment."));
    }
    Ok(Exit::fine_if(written.undescribed.is_empty()))
}
