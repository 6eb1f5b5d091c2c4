//! `guildhall up`: every role in one process, still over gRPC.

use std::sync::Arc;

use futures::future::{OptionFuture, try_join_all};
use guildhall_doctor::HomeAccess;
use guildhall_rpc::{Addresses, Role, StartError};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::own_redis::OwnRedis;
use super::roles::{Host, Ports, StopSignals};
use super::{init, welcome};
use crate::{Cli, Exit, Failure, Outcome, output};

pub async fn run(until_input_ends: bool, cli: &Cli) -> Outcome {
    let mut signals = StopSignals::listen()?;
    let home = cli.home().clone();
    if init::prepare(&home, None)? {
        output::line(format!("Wrote a home in {}.", home.root().display()));
    }
    let env = cli.env()?;
    let mut addresses = Addresses::from_env(&env);
    let (mut ports, mut api) = (Vec::new(), None);
    for &role in Role::ALL {
        let open = Ports::open(role, &addresses.of(role), &role.address_variable(), &env).await?;
        addresses.set(role, open.grpc.local_addr()?.to_string());
        api = api.or(open.http.as_ref().and_then(|http| http.local_addr().ok()));
        ports.push(open);
    }
    let (redis_url, mut own_redis) = match env.redis_url() {
        Some(url) => (url, None),
        None => OwnRedis::start(&home, &env).await.map(|redis| (redis.url.clone(), Some(redis)))?,
    };

    let doctor = Arc::new(cli.checks(HomeAccess::Whole));
    let host = Host { home, env, addresses, redis_url, agents: Vec::new(), doctor };
    let mut services = Services::default();
    let (mut input, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
    let mut ended = tokio::select! {
        ended = services.run(&host, ports, welcome::in_process(api, cli)) => ended.map_err(Failure::from),
        Some(()) = OptionFuture::from(own_redis.as_mut().map(OwnRedis::ended)) => {
            return Err(Failure::cannot("redis-server has stopped; data/redis/redis.log in the home says why."));
        }
        () = signals.next() => Ok(()),
        _ = tokio::io::copy(&mut input, &mut nowhere), if until_input_ends => Ok(()),
    };
    tokio::select! {
        drained = services.drain() => ended = ended.and(drained.map_err(Failure::from)),
        () = signals.next() => {}
    }
    OptionFuture::from(own_redis.map(OwnRedis::stop)).await;
    ended.map(|()| Exit::Fine)
}

#[derive(Default)]
struct Services {
    /// The roles that have work in hand, for which they call the others.
    callers: Group,
    called: Group,
}

#[derive(Default)]
struct Group {
    tasks: JoinSet<Result<(), StartError>>,
    shutdown: CancellationToken,
}

impl Services {
    /// Starts the roles, and ends when any of them does.
    async fn run(
        &mut self,
        host: &Host,
        ports: Vec<Ports>,
        on_ready: impl Future<Output = ()>,
    ) -> Result<(), StartError> {
        // The router goes first: it stores the config that the others follow.
        let (router, rest): (Vec<_>, Vec<_>) = ports.into_iter().partition(|ports| ports.role == Role::Router);
        if self.start(host, router).await && self.start(host, rest).await {
            on_ready.await;
        }
        let first = tokio::select! {
            Some(ended) = self.callers.tasks.join_next() => ended,
            Some(ended) = self.called.tasks.join_next() => ended,
        };
        first.map_err(StartError::service)?
    }

    /// Returns whether they all began to serve.
    async fn start(&mut self, host: &Host, ports: Vec<Ports>) -> bool {
        let serving = ports.into_iter().map(|ports| {
            let calls = matches!(ports.role, Role::Gateway | Role::Runtime | Role::Workflow);
            let group = if calls { &mut self.callers } else { &mut self.called };
            let (service, serving) = host.launch(ports, group.shutdown.clone());
            group.tasks.spawn(service);
            serving
        });
        try_join_all(serving).await.is_ok()
    }

    async fn drain(&mut self) -> Result<(), StartError> {
        let mut drained = Ok(());
        for group in [&mut self.callers, &mut self.called] {
            group.shutdown.cancel();
            while let Some(ended) = group.tasks.join_next().await {
                drained = drained.and(ended.map_err(StartError::service).flatten());
            }
        }
        drained
    }
}
