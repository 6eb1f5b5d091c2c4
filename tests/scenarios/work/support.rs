//! A cast of scripted agents, a clock, a repository and a web server.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use guildhall_proto::workflow::SetClockRequest;
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_tests::{Gate, ModelRequest, Reply, Stack, Value, eventually, json};

/// Words by which a request's system prompt shows whose turn it is.
pub const DOER: &str = "You are a sub-agent";
pub const PLANNER: &str = "You are planning";
pub const REVIEWER: &str = "You are reviewing";
pub const ANYONE: &str = "";

/// Gives each request the next reply of the first part that its system prompt names. One with none left says "ok".
pub fn cast<const N: usize>(stack: &Stack, parts: [(&'static str, Vec<Reply>); N]) {
    let parts = Mutex::new(parts.map(|(words, replies)| (words, VecDeque::from(replies))));
    stack.model.respond(move |request| {
        let mut parts = parts.lock().unwrap();
        let part = parts.iter_mut().find(|(words, _)| request.system.contains(words));
        part.and_then(|(_, replies)| replies.pop_front()).unwrap_or_else(|| Reply::text("ok"))
    });
}

pub fn requests_of(stack: &Stack, words: &str) -> Vec<ModelRequest> {
    stack.model.requests().into_iter().filter(|request| request.system.contains(words)).collect()
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": content}))
}

pub fn report(changed: &[&str]) -> Reply {
    Reply::call("task_report", json!({"summary": "All done.", "changed": changed}))
}

pub fn verdict(verdict: &str, why: &str) -> Reply {
    Reply::call("task_report", json!({"summary": why, "verdict": verdict}))
}

pub async fn tasks(stack: &Stack) -> Vec<Value> {
    stack.cli(&["tasks", "list", "--json"]).await.ok().json()["tasks"].as_array().unwrap().clone()
}

/// The newest task in full, once it is in one of these states.
pub async fn task_in(stack: &Stack, states: &[&str]) -> Value {
    let is_there = |task: &Value| states.iter().any(|state| task["state"] == *state);
    let task = eventually("the task's state", async || tasks(stack).await.into_iter().next().filter(is_there)).await;
    stack.cli(&["tasks", "show", task["id"].as_str().unwrap(), "--json"]).await.ok().json()
}

pub async fn ended_task(stack: &Stack) -> Value {
    task_in(stack, &["verified", "unverified"]).await
}

pub async fn waiting_calls(stack: &Stack) -> Vec<Value> {
    stack.cli(&["approvals", "list", "--json"]).await.ok().json()["approvals"].as_array().unwrap().clone()
}

/// The id of the newest call that waits for an owner, once there is one.
pub async fn waiting_call(stack: &Stack) -> String {
    eventually("a call to wait", async || Some(waiting_calls(stack).await.first()?["id"].as_str()?.to_owned())).await
}

/// Each difference of a try, as `code subject`.
pub fn differences(attempt: &Value) -> Vec<String> {
    let text = |it: &Value| format!("{} {}", it["code"].as_str().unwrap(), it["subject"].as_str().unwrap());
    attempt["differences"].as_array().unwrap().iter().map(|it| text(it).trim().to_owned()).collect()
}

pub async fn set_clock(stack: &Stack, time: &str) {
    let request = SetClockRequest { time: Some(time.parse().unwrap()) };
    ScheduleServiceClient::new(stack.channel("workflow")).set_clock(request).await.unwrap();
}

/// A schedule's runs, newest first, once there are this many and none is running.
pub async fn ended_runs(stack: &Stack, id: &str, count: usize) -> Vec<Value> {
    eventually("the schedule's runs", async || {
        let runs = stack.cli(&["cron", "runs", id, "--json"]).await.ok().json()["runs"].as_array()?.clone();
        (runs.len() >= count && runs.iter().all(|run| run["state"] != "running")).then_some(runs)
    })
    .await
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = std::process::Command::new("git");
    let output = git
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn commit_all(folder: &Path) {
    for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Start"]] {
        git(folder, arguments);
    }
}

/// Serves pages on loopback, and keeps what it is sent.
#[derive(Clone, Default)]
pub struct Web {
    base: String,
    pages: Arc<Mutex<HashMap<String, Page>>>,
    seen: Arc<Mutex<Vec<(String, String)>>>,
}

#[derive(Clone)]
struct Page {
    status: u16,
    body: String,
    gate: Option<Gate>,
}

impl Web {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let web = Self { base: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let routes = axum::Router::new().fallback(Self::answer).with_state(web.clone());
        tokio::spawn(async { axum::serve(listener, routes).await });
        web
    }

    async fn answer(State(web): State<Self>, request: Request) -> (StatusCode, String) {
        let path = request.uri().path().to_owned();
        let body = axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap();
        web.seen.lock().unwrap().push((path.clone(), String::from_utf8_lossy(&body).into_owned()));
        let Some(page) = web.pages.lock().unwrap().get(&path).cloned() else {
            return (StatusCode::NOT_FOUND, String::new());
        };
        if let Some(gate) = page.gate {
            gate.opened().await;
        }
        (StatusCode::from_u16(page.status).unwrap(), page.body)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn serve(&self, path: &str, status: u16, body: &str) {
        self.pages.lock().unwrap().insert(path.to_owned(), Page { status, body: body.to_owned(), gate: None });
    }

    pub fn hold(&self, path: &str, gate: &Gate) {
        self.pages.lock().unwrap().get_mut(path).unwrap().gate = Some(gate.clone());
    }

    /// The bodies of the requests for a path.
    pub fn requests(&self, path: &str) -> Vec<String> {
        self.seen.lock().unwrap().iter().filter(|(seen, _)| seen == path).map(|(_, body)| body.clone()).collect()
    }
}

/// The config that lets the services reach a [`Web`].
pub fn loopback() -> Value {
    json!({"fetch": {"allowHosts": ["127.0.0.1"]}})
}
