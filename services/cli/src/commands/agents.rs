//! `guildhall agents`.

use std::io::Write;

use clap::{Args, Subcommand};
use guildhall_config::{Agent, Config, catalogue};
use guildhall_setup::patches::{self, NewAgent};
use guildhall_text::Language;
use serde_json::json;

use super::config::change::{self, Approval};
use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Add an agent, with a workspace of its own
    Add(AddArguments),
    /// List the agents, their models, and whom each may hand work to
    List,
    /// Remove an agent with its bindings and edges. Its workspace and conversations stay
    Remove {
        /// The agent's id
        id: String,
        #[command(flatten)]
        approval: Approval,
    },
}

#[derive(Args)]
pub struct AddArguments {
    /// Its id: lower-case letters, digits, `-` and `_`
    id: String,
    /// The name that people see [default: its id]
    #[arg(long)]
    name: Option<String>,
    /// Its model, as provider/model [default: the team's]
    #[arg(long)]
    model: Option<String>,
    /// Its tools, beside reading files and using its memory
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    tools: Vec<String>,
    /// Who it is and how it works, in your words. This becomes its SOUL.md
    #[arg(long, value_name = "TEXT")]
    persona: Option<String>,
    /// An agent that may hand it work. It also joins that agent's team in each room
    #[arg(long, value_name = "AGENT")]
    from: Option<String>,
    #[command(flatten)]
    approval: Approval,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let document = cli.document()?;
    let config = &document.config;
    match command {
        Command::Add(arguments) => add(arguments, config, cli).await,
        Command::List => {
            let models = |agent| config.models_in(agent, document.env(), catalogue::today());
            list(config, config.agents.list.iter().map(|agent| (agent, models(agent))).collect(), cli);
            Ok(Exit::Fine)
        }
        Command::Remove { id, approval } => {
            let patch = patches::remove_agent(config, &id, Language::En).map_err(Failure::refused)?;
            change::propose(&patch.to_string(), &approval, cli).await
        }
    }
}

async fn add(arguments: AddArguments, config: &Config, cli: &Cli) -> Outcome {
    let AddArguments { id, name, model, tools, persona, from, approval } = arguments;
    let [name, model, from] = [name, model, from].map(Option::unwrap_or_default);
    let new = NewAgent { id, name, model, tools: tools.iter().map(|tool| tool.trim().to_owned()).collect(), from };
    let patch = patches::add_agent(config, &new, Language::En).map_err(Failure::refused)?;
    // A new agent has no bot or room yet. Lint says so, and that is no reason to ask.
    let exit = change::propose(&patch.to_string(), &approval.despite_warnings(), cli).await?;
    // It is there only if the patch was applied, and so its id has been checked.
    let document = cli.document()?;
    let Some(agent) = document.config.agent(&new.id) else { return Ok(exit) };
    let workspace = cli.home().workspace(agent);
    let (file, id) = (workspace.join("SOUL.md"), &agent.id);
    std::fs::create_dir_all(&workspace)?;
    match persona {
        Some(_) if file.exists() => {
            return Err(Failure::refused(format!(
                "{id} is added, but {} is there already and was kept. Put the persona in it yourself",
                file.display()
            )));
        }
        Some(text) => std::fs::File::create_new(&file)?.write_all(format!("{}\n", text.trim()).as_bytes())?,
        None => {}
    }
    if !cli.json {
        let command = cli.own_name();
        output::line(format!("Its persona is workspaces/{id}/SOUL.md. Try it with: {command} chat {id} \"Hello\""));
    }
    Ok(exit)
}

fn list(config: &Config, agents: Vec<(&Agent, Vec<String>)>, cli: &Cli) {
    let is_default = |agent: &Agent| config.default_agent().is_some_and(|default| default.id == agent.id);
    let helpers = |agent: &Agent| -> Vec<&str> {
        let edges = config.tools.agent_to_agent.edges.iter().filter(|edge| edge.from == agent.id);
        edges.map(|edge| edge.to.as_str()).collect()
    };
    let entry = |(agent, models): &(&Agent, Vec<String>)| {
        let (id, name, default) = (&agent.id, agent.display_name(), is_default(agent));
        json!({ "id": id, "name": name, "default": default, "models": models, "handsWorkTo": helpers(agent) })
    };
    let row = |(agent, models): &(&Agent, Vec<String>)| {
        let id = format!("{}{}", agent.id, if is_default(agent) { " (default)" } else { "" });
        let model = models.first().map_or("none", String::as_str).to_owned();
        [id, agent.display_name().to_owned(), model, helpers(agent).join(", ")]
    };
    cli.show(&json!({ "agents": agents.iter().map(entry).collect::<Vec<_>>() }), || {
        output::table(&["AGENT", "NAME", "MODEL", "HANDS WORK TO"], agents.iter().map(row))
    });
}
