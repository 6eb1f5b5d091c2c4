//! `guildhall tools`.

use clap::Args;
use guildhall_proto::tools::{ExplainToolsRequest, Source, ToolStanding};
use serde_json::{Value, json};

use super::word;
use crate::{Cli, Exit, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    agent: String,
    /// Also list the tools that it does not hold, and why
    #[arg(long)]
    all: bool,
    /// A room's entry, such as channels.discord.guilds.1001, whose policy narrows the agent's
    #[arg(long, value_name = "CONFIG_PATH")]
    room: Option<String>,
}

pub async fn run(Arguments { agent, all, room }: Arguments, cli: &Cli) -> Outcome {
    let request = ExplainToolsRequest { agent_id: agent, room_config_path: room.unwrap_or_default() };
    let mut answer = cli.clients()?.tools().explain_tools(request).await?.into_inner();
    answer.tools.retain(|tool| all || tool.allowed);
    let listed: Vec<Value> = answer.tools.iter().map(as_json).collect();
    cli.show(&json!({"tools": listed, "problems": answer.problems}), || {
        let table =
            output::table(&["TOOL", "HELD", "BY", "TIER", "BY", "RULES AND LIMITS"], answer.tools.iter().map(row));
        std::iter::once(table).chain(answer.problems.iter().cloned()).collect::<Vec<_>>().join("\n")
    });
    Ok(Exit::fine_if(answer.problems.is_empty()))
}

fn row(tool: &ToolStanding) -> [String; 6] {
    let place = |source: Option<&Source>| match source.filter(|source| !source.config_path.is_empty()) {
        Some(Source { config_path, line }) => format!("{config_path} (line {line})"),
        None => "default".to_owned(),
    };
    [
        tool.name.clone(),
        if tool.allowed { "yes" } else { "no" }.to_owned(),
        place(tool.allowed_by.as_ref()),
        word(tool.tier().as_str_name()),
        place(tool.tier_by.as_ref()),
        tool.conditions.iter().map(|source| place(Some(source))).collect::<Vec<_>>().join(", "),
    ]
}

fn as_json(tool: &ToolStanding) -> Value {
    let place = |source: &Source| {
        (!source.config_path.is_empty()).then(|| json!({"configPath": source.config_path, "line": source.line}))
    };
    json!({
        "name": tool.name,
        "allowed": tool.allowed,
        "allowedBy": tool.allowed_by.as_ref().and_then(place),
        "tier": word(tool.tier().as_str_name()),
        "tierBy": tool.tier_by.as_ref().and_then(place),
        "conditions": tool.conditions.iter().map(place).collect::<Vec<_>>(),
    })
}
