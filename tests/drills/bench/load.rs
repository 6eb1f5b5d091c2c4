//! Closed-loop load on a chat-completions endpoint. Every reply is checked against its request.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use guildhall_tests::{Answer, ModelRequest, Stack, TOKEN, http, json, stream_events, streamed_text};

static MARKERS: AtomicUsize = AtomicUsize::new(0);

/// A word that no other message has.
pub fn new_marker() -> String {
    format!("marker-{}", MARKERS.fetch_add(1, Ordering::Relaxed))
}

/// What the model answers, and so what the driver expects. The calls that compact a long session have no marker.
pub fn marker_of(request: &ModelRequest) -> &str {
    request
        .last_user_text()
        .split_whitespace()
        .rfind(|word| word.starts_with("marker-"))
        .unwrap_or("Only greetings so far.")
}

#[derive(Clone)]
pub struct Target {
    client: reqwest::Client,
    url: String,
    /// The runtime streams from a model, so the direct load does too.
    stream: bool,
    /// With none, each message starts a session.
    pub user: Option<&'static str>,
}

impl Target {
    pub fn gateway(stack: &Stack) -> Self {
        Self { client: http(), url: stack.url("/v1/chat/completions"), stream: false, user: None }
    }

    /// The same load, with Guildhall left out.
    pub fn model(base_url: &str) -> Self {
        Self { client: http(), url: format!("{base_url}/chat/completions"), stream: true, user: None }
    }

    pub async fn turn(&self) -> Duration {
        let marker = new_marker();
        let messages = [json!({ "role": "user", "content": format!("hi {marker}") })];
        let body = json!({ "model": "ada", "user": self.user.unwrap_or(&marker), "messages": messages, "stream": self.stream });
        let start = Instant::now();
        let response = self.client.post(&self.url).bearer_auth(TOKEN).json(&body).send().await.unwrap();
        let answer = match self.stream {
            true => streamed_text(&stream_events(&response.text().await.unwrap())),
            false => Answer::read(response).await.text,
        };
        assert_eq!(answer, marker);
        start.elapsed()
    }

    pub async fn run(&self, count: usize, at_once: usize) -> Measured {
        let start = Instant::now();
        let callers = (0..at_once).map(|_| {
            let target = self.clone();
            tokio::spawn(async move {
                let mut turns = Vec::new();
                for _ in 0..count / at_once {
                    turns.push(target.turn().await);
                }
                turns
            })
        });
        let turns = join_all(callers).await.into_iter().flat_map(Result::unwrap).collect();
        Measured::new(turns, start.elapsed())
    }
}

pub struct Measured {
    sorted: Vec<Duration>,
    wall: Duration,
}

impl Measured {
    pub fn new(mut turns: Vec<Duration>, wall: Duration) -> Self {
        turns.sort();
        Self { sorted: turns, wall }
    }

    pub fn per_second(&self) -> f64 {
        self.sorted.len() as f64 / self.wall.as_secs_f64()
    }

    pub fn median(&self) -> Duration {
        self.sorted[self.sorted.len().div_ceil(2) - 1]
    }

    pub fn rate(&self) -> String {
        format!("{:.0} a second", self.per_second())
    }

    pub fn latency(&self) -> String {
        let at = |percent: usize| self.sorted[(self.sorted.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0;
        format!("{:.2} and {:.2} ms", at(50), at(99))
    }

    pub fn seconds(&self) -> String {
        format!("{:.2} s", self.wall.as_secs_f64())
    }
}
