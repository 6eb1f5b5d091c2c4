//! The page of the commands, from their definitions.

use clap::{Arg, ArgAction, Command};

use super::markdown::{Written, link, one_of};
use crate::help;

const OPENING: &str = "Every command of `guildhall`, with its arguments and flags. `guildhall COMMAND --help` prints the same.
Under Docker, write `./guildhall`.

Every command takes `--json`, which prints its report for a script. Exit 0 is fine, 1 a finding or refusal, and 2 could not run.
[Running Guildhall](../running.md#environment) lists the environment variables.";

pub fn page(mut root: Command) -> Written {
    root.build();
    let (jobs, mut page) = (help::by_job(&root), Written::new("Command reference", OPENING));
    let entry = |command: &&Command| link(command.get_name(), command.get_name());
    let index: Vec<_> = (jobs.iter())
        .map(|(job, commands)| [(*job).to_owned(), commands.iter().map(entry).collect::<Vec<_>>().join(", ")])
        .collect();
    page.table(["Job", "Commands"], &index);
    for (job, commands) in jobs {
        page.blocks.push(format!("## {job}"));
        for command in commands {
            describe(&mut page, command.get_name(), command);
        }
    }
    page
}

fn describe(page: &mut Written, name: &str, command: &Command) {
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    let about: Vec<_> = about.split("\n\n").map(|paragraph| page.described(&format!("`{name}`"), paragraph)).collect();
    let about = about.join("\n\n");
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<&str> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    page.blocks.extend([format!("{} {name}", if name.contains(' ') { "####" } else { "###" }), about]);
    // A command that only gathers others needs no line of its own.
    if !command.is_subcommand_required_set() {
        page.blocks.push(format!("```\n{}\n```", usage.join("\n")));
    }
    let is_own = |argument: &&Arg| {
        // A flag that all the commands of a family share is listed once, at the top.
        let is_shared = argument.is_global_set() && name.contains(' ');
        !(argument.is_hide_set() || is_shared || ["help", "json"].contains(&argument.get_id().as_str()))
    };
    let mut arguments: Vec<&Arg> = command.get_arguments().filter(is_own).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let rows: Vec<_> = arguments.into_iter().map(|argument| row(page, name, argument)).collect();
    page.table(["Argument", "Default", "Description"], &rows);
    page.blocks.extend(command.get_after_help().map(|more| format!("```\n{}\n```", more.to_string().trim_end())));
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help") {
        describe(page, &format!("{name} {}", inner.get_name()), inner);
    }
}

fn row(page: &mut Written, command: &str, argument: &Arg) -> [String; 3] {
    let help = argument.get_long_help().or(argument.get_help()).map(ToString::to_string).unwrap_or_default();
    // A default that is not a plain value is written at the end of the help.
    let (help, worded) = help.split_once("[default: ").unwrap_or((&help, ""));
    let takes_values = argument.get_action().takes_values();
    let default = match argument.get_default_values() {
        [value] if takes_values && !argument.is_hide_default_value_set() => format!("`{}`", value.to_string_lossy()),
        _ => worded.trim_end().trim_end_matches(']').replace('<', "&lt;"),
    };
    let mut sentences = vec![page.described(&format!("`{command} {argument}`"), help)];
    let choice = |value: &clap::builder::PossibleValue| match value.get_help() {
        Some(help) => format!("`{}` ({help})", value.get_name()),
        None => format!("`{}`", value.get_name()),
    };
    let choices: Vec<_> = argument.get_possible_values().iter().filter(|it| !it.is_hide_set()).map(choice).collect();
    if !choices.is_empty() {
        sentences.push(format!("It is {}.", one_of(&choices)));
    }
    if !argument.is_positional() && matches!(argument.get_action(), ArgAction::Append) && !help.contains("repeat") {
        sentences.push("It may be repeated.".to_owned());
    }
    let short = argument.get_short().map(|letter| format!(", `-{letter}`")).unwrap_or_default();
    let aliases: String =
        argument.get_visible_aliases().iter().flatten().map(|alias| format!(", `--{alias}`")).collect();
    [format!("`{argument}`{short}{aliases}"), default, sentences.join(" ")]
}
