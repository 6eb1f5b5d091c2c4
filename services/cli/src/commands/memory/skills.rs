//! `skills list`, `skills show` and `skills trust`.

use clap::Subcommand;
use guildhall_proto::memory::{GetSkillRequest, ListSkillsRequest, SkillState, TrustSkillRequest};

use super::skill::{short_version, skill_json};
use super::{AgentArgument, skill_client, workshop};
use crate::output::{brief, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List skills, and why any is not loaded. Exits 1 if one is broken
    List(AgentArgument),
    /// Show a skill as the agent reads it
    Show {
        /// The skill's name
        name: String,
        #[command(flatten)]
        agent: AgentArgument,
    },
    /// Let the scripts of a skill that has changed run without approval again
    Trust {
        /// The skill's name
        name: String,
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
        Command::Trust { name, agent } => {
            let agent_id = agent.one(cli)?;
            let trusted =
                skill_client(cli)?.trust_skill(TrustSkillRequest { agent_id: agent_id.clone(), name }).await?;
            let skill = trusted.into_inner().skill.unwrap_or_default();
            cli.show(&skill_json(&agent_id, &skill), || {
                format!("{} is trusted at {}.", skill.name, short_version(&skill))
            });
            Ok(Exit::Fine)
        }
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
                return "No skills. A skill is a folder with a SKILL.md, in a workspace's skills/ folder.".to_owned();
            }
            let rows = skills.iter().map(|(agent, skill)| {
                let about = if skill.problem.is_empty() { brief(&skill.description) } else { skill.problem.clone() };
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
    let found = skill_client(cli)?.get_skill(GetSkillRequest { agent_id: agent_id.clone(), name }).await?.into_inner();
    let skill = found.skill.unwrap_or_default();
    let mut report = skill_json(&agent_id, &skill);
    report["instructions"] = found.instructions.as_str().into();
    cli.show(&report, || {
        let facts = [
            ("Name", skill.name.as_str()),
            ("About", &skill.description),
            ("Folder", &skill.base_dir),
            ("Version", &skill.version),
            ("State", &word(skill.state().as_str_name())),
            ("Problem", &skill.problem),
            ("Triggers", &skill.triggers.join(", ")),
        ];
        let facts =
            facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| format!("{label:<10}{fact}\n"));
        format!("{}\n{}", facts.collect::<String>(), found.instructions)
    });
    Ok(Exit::fine_if(skill.state() != SkillState::Broken))
}
