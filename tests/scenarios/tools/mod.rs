//! Tools, their limits, approvals and the audit log.

mod approvals;
mod audit;
mod browser;
mod calls;
mod chat;
mod commands;
mod files;
mod forbidden;
mod guarded;
mod homes;
mod mcp;
mod mcp_protocol;
mod mcp_sign_in;
mod media;
mod network;
mod objections;
mod outside_text;
mod pictures;
mod processes;
mod publish;
mod repositories;
mod sandbox;
mod secrets;
mod services;
mod web;
mod writers;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use guildhall_proto::common::{ToolResult, ToolStatus};
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_proto::tools::{InvokeRequest, InvokeResponse};
use guildhall_tests::{ModelRequest, Reply, Stack, StackBuilder, TOKEN, Value, eventually, json};

/// A config in which `ada` holds every tool, with these keys of `tools` besides.
fn full(mut tools: Value) -> Value {
    tools["profile"] = json!("full");
    json!({"tools": tools})
}

/// A line so long that it is cut, twelve bytes into the operator's token.
fn secret_across_the_cut() -> String {
    format!("{}{TOKEN}{}", "x".repeat(37_500 - 12), "x".repeat(30_000))
}

/// Past, and too recent to have been archived.
fn yesterdays_log() -> String {
    format!("memory/{}.md", (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24)).strftime("%F"))
}

async fn invoke(stack: &Stack, audience: &str, tool: &str, arguments: Value) -> InvokeResponse {
    let [agent_id, audience, tool] = ["ada", audience, tool].map(String::from);
    let request =
        InvokeRequest { agent_id, audience, tool, arguments_json: arguments.to_string(), request_id: String::new() };
    ToolsServiceClient::new(stack.channel("tools")).invoke(request).await.unwrap().into_inner()
}

/// `ada` calls a tool, for the owner.
async fn call(stack: &Stack, tool: &str, arguments: Value) -> ToolResult {
    invoke(stack, "owner", tool, arguments).await.result.unwrap()
}

/// The id of the approval that a call waits for.
async fn ask(stack: &Stack, tool: &str, arguments: Value) -> String {
    let asked = invoke(stack, "owner", tool, arguments).await;
    asked.result.unwrap().is(ToolStatus::Pending, &asked.approval_id);
    asked.approval_id
}

/// What the model is told when it makes these calls in one turn, of the owner or of `api:<user>`.
async fn told(stack: &Stack, user: Option<&str>, calls: &[(&str, Value)]) -> Vec<String> {
    let replies = calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
    stack.model.script(replies.chain([Reply::text("done")]));
    let answer = match user {
        Some(user) => stack.say_as(user, "ada", "go").await,
        None => stack.say("ada", "go").await,
    };
    assert!(answer.text.starts_with("done"), "{answer:?}");
    stack.model.last_request().tool_results().into_iter().map(String::from).collect()
}

/// A one-line message, without the lines that code puts before it.
fn said(request: &ModelRequest) -> &str {
    request.last_user_text().lines().last().unwrap_or_default()
}

async fn pending(stack: &Stack) -> Vec<Value> {
    stack.cli(&["approvals", "list", "--json"]).await.ok().json()["approvals"].as_array().unwrap().clone()
}

/// An approval, once its call has run or been refused.
async fn ended(stack: &Stack, id: &str) -> Value {
    let show = async || {
        Some(stack.cli(&["approvals", "show", id, "--json"]).await.json()).filter(|it| !it["result"].is_null())
    };
    eventually("the approval to end", show).await
}

/// Whether commands can be confined on this machine. Where they can't, it checks that they are refused, and why.
async fn can_confine(stack: &Stack) -> bool {
    let problems = stack.cli(&["tools", "ada", "--json"]).await.json()["problems"].to_string();
    if problems.contains("exec:") {
        call(stack, "exec", json!({"command": "touch ran"})).await.is(ToolStatus::Refused, "can't be confined here");
        assert!(!stack.path("workspaces/ada/ran").exists());
    }
    !problems.contains("exec:")
}

/// Whether commands have a root and a network of their own on this machine. With `CI=true` they must.
async fn has_namespaces(stack: &Stack) -> bool {
    let report = stack.cli(&["tools", "ada"]).await.stdout;
    let lack = report.lines().find(|line| line.starts_with("exec:"));
    assert!(lack.is_none() || std::env::var("CI").as_deref() != Ok("true"), "{lack:?}");
    lack.inspect(|lack| eprintln!("left out: {lack}")).is_none()
}

/// A config in which commands need no approval, with these keys of `tools.exec`.
fn free(exec: Value) -> StackBuilder {
    Stack::with(full(json!({"tiers": {"exec": "green"}, "exec": exec})))
}

async fn exec(stack: &Stack, command: &str) -> ToolResult {
    call(stack, "exec", json!({"command": command})).await
}

/// Whether any process has this word in its command line.
fn is_running(word: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines = processes.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    lines.any(|line| String::from_utf8_lossy(&line).contains(word))
}

/// The owner says something, the model makes these calls one after another, and this is what each gives.
async fn turn<const N: usize>(stack: &Stack, said: &str, calls: [Reply; N]) -> [String; N] {
    stack.model.script(calls.into_iter().chain([Reply::text("done")]));
    let answer = stack.say("ada", said).await;
    assert!(answer.text.starts_with("done"), "{answer:?}");
    let request = stack.model.last_request();
    request.tool_results().last_chunk::<N>().unwrap().map(String::from)
}

trait Expect {
    /// Asserts the status and a part of the text, and returns the text.
    fn is(&self, status: ToolStatus, saying: &str) -> &str;
}

impl Expect for ToolResult {
    #[track_caller]
    fn is(&self, status: ToolStatus, saying: &str) -> &str {
        assert!(
            self.status() == status && self.content.contains(saying),
            "wanted {status:?} with {saying:?}: {self:?}"
        );
        &self.content
    }
}

/// A web server on loopback that remembers what it was asked.
struct Server {
    port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
}

#[derive(Clone)]
struct Seen {
    target: String,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Server {
    /// `answer` is given the path and query. With `None` it never answers.
    async fn start(answer: impl Fn(&str) -> Option<Response> + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let seen = server.seen.clone();
        let serve = move |request: Request| async move {
            let (parts, body) = request.into_parts();
            let (target, body) = (parts.uri.to_string(), to_bytes(body, 1 << 20).await.unwrap().to_vec());
            seen.lock().unwrap().push(Seen { target: target.clone(), headers: parts.headers, body });
            match answer(&target) {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        server
    }

    fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host())
    }

    fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

fn response(status: u16, header: (&str, &str), body: impl Into<Body>) -> Option<Response> {
    Some(Response::builder().status(status).header(header.0, header.1).body(body.into()).unwrap())
}
