//! The `guildhall` command: every role, and the operator's commands.

mod allocator;
mod applications;
mod cli;
mod commands;
mod help;
mod json;
mod outcome;
mod output;
mod pages;
mod progress;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use guildhall_bounds::apart::{self, Serve};
use guildhall_bounds::html;
use guildhall_media::{document, picture, speech};

use crate::cli::Cli;
use crate::outcome::{Exit, Failure, Outcome};

guildhall_text::phrases!();

/// The parsers that run in a process of their own, which is this binary run again.
static READERS: &[&dyn Serve] = &[
    &html::ARTICLE,
    &html::WORDS,
    &document::READER,
    &picture::FITTER,
    &speech::MEASURER,
    &speech::TRANSCRIBER,
    &guildhall_scorer::OUTPUT_CHECKER,
    &guildhall_tools::ARGUMENT_CHECKER,
    &guildhall_workflow::FEED_READER,
];

/// Runs a team of AI agents in chat.
#[derive(Parser)]
#[command(name = "guildhall", version)]
struct Arguments {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

fn main() -> ExitCode {
    // The sandbox is this binary run again. It must confine itself before any thread starts.
    if let Some(code) = guildhall_tools::sandbox::run_if_asked().or_else(|| apart::serve_if_asked(READERS)) {
        return code;
    }
    let matches = help::grouped(Arguments::command()).get_matches();
    match run(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())) {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Finding) => ExitCode::from(1),
        Err(failure) => {
            output::note(format!("guildhall: {failure}"));
            failure.exit_code()
        }
    }
}

fn run(arguments: Arguments) -> Outcome {
    let cli = Cli::new(arguments.json)?;
    let Some(command) = arguments.command else {
        output::line(help::first_steps(&cli));
        return Ok(Exit::Fine);
    };
    guildhall_rpc::install_tls();
    // One thread is enough here: each role starts threads of its own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.spawn(allocator::keep_trimming());
    let outcome = runtime.block_on(commands::run(command, &cli));
    // A read of standard input can't be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_commands_or_flags_clash() {
        Arguments::command().debug_assert();
    }
}
