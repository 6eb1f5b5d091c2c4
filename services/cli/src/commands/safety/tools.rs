//! `guildhall tools`.

use clap::Args;
use guildhall_proto::tools::{ExplainToolsRequest, Source, ToolStanding};
use serde_json::Value;

use crate::json::shapes;
use crate::output::word;
use crate::{Cli, Exit, Outcome, output, progress};

#[derive(Args)]
pub struct Arguments {
    /// The agent's id
    agent: String,
    /// Also list the tools that it does not hold, and why
    #[arg(long)]
    all: bool,
    /// Also apply the tool policy of this room's entry. `guildhall routes` lists the rooms
    #[arg(long, value_name = "CONFIG_PATH")]
    room: Option<String>,
}

pub async fn run(Arguments { agent, all, room }: Arguments, cli: &Cli) -> Outcome {
    let request = ExplainToolsRequest { agent_id: agent, room_config_path: room.unwrap_or_default() };
    let mut answer =
        progress::during("Asking for the tools", cli.clients()?.tools().explain_tools(request)).await?.into_inner();
    answer.tools.retain(|tool| all || tool.allowed);
    cli.show_message(&answer, tools_json, || {
        let table =
            output::table(&["TOOL", "HELD", "BY", "TIER", "BY", "RULES AND LIMITS"], answer.tools.iter().map(row));
        std::iter::once(table)
            .chain(answer.unusable.iter().chain(&answer.problems).cloned())
            .collect::<Vec<_>>()
            .join("\n")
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

shapes! {
    fn tools_json(tools::ExplainToolsResponse) {
        tools { name, allowed, allowed_by => source_json, tier, tier_by => source_json, conditions => source_json },
        problems,
        unusable,
    }
    fn key_json(tools::Source) { config_path, line }
}

/// `None` if a default applied.
fn source_json(source: &Source) -> Option<Value> {
    (!source.config_path.is_empty()).then(|| key_json(source))
}
