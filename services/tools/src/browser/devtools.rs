//! Chromium's DevTools protocol on a pipe: JSON messages, each ended by a zero byte.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::output::ToolError;
use crate::sandbox::Running;

const ANSWER_TIME: Duration = Duration::from_secs(30);
const CLOSING_TIME: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: u64 = 128 << 20;

type Asked = (Value, oneshot::Sender<Value>);

/// Dropping it kills the browser.
pub struct DevTools {
    asking: mpsc::Sender<Asked>,
    exchange: AbortOnDropHandle<Option<()>>,
}

pub fn message(session: Option<&str>, method: &str, params: Value) -> Value {
    let mut message = json!({"method": method, "params": params});
    if let Some(session) = session {
        message["sessionId"] = session.into();
    }
    message
}

impl DevTools {
    /// `on_event` may answer an event with a [`message`], whose own answer is not awaited.
    pub fn new(running: Running, on_event: impl FnMut(&Value) -> Option<Value> + Send + 'static) -> Self {
        let (asking, asked) = mpsc::channel(16);
        Self { asking, exchange: AbortOnDropHandle::new(tokio::spawn(exchange(running, asked, on_event))) }
    }

    pub fn has_ended(&self) -> bool {
        self.exchange.is_finished()
    }

    pub async fn ask(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value, ToolError> {
        let (answering, answer) = oneshot::channel();
        let asked = async {
            self.asking.send((message(session, method, params), answering)).await.ok()?;
            answer.await.ok()
        };
        let mut answer = match timeout(ANSWER_TIME, asked).await {
            Ok(Some(answer)) => answer,
            Ok(None) => return Err(ToolError::Unknown("the browser has ended, perhaps at its limit of memory".into())),
            Err(_) => return Err(ToolError::Unknown("the page does not answer; close it, and open it again".into())),
        };
        match answer["error"]["message"].as_str() {
            Some(why) => Err(ToolError::failed(format!("the browser could not do it: {why}"))),
            None => Ok(answer["result"].take()),
        }
    }

    pub async fn close(mut self) {
        let close = async {
            self.ask(None, "Browser.close", json!({})).await.ok();
            (&mut self.exchange).await.ok();
        };
        timeout(CLOSING_TIME, close).await.ok();
    }
}

async fn exchange(
    mut running: Running,
    mut asked: mpsc::Receiver<Asked>,
    mut on_event: impl FnMut(&Value) -> Option<Value>,
) -> Option<()> {
    let (mut input, mut output) = (running.input.take()?, BufReader::new(&mut running.output));
    let (mut waiting, mut bytes) = (HashMap::<u64, oneshot::Sender<Value>>::new(), Vec::new());
    for id in 1_u64.. {
        let mut bounded = (&mut output).take(MAX_MESSAGE_BYTES.saturating_sub(bytes.len() as u64));
        let mut message = tokio::select! {
            asked = asked.recv() => {
                let (message, answering) = asked?;
                waiting.retain(|_, answering| !answering.is_closed());
                waiting.insert(id, answering);
                message
            }
            read = bounded.read_until(0, &mut bytes) => {
                read.ok().filter(|_| bytes.pop() == Some(0))?;
                let received = parse(&std::mem::take(&mut bytes));
                if let Some(answering) = received["id"].as_u64().and_then(|id| waiting.remove(&id)) {
                    answering.send(received).ok();
                    continue;
                }
                let Some(response) = on_event(&received) else { continue };
                response
            }
        };
        message["id"] = id.into();
        input.write_all(format!("{message}\0").as_bytes()).await.ok()?;
    }
    None
}

/// A page's text may hold half of a surrogate pair, which JSON can write and a Rust string can't.
fn parse(bytes: &[u8]) -> Value {
    static SURROGATES: std::sync::LazyLock<Option<regex::bytes::Regex>> =
        std::sync::LazyLock::new(|| regex::bytes::Regex::new(r"\\u[dD][89a-fA-F]..").ok());
    let without = || serde_json::from_slice(&SURROGATES.as_ref()?.replace_all(bytes, &br"\ufffd"[..])).ok();
    serde_json::from_slice(bytes).ok().or_else(without).unwrap_or_default()
}
