//! `guildhall routes`.

use clap::Args;
use guildhall_domain::BotId;
use guildhall_proto::router::RouteRow;
use guildhall_router::{Rules, routes};

use super::json::route_json;
use crate::output::non_empty;
use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// Only the places where this agent can answer
    #[arg(long)]
    agent: Option<String>,
}

pub fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let document = cli.document()?;
    let mut rows = routes(&Rules::new(&document));
    if let Some(agent) = &arguments.agent {
        if document.config.agent(agent).is_none() {
            return Err(Failure::refused(format!("there is no agent {agent:?} in agents.list")));
        }
        rows.retain(|row| row.agent_id == *agent || row.other_agent_ids.contains(agent));
    }
    cli.show_list("routes", &rows, route_json, || {
        let api = "Every agent also answers `guildhall chat` and the API.";
        if rows.is_empty() {
            return format!("No bot has a route: add one under `channels`, and bind it. {api}");
        }
        let table = output::table(&["BOT", "PLACE", "AGENT", "ANSWERS", "HEARS", "RULE"], rows.iter().map(cells));
        format!("{table}\n\n{api}")
    });
    Ok(Exit::Fine)
}

fn cells(row: &RouteRow) -> [String; 6] {
    let step = row.step.clone().unwrap_or_default();
    let others = row.other_agent_ids.iter().map(|agent| format!("@{agent}"));
    let agents: Vec<String> = non_empty(&row.agent_id).map(str::to_owned).into_iter().chain(others).collect();
    let line = if step.line > 0 { format!(", line {}", step.line) } else { String::new() };
    [
        BotId::new(&row.channel, &row.account_id).into(),
        row.place.clone(),
        non_empty(&agents.join(" ")).unwrap_or("-").to_owned(),
        row.answers.clone(),
        non_empty(&row.senders).unwrap_or("-").to_owned(),
        format!("{}{line}", if step.passed { &step.config_path } else { &step.rule }),
    ]
}
