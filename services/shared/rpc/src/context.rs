//! Starting one role: its threads, its telemetry, and what it is handed.

use std::net::TcpListener;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use guildhall_config::{Env, Home};
use guildhall_proto::common::{LogLine, Replica};
use guildhall_store::{ConfigFeed, Store};
use tokio::runtime::Builder;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::telemetry::Telemetry;
use crate::{Addresses, Authenticator, Clients, Credentials, Doctor, Role, Server, Serving, StartError};

const REPORT_INTERVAL: Duration = Duration::from_millis(250);
const REPORTS_PER_HEARTBEAT: u64 = 12;
const SMALL_MACHINE_CORES: usize = 3;

/// What a service's `run` is handed.
pub struct Context {
    pub home: Home,
    pub env: Env,
    pub store: Store,
    /// The other services, called with the services' own credential.
    pub clients: Clients,
    pub authenticator: Authenticator,
    /// Cancelled on SIGTERM: take no new work, and drain.
    pub shutdown: CancellationToken,
    /// The gRPC port. `run` calls `serve` on it, beside its background work.
    pub server: Server,
    /// The gateway's HTTP port, not blocking.
    pub http_listener: Option<TcpListener>,
    /// The agents that a runtime pool is for. Empty means all.
    pub agents: Vec<String>,
    /// Lint and the live checks, which the console shows.
    pub doctor: Arc<dyn Doctor>,
    feed: Arc<OnceLock<ConfigFeed>>,
}

impl Context {
    /// Follows the stored config. Call it before `server` is moved out.
    pub async fn config(&self) -> Result<ConfigFeed, StartError> {
        let feed = ConfigFeed::follow(self.store.clone(), &self.env).await?;
        Ok(self.feed.get_or_init(|| feed).clone())
    }
}

/// Everything needed to start a role.
pub struct Launch {
    pub role: Role,
    pub home: Home,
    pub env: Env,
    pub addresses: Addresses,
    pub redis_url: String,
    pub listener: TcpListener,
    pub http_listener: Option<TcpListener>,
    pub agents: Vec<String>,
    pub doctor: Arc<dyn Doctor>,
    pub shutdown: CancellationToken,
    /// Fired when the role begins to serve.
    pub ready: oneshot::Sender<()>,
}

type Run = fn(Context) -> Serving;

impl Launch {
    /// Runs a role to its end, on threads of its own.
    ///
    /// Roles that share a process thus behave as they do apart, each with its own name in logs and traces.
    pub async fn run(self, service: Run) -> Result<(), StartError> {
        let (telemetry, logs) = Telemetry::new(self.role, &self.env)?;
        let (name, dispatch) = (self.role.name(), telemetry.dispatch());
        let host = move || {
            let _default = tracing::dispatcher::set_default(&dispatch);
            let runtime = scheduler(self.role)
                .thread_name(name)
                .on_thread_start(move || std::mem::forget(tracing::dispatcher::set_default(&dispatch)))
                .enable_all()
                .build()?;
            let ended = runtime.block_on(self.serve(service, logs));
            runtime.shutdown_timeout(Duration::from_secs(1));
            telemetry.flush();
            ended
        };
        let (ended, outcome) = oneshot::channel();
        std::thread::Builder::new().name(name.to_owned()).spawn(move || ended.send(host()).ok())?;
        outcome.await.map_err(|_| StartError::service(format!("the {name} service panicked")))?
    }

    async fn serve(self, service: Run, logs: mpsc::Receiver<LogLine>) -> Result<(), StartError> {
        let Self { role, home, env, listener, http_listener, agents, doctor, shutdown, ready, .. } = self;
        let credentials = Credentials::from_env(&env)?;
        let clients = Clients::new(&self.addresses, &credentials.service)?;
        let store = Store::connect(&self.redis_url, &env.namespace()).await?.reading_from(Arc::new(clients.clone()));
        store.refuse_if_half_restored().await?;
        let authenticator = Authenticator::new(credentials, store.clone());
        let server = Server {
            role,
            listener,
            authenticator: authenticator.clone(),
            store: store.clone(),
            shutdown: shutdown.clone(),
            ready,
        };
        let feed = Arc::default();
        let name = format!("{role}-{:08x}", uuid::Uuid::new_v4().as_fields().0);
        let replica =
            Replica { role: role.to_string(), name, config_version: 0, start_time: Some(guildhall_proto::now()) };
        let reporter = tokio::spawn(report(store.clone(), replica.clone(), Arc::clone(&feed), logs));

        let context = Context {
            home,
            env,
            store: store.clone(),
            clients,
            authenticator,
            shutdown,
            server,
            http_listener,
            agents,
            doctor,
            feed,
        };
        let ended = service(context).await;
        reporter.abort();
        tokio::time::timeout(REPORT_INTERVAL, store.depart(&replica)).await.ok();
        ended
    }
}

/// A message passes through several roles, which share the cores. On a small machine, a second thread for a role that
/// never blocks would add only the cost of waking it.
fn scheduler(role: Role) -> Builder {
    let may_block = matches!(role, Role::Tools | Role::Scorer | Role::Workflow);
    let is_small = std::thread::available_parallelism().is_ok_and(|cores| cores.get() <= SMALL_MACHINE_CORES);
    if is_small && !may_block { Builder::new_current_thread() } else { Builder::new_multi_thread() }
}

/// Copies the log to Redis and says that this replica is alive, for `status` and `logs`.
/// Failures are not logged: that would feed the log that can't be written.
async fn report(
    store: Store,
    mut replica: Replica,
    feed: Arc<OnceLock<ConfigFeed>>,
    mut logs: mpsc::Receiver<LogLine>,
) {
    for round in 0_u64.. {
        let version = feed.get().map_or(0, |feed| feed.current().version);
        if round % REPORTS_PER_HEARTBEAT == 0 || version != replica.config_version {
            replica.config_version = version;
            store.announce(&replica).await.ok();
        }
        let lines: Vec<LogLine> = std::iter::from_fn(|| logs.try_recv().ok()).take(1000).collect();
        if !lines.is_empty() {
            store.append_logs(&lines).await.ok();
        }
        tokio::time::sleep(REPORT_INTERVAL).await;
    }
}
