//! A running Guildhall, driven as its users drive it.

mod builder;
mod process;
mod redis;
mod site;

use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Endpoint;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

pub use self::builder::StackBuilder;
pub use self::process::{Output, Process, binary};
pub use self::redis::Redis;
pub use self::site::Site;
use crate::{Answer, FakeModel, PATIENCE, eventually, http};

/// In starting order.
pub const ROLES: [&str; 7] = ["router", "memory", "scorer", "tools", "runtime", "workflow", "gateway"];
/// The operator's token.
pub const TOKEN: &str = "operator-token-for-tests";

/// A gRPC channel that sends a token.
pub type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(String);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        request.metadata_mut().insert("authorization", format!("Bearer {}", self.0).parse().unwrap());
        Ok(request)
    }
}

/// The services, their Redis and the model fake. All of it ends when this is dropped.
pub struct Stack {
    /// By role, or `up` for the one that holds them all; oldest first.
    processes: Mutex<Vec<(String, Arc<Process>)>>,
    pub model: FakeModel,
    pub redis: Redis,
    site: Site,
}

impl Deref for Stack {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Stack {
    /// The operator speaks, in a lasting session of their own.
    pub async fn say(&self, agent: &str, text: &str) -> Answer {
        use guildhall_proto::gateway::{SendRequest, gateway_service_client::GatewayServiceClient};
        let request = SendRequest { agent_id: agent.to_owned(), text: text.to_owned(), ..SendRequest::default() };
        let mut gateway = GatewayServiceClient::new(self.channel("gateway"));
        let sent = gateway.send(request).await.expect("the message was not accepted").into_inner();
        let result = sent.result.unwrap();
        let status = match result.status() {
            guildhall_proto::common::TurnStatus::Refused => 422,
            guildhall_proto::common::TurnStatus::Failed => 502,
            _ => 200,
        };
        Answer { status, id: sent.message_id, text: result.text, body: Value::Null }
    }

    /// `api:<user>` speaks, by HTTP.
    pub async fn say_as(&self, user: &str, agent: &str, text: &str) -> Answer {
        let body = json!({ "model": agent, "user": user, "messages": [{ "role": "user", "content": text }] });
        Answer::read(self.completion(&body).send().await.unwrap()).await
    }

    /// A chat-completions request with the operator's token, not yet sent. It can be moved into a task.
    pub fn completion(&self, body: &Value) -> reqwest::RequestBuilder {
        http().post(self.url("/v1/chat/completions")).bearer_auth(TOKEN).json(body)
    }

    /// A channel to a role, with the operator's token.
    pub fn channel(&self, role: &str) -> Channel {
        self.channel_as(role, TOKEN)
    }

    pub fn channel_as(&self, role: &str, token: &str) -> Channel {
        InterceptedService::new(connect(&self.address(role)), Bearer(token.to_owned()))
    }

    /// Starts a role, or `up`, at its usual address, and waits until it serves.
    pub async fn spawn(&self, role: &str) -> Arc<Process> {
        let process = self.launch(role);
        self.until_serving(role).await;
        process
    }

    /// Starts one more replica on ports of its own, which the other services don't know.
    pub async fn replica(&self, role: &str, arguments: &[&str]) -> Arc<Process> {
        self.start_replica(role, arguments, None).await.0
    }

    /// The same, with a channel to it. It may have a home of its own.
    pub async fn replica_with_channel(&self, role: &str, home: Option<&Path>) -> (Arc<Process>, Channel) {
        self.start_replica(role, &[], home).await
    }

    async fn start_replica(&self, role: &str, arguments: &[&str], home: Option<&Path>) -> (Arc<Process>, Channel) {
        let address = self.spare_address();
        let mut command = self.command(&[&["serve", role, "--listen", &address], arguments].concat());
        command.envs(home.map(|home| ("GUILDHALL_HOME", home)));
        let process = self.adopt(role, command.env("GUILDHALL_HTTP_ADDR", self.spare_address()));
        until_healthy(&address, &process).await;
        (process, InterceptedService::new(connect(&address), Bearer(TOKEN.to_owned())))
    }

    /// The oldest running process of a role, or `up`.
    pub fn process(&self, role: &str) -> Arc<Process> {
        let processes = self.processes.lock().unwrap();
        let found = processes.iter().find(|(name, process)| name == role && process.is_running());
        found.unwrap_or_else(|| panic!("no {role} runs:\n{}", self.logs())).1.clone()
    }

    /// `kill -9` of [`Self::process`].
    pub fn kill(&self, role: &str) {
        self.process(role).kill();
    }

    fn launch(&self, role: &str) -> Arc<Process> {
        self.adopt(role, &mut if role == "up" { self.command(&["up"]) } else { self.command(&["serve", role]) })
    }

    fn adopt(&self, role: &str, command: &mut std::process::Command) -> Arc<Process> {
        let process = Arc::new(self.site.background(command));
        self.processes.lock().unwrap().push((role.to_owned(), process.clone()));
        process
    }

    async fn until_serving(&self, role: &str) {
        let process = self.processes.lock().unwrap().iter().rfind(|(name, _)| name == role).unwrap().1.clone();
        for role in ROLES.into_iter().filter(|known| role == "up" || role == *known) {
            until_healthy(&self.address(role), &process).await;
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if let Ok(processes) = self.processes.get_mut() {
            processes.iter().for_each(|(_, process)| process.kill());
        }
        if !std::thread::panicking() {
            assert_eq!(self.model.violations(), [""; 0], "a provider would have refused these requests");
            assert!(!self.logs().contains("panicked at"), "a service panicked");
        }
    }
}

fn connect(address: &str) -> tonic::transport::Channel {
    Endpoint::from_shared(format!("http://{address}")).unwrap().timeout(PATIENCE).connect_lazy()
}

async fn until_healthy(address: &str, process: &Process) {
    eventually("a service to start", async || {
        assert!(process.is_running(), "the service ended as it started");
        HealthClient::new(connect(address)).check(HealthCheckRequest::default()).await.is_ok()
    })
    .await;
}
