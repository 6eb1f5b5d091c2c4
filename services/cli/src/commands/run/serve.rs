//! `guildhall serve`: one role.

use std::sync::Arc;

use clap::Args;
use guildhall_doctor::HomeAccess;
use guildhall_rpc::{Addresses, Credentials, Role};
use tokio_util::sync::CancellationToken;

use super::roles::{Host, Ports, StopSignals};
use crate::{Cli, Exit, Failure, Outcome};

#[derive(Args)]
pub struct Arguments {
    /// The role: gateway, router, runtime, tools, memory, scorer or workflow
    role: Role,
    /// Where to listen for gRPC [default: GUILDHALL_<ROLE>_ADDR]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// For a runtime: take only these agents' turns
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    agents: Vec<String>,
}

pub async fn run(Arguments { role, listen, agents }: Arguments, cli: &Cli) -> Outcome {
    if role != Role::Runtime && !agents.is_empty() {
        return Err(Failure::cannot("--agents is for `serve runtime`; leave it out for other roles"));
    }
    let mut signals = StopSignals::listen()?;
    let env = cli.env()?;
    Credentials::from_env(&env)?;
    let redis_url = env.redis_url().ok_or_else(|| {
        Failure::cannot(
            "GUILDHALL_REDIS_URL is not set. Set it to redis://:PASSWORD@HOST:PORT, or use `guildhall up`, which starts a Redis.",
        )
    })?;
    let addresses = Addresses::from_env(&env);
    let ports = match listen {
        Some(address) => Ports::open(role, &address, "--listen", &env).await?,
        None => Ports::open(role, &addresses.of(role), &role.address_variable(), &env).await?,
    };
    let shutdown = CancellationToken::new();
    let doctor = Arc::new(cli.checks(HomeAccess::Partial));
    let host = Host { home: cli.home().clone(), env, addresses, redis_url, agents, doctor };
    let (service, _serving) = host.launch(ports, shutdown.clone());
    let stop = async {
        signals.next().await;
        shutdown.cancel();
        // A second signal ends the drain. Work in hand is stored, and another replica takes it.
        signals.next().await;
    };
    tokio::select! {
        ended = service => ended?,
        () = stop => {}
    }
    Ok(Exit::Fine)
}
