//! `guildhall channels status`.

use futures::future::try_join_all;
use guildhall_proto::gateway::{AccountState, AccountStatus, ProbeAccountRequest, ProbeCheck};
use guildhall_rpc::Role;
use serde_json::{Value, json};

use super::Client;
use crate::{Cli, Exit, Failure, Outcome, output};

struct Report {
    status: AccountStatus,
    checks: Vec<ProbeCheck>,
}

pub async fn run(probe: bool, cli: &Cli) -> Outcome {
    let clients = cli.clients()?;
    let (client, accounts) =
        (Client::new(clients.channel(Role::Gateway)), guildhall_doctor::bot_accounts(&clients).await?);
    let reports = try_join_all(accounts.into_iter().map(|status| report(client.clone(), status, probe))).await?;
    cli.show(&json!({ "accounts": reports.iter().map(Report::json).collect::<Vec<_>>() }), || text(&reports));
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

impl Report {
    fn state(&self) -> String {
        self.status.state().as_str_name().trim_start_matches("ACCOUNT_STATE_").to_lowercase()
    }

    fn is_fine(&self) -> bool {
        matches!(self.status.state(), AccountState::Connected | AccountState::Disabled)
            && self.checks.iter().all(|check| check.passed)
    }

    fn json(&self) -> Value {
        let status = &self.status;
        let checks = self.checks.iter().map(|it| json!({ "name": it.name, "passed": it.passed, "detail": it.detail }));
        json!({
            "channel": status.channel,
            "accountId": status.account_id,
            "state": self.state(),
            "since": output::time(status.change_time),
            "bot": status.bot_name,
            "holder": status.holder,
            "standbys": status.standby_count,
            "waitingConversations": status.waiting_conversations,
            "problem": Some(&status.problem).filter(|problem| !problem.is_empty()),
            "checks": checks.collect::<Vec<_>>(),
        })
    }

    /// What the table has no room for. A probe's checks include the connection's problem.
    fn details(&self) -> Option<String> {
        let AccountStatus { channel, account_id, problem, .. } = &self.status;
        let line =
            |it: &ProbeCheck| format!("\n  {:4}  {}: {}", if it.passed { "ok" } else { "FAIL" }, it.name, it.detail);
        match self.checks.as_slice() {
            [] => (!problem.is_empty()).then(|| format!("{channel}:{account_id}: {problem}")),
            checks => Some(format!("{channel}:{account_id}{}", checks.iter().map(line).collect::<String>())),
        }
    }
}

fn text(reports: &[Report]) -> String {
    if reports.is_empty() {
        return "No bot account is configured. Add one under `channels` in guildhall.json5.".to_owned();
    }
    let rows = reports.iter().map(|report| {
        let status = &report.status;
        [
            format!("{}:{}", status.channel, status.account_id),
            report.state(),
            output::time(status.change_time),
            status.bot_name.clone(),
            status.holder.clone(),
            status.standby_count.to_string(),
            status.waiting_conversations.to_string(),
        ]
    });
    let table = output::table(&["ACCOUNT", "STATE", "SINCE", "BOT", "HOLDER", "STANDBYS", "WAITING"], rows);
    [table].into_iter().chain(reports.iter().filter_map(Report::details)).collect::<Vec<_>>().join("\n\n")
}
