//! `memory` and `skills`.

mod changes;
mod indexes;
mod install;
mod notes;
mod skill;
mod skills;
mod workshop;

use clap::{Args, Subcommand};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::workspace_service_client::WorkspaceServiceClient;
use guildhall_proto::memory::{Scope, SearchRequest};
use guildhall_rpc::{Channel, Role};

use crate::{Cli, Failure, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Search and look after the agents' notes
    #[command(subcommand)]
    Memory(Memory),
    /// Install and list the agents' skills, and decide the changes that they propose
    #[command(subcommand)]
    Skills(skills::Command),
}

#[derive(Subcommand)]
pub enum Memory {
    /// Find notes and past conversations, as an agent's memory_search would
    Search {
        /// Words, or a question
        #[arg(required = true)]
        query: Vec<String>,
        #[command(flatten)]
        scope: ScopeArguments,
        /// How many hits at most
        #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u32).range(1..=50))]
        max_results: u32,
        /// The first day to look in: a date, a month, or words such as "last week"
        #[arg(long)]
        from: Option<String>,
        /// The last day to look in, in the same form
        #[arg(long)]
        to: Option<String>,
    },
    /// Show the latest corrections and consolidations of the notes, as diffs
    Changes(ScopeArguments),
    /// Take one of those changes back
    Undo {
        /// Its number. Without it, the latest that still stands
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        number: Option<u32>,
        #[command(flatten)]
        scope: ScopeArguments,
    },
    /// Fold new daily logs into MEMORY.md now. It asks the agent's model
    Consolidate(ScopeArguments),
    /// Show what is indexed and embedded. Exits 1 if a file is skipped or the model has failed
    Status(ScopeArguments),
    /// Rebuild the index, fetch the models if need be, and wait until every note is embedded
    Reindex {
        #[command(flatten)]
        scope: ScopeArguments,
        /// Embed every note again, changed or not
        #[arg(long)]
        force: bool,
    },
    /// List the people and rooms that have notes or files of their own
    Audiences(AgentArgument),
    /// Remove one person from all that the team keeps, for good
    Forget {
        /// The person, as PLATFORM:ID or api:NAME
        person: String,
    },
}

#[derive(Args)]
pub struct AgentArgument {
    /// The agent. Lists cover every agent without it; other commands take the default agent
    #[arg(long)]
    agent: Option<String>,
}

#[derive(Args)]
pub struct ScopeArguments {
    #[command(flatten)]
    agent: AgentArgument,
    /// Whose notes: owner, person:<channel>:<id> or room:<channel>:<id>
    #[arg(long, default_value = "owner")]
    audience: String,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Memory(Memory::Search { query, scope, max_results, from, to }) => {
            let (scope, query, from, to) =
                (Some(scope.one(cli)?), query.join(" "), from.unwrap_or_default(), to.unwrap_or_default());
            notes::search(cli, SearchRequest { scope, query, max_results, min_score: 0.0, from, to }).await
        }
        Command::Memory(Memory::Changes(scope)) => changes::list(cli, scope.one(cli)?).await,
        Command::Memory(Memory::Undo { number, scope }) => {
            changes::undo(cli, scope.one(cli)?, number.unwrap_or(0)).await
        }
        Command::Memory(Memory::Consolidate(scope)) => changes::consolidate(cli, scope.one(cli)?).await,
        Command::Memory(Memory::Status(scope)) => indexes::status(cli, scope.scopes(cli)?).await,
        Command::Memory(Memory::Reindex { scope, force }) => indexes::reindex(cli, scope.scopes(cli)?, force).await,
        Command::Memory(Memory::Audiences(agent)) => notes::audiences(cli, agent.all(cli)?).await,
        Command::Memory(Memory::Forget { person }) => notes::forget(cli, &person).await,
        Command::Skills(command) => skills::run(command, cli).await,
    }
}

impl AgentArgument {
    fn all(&self, cli: &Cli) -> Result<Vec<String>, Failure> {
        match &self.agent {
            Some(agent) => Ok(vec![agent.clone()]),
            None => Ok(cli.document()?.config.agents.list.into_iter().map(|agent| agent.id.to_string()).collect()),
        }
    }

    fn one(&self, cli: &Cli) -> Result<String, Failure> {
        if let Some(agent) = &self.agent {
            return Ok(agent.clone());
        }
        match cli.document()?.config.default_agent() {
            Some(agent) => Ok(agent.id.to_string()),
            None => {
                Err(Failure::cannot(format!("no agent is the default; give --agent: {}", self.all(cli)?.join(", "))))
            }
        }
    }
}

impl ScopeArguments {
    fn for_agent(&self, agent_id: String) -> Scope {
        Scope { agent_id, audience: self.audience.clone() }
    }

    fn one(&self, cli: &Cli) -> Result<Scope, Failure> {
        Ok(self.for_agent(self.agent.one(cli)?))
    }

    fn scopes(&self, cli: &Cli) -> Result<Vec<Scope>, Failure> {
        Ok(self.agent.all(cli)?.into_iter().map(|agent| self.for_agent(agent)).collect())
    }
}

fn workspace_client(cli: &Cli) -> Result<WorkspaceServiceClient<Channel>, Failure> {
    Ok(WorkspaceServiceClient::new(cli.clients()?.channel(Role::Memory)))
}

fn skill_client(cli: &Cli) -> Result<SkillServiceClient<Channel>, Failure> {
    Ok(SkillServiceClient::new(cli.clients()?.channel(Role::Memory)))
}
