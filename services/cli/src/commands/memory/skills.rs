//! The `skills` commands, and `list`, `show` and `trust` themselves.

use clap::Subcommand;
use guildhall_proto::memory::{CheckSkillRequest, ListSkillsRequest, SkillState, TrustSkillRequest};

use super::skill::{outcome, problems, short_version, skill_json, summary};
use super::{AgentArgument, install, skill_client, workshop};
use crate::output::{brief, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Install a skill from git, an archive or a folder, after showing what it needs and may reach
    Install(install::Arguments),
    /// List skills, whether each can run, and what would make it so. Exits 1 if one is broken
    List(AgentArgument),
    /// Show a skill as the agent reads it
    Show {
        /// The skill's name
        name: String,
        #[command(flatten)]
        agent: AgentArgument,
    },
    /// Let a skill's present version run its scripts without approval, and reach the hosts that are shown
    Trust {
        /// The skill's name
        name: String,
        /// Trust it with its hosts without being asked
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        agent: AgentArgument,
    },
    /// Decide the skills that agents propose
    #[command(subcommand)]
    Workshop(workshop::Command),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::List(agent) => list(cli, agent.all(cli)?).await,
        Command::Show { name, agent } => show(cli, agent.one(cli)?, name).await,
        Command::Install(arguments) => install::run(arguments, cli).await,
        Command::Trust { name, yes, agent } => trust(cli, agent.one(cli)?, name, yes).await,
        Command::Workshop(command) => workshop::run(command, cli).await,
    }
}

async fn list(cli: &Cli, agents: Vec<String>) -> Outcome {
    let (client, mut skills) = (skill_client(cli)?, Vec::new());
    for agent_id in &agents {
        let request = ListSkillsRequest { agent_id: agent_id.clone(), ..ListSkillsRequest::default() };
        let found = read_pages!(client.list_skills(request).skills).await?;
        skills.extend(found.into_iter().map(|skill| (agent_id.as_str(), skill)));
    }
    cli.show_list(
        "skills",
        &skills,
        |(agent, skill)| skill_json(agent, skill),
        || {
            if skills.is_empty() {
                return "No skills. Add one with `guildhall skills install SOURCE`.".to_owned();
            }
            let rows = skills.iter().map(|(agent, skill)| {
                let about =
                    if skill.problem.is_empty() { brief(&skill.description) } else { problems(skill).join("\n") };
                [
                    (*agent).to_owned(),
                    skill.name.clone(),
                    word(skill.state().as_str_name()),
                    short_version(skill),
                    about,
                ]
            });
            output::table(&["AGENT", "SKILL", "STATE", "VERSION", "ABOUT"], rows)
        },
    );
    Ok(Exit::fine_if(skills.iter().all(|(_, skill)| skill.state() != SkillState::Broken)))
}

async fn show(cli: &Cli, agent_id: String, name: String) -> Outcome {
    let request = CheckSkillRequest { agent_id: agent_id.clone(), name, as_confirmed: false };
    let found = skill_client(cli)?.check_skill(request).await?.into_inner();
    let skill = found.skill.unwrap_or_default();
    let mut report = skill_json(&agent_id, &skill);
    report["instructions"] = found.instructions.as_str().into();
    cli.show(&report, || format!("{}\n{}", summary(&skill, &[]), found.instructions));
    Ok(Exit::fine_if(skill.state() != SkillState::Broken))
}

/// With nobody to ask and no `--yes`, the scripts are trusted and no host is opened.
async fn trust(cli: &Cli, agent_id: String, name: String, yes: bool) -> Outcome {
    let mut client = skill_client(cli)?;
    let request = CheckSkillRequest { agent_id: agent_id.clone(), name: name.clone(), as_confirmed: true };
    let shown = client.check_skill(request).await?.into_inner().skill.unwrap_or_default();
    if !cli.json {
        output::line(summary(&shown, &[]));
    }
    let answer = if yes { Some(true) } else { output::confirm(cli.json, "Trust its scripts and hosts?")? };
    let confirmed_version = match answer {
        Some(true) => shown.version,
        Some(false) => return Err(Failure::refused("nothing was changed")),
        None => String::new(),
    };
    let trusted = client.trust_skill(TrustSkillRequest { agent_id: agent_id.clone(), name, confirmed_version }).await?;
    let skill = trusted.into_inner().skill.unwrap_or_default();
    cli.show(&skill_json(&agent_id, &skill), || {
        format!("{} is trusted at {}.{}", skill.name, short_version(&skill), outcome(&skill))
    });
    if skill.hosts != shown.hosts {
        output::note("Its hosts stay closed, since nobody is here to ask; give --yes to open them.");
    }
    Ok(Exit::Fine)
}
