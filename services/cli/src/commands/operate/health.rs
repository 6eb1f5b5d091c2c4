//! `guildhall health`.

use clap::Args;
use futures::future::join_all;
use guildhall_rpc::{Addresses, Clients, Role};
use serde::Serialize;
use serde_json::json;

use crate::{Cli, Exit, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// Check this role alone, which needs no token
    role: Option<Role>,
    /// Check the replica at this address
    #[arg(long, requires = "role", value_name = "HOST:PORT")]
    at: Option<String>,
}

/// One thing that was checked.
#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let mut addresses = Addresses::from_env(&cli.env()?);
    if let (Some(role), Some(address)) = (arguments.role, arguments.at) {
        addresses.set(role, address);
    }
    let roles = arguments.role.as_ref().map_or(Role::ALL, std::slice::from_ref);
    let checks = services(&Clients::new(&addresses, "")?, roles).await;
    let ok = checks.iter().all(|check| check.ok);
    cli.show(&json!({ "ok": ok, "checks": checks }), || table(&checks));
    Ok(Exit::fine_if(ok))
}

pub async fn services(clients: &Clients, roles: &[Role]) -> Vec<Check> {
    let check = async |&role: &Role| {
        let failure = clients.check(role).await.err();
        let detail = failure.as_ref().map_or("", |status| status.message()).to_owned();
        Check { name: role.to_string(), ok: failure.is_none(), detail }
    };
    join_all(roles.iter().map(check)).await
}

pub fn table(checks: &[Check]) -> String {
    let rows = checks
        .iter()
        .map(|check| [check.name.as_str(), if check.ok { "ok" } else { "FAILING" }, check.detail.as_str()]);
    output::table(&["CHECK", "STATE", "DETAIL"], rows)
}
