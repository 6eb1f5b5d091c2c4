//! The first page of help: the commands by job, and what `guildhall` alone says.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

use crate::Cli;

/// The order is that in which a newcomer needs them.
const JOBS: &[(&str, &[&str])] = &[
    ("Get started", &["setup", "import", "up", "chat", "console"]),
    ("Shape the team", &["agents", "channels", "pairing", "models", "tools", "skills", "mcp", "config"]),
    ("Follow and direct its work", &["approvals", "sessions", "memory", "tasks", "cron", "workflow", "audit"]),
    ("Find out what is wrong", &["status", "health", "doctor", "explain", "routes", "logs"]),
    ("Keep a server", &["service", "backup", "restore", "storage", "token", "init", "serve", "completions"]),
    ("Run a creator guild", &["guild", "score", "eval"]),
];
/// A command that `JOBS` lacks is still listed, under this heading, for which a test looks.
const NO_JOB: &str = "Other commands";
const TEMPLATE: &str = "{about}\n\n{usage-heading} {usage}\n\n{commands}{options}{after-help}";
const FOOTER: &str = "`guildhall COMMAND --help` explains a command.
The home is GUILDHALL_HOME, by default ~/.guildhall. Exit 0 is fine, 1 a finding or refusal, 2 could not run.";

/// The commands that help shows, under the heading of each job.
pub fn by_job(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let shown = || root.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let named = |name: &&str| shown().find(|command| command.get_name() == *name);
    let has_job = |command: &Command| JOBS.iter().any(|(_, names)| names.contains(&command.get_name()));
    let mut jobs: Vec<(_, Vec<_>)> =
        JOBS.iter().map(|(job, names)| (*job, names.iter().filter_map(named).collect())).collect();
    jobs.push((NO_JOB, shown().filter(|command| !has_job(command)).collect()));
    jobs.retain(|(_, commands)| !commands.is_empty());
    jobs
}

/// Clap has one heading for all commands, so the list is laid out here.
pub fn grouped(root: Command) -> Command {
    let (heading, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut list = StyledStr::new();
    for (job, commands) in by_job(&root) {
        writeln!(list, "{heading}{job}:{heading:#}").ok();
        for command in commands {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            writeln!(list, "  {literal}{name:width$}{literal:#}  {about}").ok();
        }
        writeln!(list).ok();
    }
    let template = TEMPLATE.replace("{commands}", &format!("{}{heading}Options:{heading:#}\n", list.ansi()));
    root.help_template(template).after_help(FOOTER)
}

/// What `guildhall` alone prints. Under compose, the commands are those that work there.
pub fn first_steps(cli: &Cli) -> String {
    let run = |words: &str| format!("{} {words}", cli.own_name());
    let start = if cli.is_under_compose() { "make up".to_owned() } else { run("up") };
    let (opening, mut steps) = if cli.home().config_file().exists() {
        let steps = vec![
            (start, "Start the team"),
            (run("status"), "See whether it can answer, and what it lacks"),
            (run("chat"), "Talk to it"),
            (run("console"), "Open it in a browser"),
            (run("setup"), "Add a model, a bot or an owner that it still lacks"),
        ];
        ("Guildhall runs a team of AI agents in chat.", steps)
    } else {
        // Under compose, `setup` needs the stack, whose start names it as the next step.
        let make = if cli.is_under_compose() { start } else { run("setup") };
        let steps = vec![
            (make, "Make one, with a model and a bot that answers you"),
            (run("import openclaw ~/.openclaw"), "Bring one over from OpenClaw"),
        ];
        ("Guildhall runs a team of AI agents in chat. You have no team yet.", steps)
    };
    steps.push((run("--help"), "List every command"));
    let width = steps.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
    let lines: String = steps.iter().map(|(command, what)| format!("\n  {command:width$}  {what}")).collect();
    format!("{opening}\n{lines}")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_name_under_a_job_is_a_command() {
        let root = crate::Arguments::command();
        let names = JOBS.iter().flat_map(|(_, names)| *names);
        assert_eq!(names.filter(|name| root.find_subcommand(name).is_none()).collect::<Vec<_>>(), [&""; 0]);
    }

    #[test]
    fn a_command_with_no_job_is_still_listed() {
        let root = Command::new("guildhall").subcommands([Command::new("new"), Command::new("up")]);
        let headings: Vec<_> = by_job(&root).into_iter().map(|(job, _)| job).collect();
        assert_eq!(headings, ["Get started", NO_JOB]);
    }
}
