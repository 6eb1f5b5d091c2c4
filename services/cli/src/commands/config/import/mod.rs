//! `guildhall import`.

mod convert;
mod database;
mod home;
mod jobs;
mod json5;
mod outlook;
mod owner;
mod pairings;
mod proposal;
mod review;
mod source;
mod summary;
mod transcripts;
mod workspaces;

use std::path::PathBuf;

use clap::Subcommand;
use guildhall_config::{Config, Document, Env, catalogue};
use guildhall_router::lint;
use serde_json::json;

use self::convert::{Note, Team};
use self::home::Contents;
use self::outlook::Installation;
use self::owner::Candidate;
use self::proposal::{Proposal, count};
use self::review::Verdict;
use self::source::Source;
use self::summary::{Summary, worth_telling};
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Carry over an OpenClaw team. The source is only read, and an existing home is never overwritten
    Openclaw {
        /// Its state folder, such as ~/.openclaw, or a config file
        path: PathBuf,
        /// Print the report and the patch, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Apply the patch that gives the team its owner, tools and hand-offs, without asking
        #[arg(long, conflicts_with = "dry_run")]
        accept: bool,
        /// The owner that the patch names [default: the likeliest in the source]
        #[arg(long, value_name = "PLATFORM:ID", value_parser = person)]
        owner: Option<String>,
    },
}

fn person(written: &str) -> Result<String, String> {
    owner::one_person(written).ok_or_else(|| "write one person's platform and id, such as telegram:42".to_owned())
}

pub fn run(command: &Command, cli: &Cli) -> Outcome {
    let Command::Openclaw { path, dry_run, accept, owner } = command;
    let (mut source, mut jobs_left) = (Source::read(path)?, Vec::new());
    home::check_vacant(cli.home(), &source)?;
    source.jobs = jobs::read(&source, &mut jobs_left);
    let mut team = convert::convert(&source)?;
    team.not_carried.append(&mut jobs_left);
    let files = workspaces::list(&team.folders, cli.home(), &mut team.not_carried)?;
    let carried = || team.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
    let (own_env, env) = (Env::from_pairs(carried()), cli.env()?.with(carried()));
    let imported = Document::parse(&team.config_text, &own_env)?;
    let config = &imported.config;

    let pairings = pairings::read(&source, config, &mut team.not_carried);
    let candidates = owner::candidates(&source, config, &pairings);
    let proposed = match owner {
        Some(person) => vec![Candidate::named(config, person)],
        None if config.owners.is_empty() => owner::likeliest(&candidates).to_vec(),
        None => Vec::new(),
    };
    let proposal = Proposal::new(&team, config, &proposed);
    let origin = transcripts::Origin {
        source: &source,
        document: &imported,
        with_owners: Config { owners: proposal.owners.clone(), ..config.clone() },
        pairings: &pairings,
        secrets: &team.secrets,
    };
    let conversations = transcripts::read(&origin, &mut team.not_carried);
    let contents = Contents { team: &team, files: &files, proposal: &proposal, pairings: &pairings, conversations };
    if !dry_run {
        home::write(cli.home(), &contents)?;
    }
    if !cli.json {
        output::line(format!("{}\n", carried_text(&contents, config, *dry_run, cli)));
    }

    let verdict = match &proposal.text {
        Some(patch) if !dry_run => Some(review::review(patch, *accept, cli)?),
        _ => None,
    };
    let is_applied = matches!(verdict, Some(Verdict::Applied));
    let document =
        if is_applied { Document::load(cli.home(), &env)? } else { Document::parse(&team.config_text, &env)? };
    let has_proposed_owner = proposal.adds_owner && !is_applied;
    let installation = Installation { document: &document, pairings: &pairings, has_proposed_owner };
    let patch_command = match verdict {
        Some(Verdict::Waiting(command)) => Some(command),
        Some(Verdict::Applied) | None => None,
    };
    let gives = proposal.gives.join(", ");
    let summary = Summary {
        rows: installation.rows(),
        owner: installation.owner().filter(|_| !config.channels.accounts().is_empty()),
        candidates: &candidates,
        patch_step: match &patch_command {
            Some(command) => Some(format!("Read the patch, which gives {gives}. Then apply it:\n     {command}")),
            None => dry_run.then(|| "Run this again without --dry-run".to_owned()),
        },
        command: cli.own_name(),
    };
    let mut findings = lint::lint(&document, &[]);
    findings.extend(lint::ending_models(&document, catalogue::today()));

    let waiting = |name| patch_command.as_ref().map(|_| cli.home().root().join(name));
    let report = json!({
        "home": cli.home().root(), "written": !dry_run, "agents": agent_ids(config), "files": files.len(),
        "pairings": pairings.len(), "conversations": contents.conversations.conversations.len(),
        "variables": variables(&team, true), "missingVariables": variables(&team, false),
        "notCarried": team.not_carried, "changes": team.changes, "findings": findings,
        "proposedOwners": proposed, "patch": proposal.text, "patchApplied": is_applied,
        "patchFile": waiting(home::PATCH), "patchCommand": patch_command,
        "handOffPatch": proposal.hand_offs.as_ref().and_then(|_| waiting(home::HAND_OFF_PATCH)),
        "outlook": summary.rows_json(), "next": summary.steps(),
    });
    cli.show(&report, || {
        let patch =
            proposal.text.as_ref().filter(|_| *dry_run).map(|patch| format!("Would propose:\n{}", patch.trim_end()));
        let applied = is_applied.then(|| format!("The patch is applied. It gave {gives}."));
        let parts = [patch, worth_telling(&findings), applied, Some(summary.text())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    });
    // The summary says how to reach each model. Until then the agent can't answer, and the exit code must not hide that.
    Ok(Exit::fine_if(!has_stranded_agent(&document)))
}

fn has_stranded_agent(document: &Document) -> bool {
    let config = &document.config;
    config.agents.list.iter().map(|agent| config.model_chain(agent)).any(|chain| {
        !chain.is_empty()
            && chain.iter().all(|name| !name.contains("${") && config.model(name, document.env()).is_err())
    })
}

fn agent_ids(config: &Config) -> Vec<&str> {
    config.agents.list.iter().map(|agent| agent.id.as_str()).collect()
}

fn variables(team: &Team, are_set: bool) -> Vec<&str> {
    team.variables.iter().filter(|(_, value)| value.is_some() == are_set).map(|(name, _)| name.as_str()).collect()
}

fn carried_text(contents: &Contents, config: &Config, dry_run: bool, cli: &Cli) -> String {
    let (team, verb) = (contents.team, if dry_run { "Would write" } else { "Wrote" });
    let counts = [
        count(config.bindings.len(), "binding"),
        count(contents.files.len(), "file"),
        count(contents.conversations.conversations.len(), "conversation"),
        count(contents.pairings.len(), "pairing"),
    ];
    let (root, agents, missing) = (cli.home().root().display(), agent_ids(config).join(", "), variables(team, false));
    let mut parts = vec![format!("{verb} {root}\n  agents: {agents}\n  {}", counts.join(", "))];
    parts.extend(section("Not carried over", &team.not_carried));
    parts.extend(section("What is different here", &team.changes));
    parts.extend((!missing.is_empty()).then(|| format!("The source has no value for: {}", missing.join(", "))));
    parts.join("\n\n")
}

fn section(title: &str, notes: &[Note]) -> Option<String> {
    let lines = notes.iter().map(|note| match note.text.as_str() {
        "" => format!("\n  {}", note.path),
        text => format!("\n  {}: {text}", note.path),
    });
    (!notes.is_empty()).then(|| format!("{title}:{}", lines.collect::<String>()))
}
