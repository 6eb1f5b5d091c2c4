//! `guildhall channels status`.

use futures::future::try_join_all;
use guildhall_domain::BotId;
use guildhall_proto::gateway::{AccountState, AccountStatus, ProbeAccountRequest, ProbeCheck};
use guildhall_rpc::Role;
use serde_json::{Value, json};

use super::Client;
use crate::json::{merge, shapes};
use crate::{Cli, Exit, Failure, Outcome, output};

struct Report {
    status: AccountStatus,
    checks: Vec<ProbeCheck>,
}

pub async fn run(probe: bool, cli: &Cli) -> Outcome {
    let clients = cli.clients()?;
    let (client, accounts) =
        (Client::new(clients.channel(Role::Gateway)), guildhall_setup::bot_accounts(&clients).await?);
    let reports = try_join_all(accounts.into_iter().map(|status| report(client.clone(), status, probe))).await?;
    cli.show_list("accounts", &reports, Report::json, || text(&reports));
    Ok(Exit::fine_if(reports.iter().all(Report::is_fine)))
}

async fn report(mut client: Client, status: AccountStatus, probe: bool) -> Result<Report, Failure> {
    let mut checks = Vec::new();
    if probe && status.state() != AccountState::Disabled {
        let request = ProbeAccountRequest { channel: status.channel.clone(), account_id: status.account_id.clone() };
        checks = client.probe_account(request).await?.into_inner().checks;
    }
    Ok(Report { status, checks })
}

shapes! {
    fn status_json(gateway::AccountStatus) {
        channel, account_id, state, since: change_time, bot: bot_name, holder, standbys: standby_count,
        waiting_conversations, awaited_people, problem or null,
    }
    fn check_json(gateway::ProbeCheck) { name, passed, detail }
}

impl Report {
    fn bot(&self) -> BotId {
        BotId::new(&self.status.channel, &self.status.account_id)
    }

    fn is_fine(&self) -> bool {
        matches!(self.status.state(), AccountState::Connected | AccountState::Disabled)
            && self.checks.iter().all(|check| check.passed)
    }

    fn json(&self) -> Value {
        merge([status_json(&self.status), json!({ "checks": self.checks.iter().map(check_json).collect::<Value>() })])
    }

    /// What the table has no room for. A probe's checks include the connection's problem.
    fn details(&self) -> Option<String> {
        let (bot, problem) = (self.bot(), &self.status.problem);
        let line =
            |it: &ProbeCheck| format!("\n  {:4}  {}: {}", if it.passed { "ok" } else { "FAIL" }, it.name, it.detail);
        match self.checks.as_slice() {
            [] => (!problem.is_empty()).then(|| format!("{bot}: {problem}")),
            checks => Some(format!("{bot}{}", checks.iter().map(line).collect::<String>())),
        }
    }
}

fn text(reports: &[Report]) -> String {
    if reports.is_empty() {
        return "No bot account is configured. `guildhall channels add` adds one.".to_owned();
    }
    let rows = reports.iter().map(|report| {
        let status = &report.status;
        [
            report.bot().into(),
            output::word(status.state().as_str_name()),
            output::time(status.change_time),
            status.bot_name.clone(),
            status.holder.clone(),
            status.standby_count.to_string(),
            status.waiting_conversations.to_string(),
        ]
    });
    let table = output::table(&["ACCOUNT", "STATE", "SINCE", "BOT", "HOLDER", "STANDBYS", "WAITING"], rows);
    let waits = reports.iter().filter(|report| !report.status.awaited_people.is_empty()).map(|report| {
        format!("{}: posts wait until these people write: {}", report.bot(), report.status.awaited_people.join(", "))
    });
    [table].into_iter().chain(waits).chain(reports.iter().filter_map(Report::details)).collect::<Vec<_>>().join("\n\n")
}
