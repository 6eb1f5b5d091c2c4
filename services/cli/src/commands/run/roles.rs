//! What `up` and `serve` share: opening a role's ports, starting it, and hearing that it should stop.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use guildhall_config::{Env, Home};
use guildhall_rpc::{Addresses, Doctor, Launch, Role, StartError, bind};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::applications;

const HTTP_VARIABLE: &str = "GUILDHALL_HTTP_ADDR";

/// Where the gateway serves the HTTP API and the console.
pub fn http_address(env: &Env) -> String {
    env.get(HTTP_VARIABLE).unwrap_or_else(|| "127.0.0.1:7700".to_owned())
}

/// A role whose ports are open.
pub struct Ports {
    pub role: Role,
    pub grpc: TcpListener,
    pub http: Option<TcpListener>,
}

impl Ports {
    /// `setting` is where `address` came from.
    pub async fn open(role: Role, address: &str, setting: &str, env: &Env) -> Result<Self, StartError> {
        let http = match role {
            Role::Gateway => Some(bind(&http_address(env), HTTP_VARIABLE).await?),
            _ => None,
        };
        Ok(Self { role, grpc: bind(address, setting).await?, http })
    }
}

/// What is the same for every role of a process.
pub struct Host {
    pub home: Home,
    pub env: Env,
    pub addresses: Addresses,
    pub redis_url: String,
    pub agents: Vec<String>,
    pub doctor: Arc<dyn Doctor>,
}

impl Host {
    /// The role's whole run, and a signal that it serves.
    pub fn launch(
        &self,
        ports: Ports,
        shutdown: CancellationToken,
    ) -> (impl Future<Output = Result<(), StartError>> + use<>, oneshot::Receiver<()>) {
        // Each waiting caller and each model call holds a socket, and the usual soft limit is 1,024.
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
        let (ready, serving) = oneshot::channel();
        let launch = Launch {
            role: ports.role,
            home: self.home.clone(),
            env: self.env.clone(),
            addresses: self.addresses.clone(),
            redis_url: self.redis_url.clone(),
            listener: ports.grpc,
            http_listener: ports.http,
            agents: self.agents.clone(),
            doctor: Arc::clone(&self.doctor),
            shutdown,
            ready,
        };
        let run = launch.run(match ports.role {
            Role::Gateway => guildhall_gateway::run,
            Role::Router => guildhall_router::run,
            Role::Runtime => guildhall_runtime::run,
            Role::Tools => guildhall_tools::run,
            Role::Memory => guildhall_memory::run,
            Role::Scorer => guildhall_scorer::run,
            Role::Workflow => |context| guildhall_workflow::run(context, applications::HOSTED),
        });
        (run, serving)
    }
}

/// SIGTERM and Ctrl-C.
pub struct StopSignals([Signal; 2]);

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        // SIGUSR1 asks the router to reload. Without a handler it would end any other role.
        drop(signal(SignalKind::user_defined1())?);
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
