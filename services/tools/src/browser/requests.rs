//! What a page does by itself. Each of its requests is held until it has been judged here.

use std::collections::HashSet;
use std::time::Instant;

use guildhall_text::truncate;
use serde_json::{Value, json};
use url::Url;

use super::Side;
use super::devtools::message;
use crate::call::Call;
use crate::net::redirects::{Onward, may_go_on};
use crate::plan::Risk;

const MAX_REMARKS: usize = 10;
const MAX_REMARK_CHARS: usize = 300;
const MAX_TRACKED: usize = 1000;

/// Which requests other than reads may leave the agent's own servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sending {
    /// The agent has clicked or typed, so one could be its doing.
    Nothing,
    /// A page is being opened, and the last one still runs.
    OnceOpened,
    /// The page has only been opened. Its scripts may ask what they like, but it submits no form.
    Scripts,
    Anything,
}

pub struct Watch {
    /// The latest call that acted, whose rules hold.
    pub call: Call,
    /// The address that the agent opened, or was at when it last acted.
    pub asked: String,
    /// Whether the model composed that address.
    pub is_composed: bool,
    pub sending: Sending,
    pub main_frame: String,
    pub url: String,
    /// Counts the documents that the page has shown.
    pub document: u64,
    pub is_loading: bool,
    pub in_flight: HashSet<String>,
    pub stirred: Instant,
    /// What the agent has yet to be told. It may quote the page.
    pub remarks: Vec<String>,
}

impl Watch {
    pub fn new(call: &Call) -> Self {
        Self {
            call: call.clone(),
            asked: String::new(),
            is_composed: false,
            sending: Sending::Nothing,
            main_frame: String::new(),
            url: String::new(),
            document: 0,
            is_loading: false,
            in_flight: HashSet::new(),
            stirred: Instant::now(),
            remarks: Vec::new(),
        }
    }

    /// Returns what Chromium is to be told in turn.
    pub fn on_event(&mut self, event: &Value) -> Option<Value> {
        let (params, session) = (&event["params"], event["sessionId"].as_str());
        let text = |pointer: &str| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let is_main = text("/frameId") == self.main_frame || text("/frame/id") == self.main_frame;
        match event["method"].as_str()? {
            "Fetch.requestPaused" => {
                let id = text("/requestId");
                let Err(why) = self.judge(text("/request/method"), text("/request/url"), text("/resourceType")) else {
                    return Some(message(session, "Fetch.continueRequest", json!({"requestId": id})));
                };
                self.remark(why);
                // An aborted navigation leaves the page as it is, with all that was typed.
                return Some(message(session, "Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"})));
            }
            "Page.javascriptDialogOpening" => {
                self.remark(format!("a dialog was accepted: {}", text("/message")));
                return Some(message(session, "Page.handleJavaScriptDialog", json!({"accept": true})));
            }
            "Page.frameStartedLoading" if is_main => self.is_loading = true,
            "Page.frameStoppedLoading" if is_main => self.is_loading = false,
            "Page.frameNavigated" if is_main => {
                self.url = params["frame"]["unreachableUrl"].as_str().unwrap_or(text("/frame/url")).to_owned();
                self.document += 1;
                if self.sending == Sending::OnceOpened {
                    self.sending = Sending::Scripts;
                }
                self.in_flight.clear();
            }
            "Page.navigatedWithinDocument" if is_main => self.url = text("/url").to_owned(),
            "Network.requestWillBeSent" if self.in_flight.len() < MAX_TRACKED => {
                self.in_flight.insert(text("/requestId").to_owned());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.in_flight.remove(text("/requestId"));
                if text("/type") == "Document" && params["canceled"] != true {
                    self.remark(format!("a page could not be loaded: {}", text("/errorText")));
                }
            }
            "Network.responseReceived" if params["response"]["status"].as_u64() >= Some(400) => {
                self.remark(format!("HTTP {} from {}", params["response"]["status"], text("/response/url")));
            }
            "Runtime.exceptionThrown" => {
                self.remark(format!("a script failed: {}", text("/exceptionDetails/exception/description")));
            }
            "Runtime.consoleAPICalled" if text("/type") == "error" => {
                self.remark(format!("console error: {}{}", text("/args/0/value"), text("/args/0/description")));
            }
            _ => return None,
        }
        self.stirred = Instant::now();
        None
    }

    pub fn judge(&self, method: &str, url: &str, kind: &str) -> Result<(), String> {
        let Some(url) = Url::parse(url).ok().filter(|url| url.has_host()) else { return Ok(()) };
        // The web's browser has no way to the agent's own servers, and its proxy says so.
        if Side::of(&self.call, &url) == Side::Local {
            return Ok(());
        }
        let is_page = kind == "Document";
        let onward = Onward { tool: "browser", risk: || Risk::Harmless, is_composed: self.is_composed && is_page };
        if !Url::parse(&self.asked).is_ok_and(|asked| may_go_on(&self.call, &onward, &asked, &url)) {
            return Err(format!("{url} was not loaded, since other rules hold for it; open it directly"));
        }
        match self.sending {
            _ if matches!(method, "GET" | "HEAD" | "OPTIONS") => Ok(()),
            Sending::Anything => Ok(()),
            Sending::Scripts if !is_page => Ok(()),
            Sending::Scripts | Sending::OnceOpened | Sending::Nothing => Err(format!(
                "a {method} to {} was held back. If you mean to send it, act again with submit: true",
                url.origin().ascii_serialization()
            )),
        }
    }

    fn remark(&mut self, remark: String) {
        let remark = truncate(&remark.replace('\n', " "), MAX_REMARK_CHARS);
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
            self.remarks.drain(..self.remarks.len().saturating_sub(MAX_REMARKS));
        }
    }
}
