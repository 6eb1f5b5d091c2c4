//! `guildhall health`: whatever keeps messages from being answered.

use clap::Args;
use futures::future::join_all;
use guildhall_domain::BotId;
use guildhall_proto::gateway::{AccountState, AccountStatus};
use guildhall_proto::memory::CheckStorageRequest;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{ConfigFinding, GetConfigStatusRequest};
use guildhall_rpc::{Addresses, Clients, Role};
use guildhall_setup::{Gap, Setup};
use guildhall_text::Language;
use serde::Serialize;
use serde_json::json;
use tonic::Status;

use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// Check only that this role answers, which needs no token
    role: Option<Role>,
    /// Check the replica at this address
    #[arg(long, requires = "role", value_name = "HOST:PORT")]
    at: Option<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub state: State,
    pub detail: String,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq, Debug)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    Warning,
    Failing,
}

impl Check {
    pub fn new(name: impl ToString, state: State, detail: impl ToString) -> Self {
        Self { name: name.to_string(), state, detail: detail.to_string() }
    }
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let checks = match arguments.role {
        Some(role) => {
            let mut addresses = Addresses::from_env(&cli.env()?);
            addresses.set(role, arguments.at.unwrap_or_else(|| addresses.of(role)));
            vec![service(&Clients::new(&addresses, "")?, role).await]
        }
        None => everything(cli).await?,
    };
    cli.show(&json!({ "ok": passes(&checks), "checks": checks }), || table(&checks));
    Ok(Exit::fine_if(passes(&checks)))
}

pub fn passes(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.state != State::Failing)
}

pub fn table(checks: &[Check]) -> String {
    let state = |check: &Check| format!("{:?}", check.state).to_lowercase();
    output::table(
        &["CHECK", "STATE", "DETAIL"],
        checks.iter().map(|check| [check.name.clone(), state(check), check.detail.clone()]),
    )
}

pub async fn everything(cli: &Cli) -> Result<Vec<Check>, Failure> {
    let clients = &cli.clients()?;
    let setup = Setup { clients: clients.clone(), env: cli.env()?, language: Language::En };
    let (mut checks, gaps, config, storage, accounts) = tokio::join!(
        join_all(Role::ALL.iter().map(|&role| service(clients, role))),
        gaps(&setup, cli.own_name()),
        config(clients),
        storage(clients),
        accounts(clients)
    );
    for (name, found) in [("model", gaps), ("config", config), ("storage", storage), ("accounts", accounts)] {
        checks.extend(found.unwrap_or_else(|status| vec![Check::new(name, State::Failing, status.message())]));
    }
    Ok(checks)
}

async fn gaps(setup: &Setup, command: &str) -> Result<Vec<Check>, Status> {
    let gaps = setup.gaps().await?;
    let check = |gap: &Gap| {
        let state = if gap.stops_answers() { State::Failing } else { State::Warning };
        let name = if gap.is_about_a_model() { "model" } else { "owner" };
        Check::new(name, state, format!("{} Next: `{command} setup`", gap.describe(Language::En)))
    };
    let fine = (!gaps.iter().any(Gap::is_about_a_model)).then(|| Check::new("model", State::Ok, ""));
    Ok(fine.into_iter().chain(gaps.iter().map(check)).collect())
}

async fn service(clients: &Clients, role: Role) -> Check {
    match clients.check(role).await {
        Ok(()) => Check::new(role, State::Ok, ""),
        Err(status) => Check::new(role, State::Failing, status.message()),
    }
}

async fn config(clients: &Clients) -> Result<Vec<Check>, Status> {
    let mut service = ConfigServiceClient::new(clients.channel(Role::Router));
    let status = service.get_config_status(GetConfigStatusRequest::default()).await?.into_inner();
    let describe = |finding: &ConfigFinding| match finding.line {
        0 => format!("{}; {}", finding.message, finding.fix),
        line => format!("line {line}: {}; {}", finding.message, finding.fix),
    };
    let serving = Check::new("config", State::Ok, format!("version {} serves", status.version));
    let errors = status.refusal.iter().flat_map(|refusal| &refusal.errors);
    let refused =
        errors.map(|error| Check::new("config", State::Failing, format!("an edit was refused: {}", describe(error))));
    let warnings = status.warnings.iter().map(|warning| Check::new(&warning.code, State::Warning, describe(warning)));
    Ok([serving].into_iter().chain(refused).chain(warnings).collect())
}

async fn storage(clients: &Clients) -> Result<Vec<Check>, Status> {
    let problems = clients.storage().check_storage(CheckStorageRequest {}).await?.into_inner().problems;
    let checks = problems.iter().map(|problem| Check::new("storage", State::Failing, problem));
    Ok(checks.chain(problems.is_empty().then(|| Check::new("storage", State::Ok, ""))).collect())
}

async fn accounts(clients: &Clients) -> Result<Vec<Check>, Status> {
    let accounts = guildhall_setup::bot_accounts(clients).await?;
    let check = |account: &AccountStatus| {
        let (state, detail) = match account.state() {
            AccountState::Connected => (State::Ok, format!("connected as {}", account.bot_name)),
            AccountState::Disabled => (State::Ok, "disabled".to_owned()),
            AccountState::Failing => (State::Failing, account.problem.clone()),
            AccountState::Connecting | AccountState::Unspecified => (State::Warning, "connecting".to_owned()),
        };
        Check::new(BotId::new(&account.channel, &account.account_id), state, detail)
    };
    Ok(accounts.iter().map(check).collect())
}
