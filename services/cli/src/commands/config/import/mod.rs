//! `guildhall import`.

mod convert;
mod home;
mod json5;
mod source;
mod workspaces;

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Subcommand;
use guildhall_config::{Document, Env};
use serde_json::json;

use self::convert::Note;
use self::source::Source;
use super::findings::findings_text;
use crate::{Cli, Exit, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Carry over an OpenClaw team. The source is only read, and an existing home is never overwritten
    Openclaw {
        /// Its state folder, such as ~/.openclaw, or a config file
        path: PathBuf,
        /// Print the report, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(command: &Command, cli: &Cli) -> Outcome {
    let Command::Openclaw { path, dry_run } = command;
    let source = Source::read(path)?;
    home::check_vacant(cli.home(), &source)?;
    let mut team = convert::convert(&source)?;
    let files = workspaces::list(&team.folders, cli.home(), &mut team.not_carried)?;
    let env = Env::from_pairs(team.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
    let document = Document::parse(&team.config_text, &env)?;
    let findings = guildhall_router::lint::lint(&document, &[]);
    if !dry_run {
        home::write(cli.home(), &team, &files)?;
    }

    let agents: Vec<&str> = document.config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
    let named = |set: bool| -> Vec<&str> {
        team.variables.iter().filter(|(_, value)| value.is_some() == set).map(|(name, _)| name.as_str()).collect()
    };
    let patch = team.hand_off_patch.as_ref().map(|_| cli.home().root().join(home::HAND_OFF_PATCH));
    let report = json!({
        "home": cli.home().root(), "written": !dry_run, "agents": agents, "files": files.len(),
        "variables": named(true), "missingVariables": named(false),
        "notCarried": team.not_carried, "changes": team.changes, "handOffPatch": patch, "findings": findings,
    });
    cli.show(&report, || {
        let (verb, root) = (if *dry_run { "Would write" } else { "Wrote" }, cli.home().root().display());
        let bindings = document.config.bindings.len();
        let mut parts = vec![format!("{verb} {root}\n  agents: {}\n  bindings: {bindings}\n  files: {}", agents.join(", "), files.len())];
        parts.extend(section("Not carried over", &team.not_carried));
        parts.extend(section("What is different here", &team.changes));
        // Unset variables have a line of their own, and one fault is told once.
        let mut told = HashSet::new();
        let mut shown = findings.clone();
        shown.retain(|finding| finding.code != "unset-variable" && told.insert(finding.message.clone()));
        parts.extend((!shown.is_empty()).then(|| findings_text(&shown)));
        parts.extend((!named(false).is_empty()).then(|| format!("Set these in .env: {}", named(false).join(", "))));
        parts.extend(patch.map(|patch| {
            format!("To let the agents hand work to each other, trim this patch and apply it:\n  guildhall config patch --file {}", patch.display())
        }));
        parts.join("\n\n")
    });
    let config = &document.config;
    let is_stranded = |agent| {
        let chain = config.model_chain(agent);
        !chain.is_empty() && chain.iter().all(|name| !name.contains("${") && config.model(name, &env).is_err())
    };
    // The findings say how to reach each model. Until then the agent can't answer, and the exit code must not hide that.
    Ok(Exit::fine_if(!config.agents.list.iter().any(is_stranded)))
}

fn section(title: &str, notes: &[Note]) -> Option<String> {
    let lines = notes.iter().map(|note| match note.text.as_str() {
        "" => format!("\n  {}", note.path),
        text => format!("\n  {}: {text}", note.path),
    });
    (!notes.is_empty()).then(|| format!("{title}:{}", lines.collect::<String>()))
}
