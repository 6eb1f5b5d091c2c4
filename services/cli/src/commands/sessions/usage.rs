//! `sessions usage`.

use clap::ValueEnum;
use guildhall_proto::runtime::{GetUsageRequest, UsageGroup, UsageRow};
use serde_json::{Value, json};

use super::{cost, usage_json};
use crate::json::shapes;
use crate::{Cli, Failure, output};

#[derive(Clone, Copy, ValueEnum)]
pub enum Group {
    Agent,
    Model,
    Room,
}

pub async fn show(cli: &Cli, by: Group, days: u32, agent_id: String) -> Result<(), Failure> {
    let (report, table) = usage_table(cli, by, days, agent_id).await?;
    cli.show(&report, || table);
    Ok(())
}

/// The report as JSON, if a script has asked for it, and as a table. An empty `agent_id` is every agent.
pub async fn usage_table(cli: &Cli, by: Group, days: u32, agent_id: String) -> Result<(Value, String), Failure> {
    let (heading, group) = match by {
        Group::Agent => ("AGENT", UsageGroup::Agent),
        Group::Model => ("MODEL", UsageGroup::Model),
        Group::Room => ("ROOM", UsageGroup::Room),
    };
    let mut request =
        GetUsageRequest { group_by: group.into(), days, agent_id, page_size: 100, page_token: String::new() };
    let (mut runtime, mut rows) = (cli.clients()?.runtime(), Vec::new());
    let total = loop {
        let page = runtime.get_usage(request.clone()).await?.into_inner();
        rows.extend(page.rows);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break page.total.unwrap_or_default();
        }
    };
    // A year has thousands of figures by day, which the table does not show.
    let report = match cli.json {
        true => json!({ "rows": rows.iter().map(row_json).collect::<Vec<_>>(), "total": row_json(&total) }),
        false => Value::Null,
    };
    let cells = |row: &UsageRow| {
        let usage = row.usage.unwrap_or_default();
        let counts = [row.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens].map(|n| n.to_string());
        [row.name.clone()].into_iter().chain(counts).chain([cost(row.usage)])
    };
    let header = [heading, "CALLS", "TOKENS IN", "CACHED", "TOKENS OUT", "COST"];
    Ok((report, output::table(&header, rows.iter().chain([&total]).map(cells))))
}

shapes! {
    fn row_json(runtime::UsageRow) { name, calls, usage => usage_json, days { date, calls, usage => usage_json } }
}
