//! The one page that a browser has open, and what can be done on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;
use url::Url;

use super::devtools::DevTools;
use super::launch::{Held, launch};
use super::requests::Watch;
use super::{Sending, Side, tree};
use crate::call::Call;
use crate::net::proxy::hosts::Target;
use crate::net::proxy::{Reach, Visit};
use crate::output::ToolError;

const LOAD_TIME: Duration = Duration::from_secs(20);
/// A page that keeps asking is read after this.
const SETTLE_TIME: Duration = Duration::from_secs(3);
const QUIET: Duration = Duration::from_millis(120);
const MAX_SCREENSHOT_HEIGHT: f64 = 8000.0;
const MAX_TYPED_KEPT: usize = 20;
/// A link or a form that would open a window opens here instead.
const STAY_HERE: &str =
    "function () { this.closest?.('a')?.removeAttribute('target'); this.form?.removeAttribute('target') }";
/// Chooses an option of a list, or else selects what a field holds, so that typing replaces it.
const BEGIN_TYPING: &str = "function (text) {
    this.focus();
    if (this.tagName !== 'SELECT') return this.select ? this.select() : getSelection().selectAllChildren(this);
    const option = [...this.options].find(it => it.label.trim() === text || it.value === text);
    if (option) option.selected = true;
    for (const kind of option ? ['input', 'change'] : []) this.dispatchEvent(new Event(kind, { bubbles: true }));
    return !!option;
}";

/// References are never used twice, so a call that waited for an owner can't land on another page's element.
static NEXT_REFERENCE: AtomicU64 = AtomicU64::new(1);

/// No letter is among them: a page would read what was spelt out.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub enum Key {
    Enter = 13,
    Tab = 9,
    Escape = 27,
    Backspace = 8,
    ArrowUp = 38,
    ArrowDown = 40,
    PageDown = 34,
    End = 35,
}

pub struct Page {
    pub side: Side,
    /// The host of the last address that was opened, if the person wrote that address.
    pub persons_host: Option<String>,
    devtools: DevTools,
    session: String,
    watch: Arc<Mutex<Watch>>,
    /// By Chromium's id: each element's reference and description, in the document that `document` counts.
    elements: HashMap<u64, (String, String)>,
    typed: Vec<String>,
    document: u64,
    visit: Arc<Visit>,
    held: Held,
    used: Instant,
}

impl Page {
    pub async fn start(call: &Call, side: Side) -> Result<Self, ToolError> {
        let watch = Arc::new(Mutex::new(Watch::new(call)));
        let (watching, judging) = (watch.clone(), watch.clone());
        // Chromium does not hold a WebSocket for us, so the proxy asks of every host too.
        let admits = move |target: &Target| judging.lock().judge("GET", &format!("https://{target}"), "").is_ok();
        let (running, held) = launch(call, side, Reach::Web(Box::new(admits))).await?;
        let devtools = DevTools::new(running, move |event| watching.lock().on_event(event));
        // For the whole browser, so that frames and workers are covered too.
        devtools.ask(None, "Fetch.enable", json!({})).await?;
        let target = devtools.ask(None, "Target.createTarget", json!({"url": "about:blank"})).await?["targetId"].take();
        watch.lock().main_frame = target.as_str().unwrap_or_default().to_owned();
        let attached =
            devtools.ask(None, "Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        let page = Self {
            session: attached["sessionId"].as_str().unwrap_or_default().to_owned(),
            visit: held.network.visit(call),
            persons_host: None,
            elements: HashMap::new(),
            typed: Vec::new(),
            document: 0,
            used: Instant::now(),
            side,
            devtools,
            watch,
            held,
        };
        for events in ["Page.enable", "Network.enable", "Runtime.enable"] {
            page.ask(events, json!({})).await?;
        }
        Ok(page)
    }

    pub async fn close(self) {
        self.devtools.close().await;
    }

    pub fn has_ended(&self) -> bool {
        self.devtools.has_ended()
    }

    pub fn unused_for(&self) -> Duration {
        self.used.elapsed()
    }

    pub fn url(&self) -> String {
        self.watch.lock().url.clone()
    }

    /// What has been typed into this document.
    pub fn typed(&self) -> &[String] {
        &self.typed
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, ToolError> {
        self.devtools.ask(Some(&self.session), method, params).await
    }

    /// From now on the page's requests are this call's.
    pub fn begin(&mut self, call: &Call, at: &str, is_composed: bool, sending: Sending) {
        self.visit = self.held.network.visit(call);
        let mut watch = self.watch.lock();
        (watch.call, watch.asked, watch.is_composed, watch.sending) =
            (call.clone(), at.to_owned(), is_composed, sending);
    }

    /// Leave to submit lasts for one call. A page that the submission led to is like one that was opened.
    pub fn end_submitting(&self) {
        let mut watch = self.watch.lock();
        if watch.sending == Sending::Anything {
            watch.sending = if watch.document == self.document { Sending::Nothing } else { Sending::Scripts };
        }
    }

    pub async fn open(&mut self, url: &Url) -> Result<(), ToolError> {
        let opened = self.ask("Page.navigate", json!({"url": url.as_str()})).await?;
        let Some(error) = opened["errorText"].as_str().filter(|it| !it.is_empty()) else {
            self.settle().await;
            return Ok(());
        };
        let hint = if self.side == Side::Local { ". Is your server running, in the background?" } else { "" };
        Err(ToolError::failed(format!(
            "{url} can't be opened: {}{hint}",
            [vec![error.to_owned()], self.remarks()].concat().join("; ")
        )))
    }

    /// Chromium's id for an element, and its description.
    pub fn element(&self, reference: &str) -> Result<(u64, &str), ToolError> {
        let found = self.elements.iter().find(|(_, (known, _))| known == reference);
        let found = found.filter(|_| self.document == self.watch.lock().document);
        let gone = || ToolError::failed(format!("the page has no ref {reference:?} now; take a snapshot"));
        found.map(|(id, (_, description))| (*id, description.as_str())).ok_or_else(gone)
    }

    /// The argument stays a value, whatever it holds.
    async fn call_on(&self, element: u64, function: &str, argument: &str) -> Result<Value, ToolError> {
        let object = self.ask("DOM.resolveNode", json!({"backendNodeId": element})).await?["object"]["objectId"].take();
        let call = json!({"objectId": object, "functionDeclaration": function, "arguments": [{"value": argument}]});
        Ok(self.ask("Runtime.callFunctionOn", call).await?["result"]["value"].take())
    }

    pub async fn click(&mut self, reference: &str) -> Result<(), ToolError> {
        let (element, _) = self.element(reference)?;
        self.call_on(element, STAY_HERE, "").await?;
        self.ask("DOM.scrollIntoViewIfNeeded", json!({"backendNodeId": element})).await?;
        let corners = self.ask("DOM.getContentQuads", json!({"backendNodeId": element})).await?["quads"][0].take();
        let middle = |axis: usize| Some((corners[axis].as_f64()? + corners[axis + 4].as_f64()?) / 2.0);
        let (x, y) =
            middle(0).zip(middle(1)).ok_or_else(|| ToolError::failed(format!("{reference} is not visible")))?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.ask("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    pub async fn type_in(&mut self, reference: &str, text: &str) -> Result<(), ToolError> {
        let (element, description) = self.element(reference)?;
        let entry = format!("{description}: {text}");
        match self.call_on(element, BEGIN_TYPING, text).await?.as_bool() {
            Some(true) => {}
            Some(false) => return Err(ToolError::failed(format!("{reference} has no option {text:?}"))),
            None if text.is_empty() => self.press(None, Key::Backspace).await?,
            None => drop(self.ask("Input.insertText", json!({"text": text})).await?),
        }
        self.typed.push(entry);
        self.typed.drain(..self.typed.len().saturating_sub(MAX_TYPED_KEPT));
        Ok(())
    }

    pub async fn press(&self, reference: Option<&str>, key: Key) -> Result<(), ToolError> {
        if let Some(reference) = reference {
            self.ask("DOM.focus", json!({"backendNodeId": self.element(reference)?.0})).await?;
        }
        let (name, text) = (format!("{key:?}"), if matches!(key, Key::Enter) { "\r" } else { "" });
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": name, "code": name, "windowsVirtualKeyCode": key as u8, "text": text});
            self.ask("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    /// Waits until the page has loaded and gone quiet.
    pub async fn settle(&self) {
        let start = Instant::now();
        loop {
            sleep(QUIET / 4).await;
            let (watch, waited) = (self.watch.lock(), start.elapsed());
            let is_quiet = watch.in_flight.is_empty() && waited.min(watch.stirred.elapsed()) >= QUIET;
            if waited >= LOAD_TIME || !watch.is_loading && (is_quiet || waited >= SETTLE_TIME) {
                return;
            }
        }
    }

    /// The page's title and its tree.
    pub async fn snapshot(&mut self) -> Result<String, ToolError> {
        let document = self.watch.lock().document;
        if std::mem::replace(&mut self.document, document) != document {
            (self.elements, self.typed) = Default::default();
        }
        let tree = self.ask("Accessibility.getFullAXTree", json!({})).await?;
        let mut earlier = std::mem::take(&mut self.elements);
        let lines = tree::render(tree["nodes"].as_array().map_or(&[], Vec::as_slice), |id, description| {
            let new = || format!("e{}", NEXT_REFERENCE.fetch_add(1, Ordering::Relaxed));
            let reference = earlier.remove(&id).map_or_else(new, |(reference, _)| reference);
            self.elements.insert(id, (reference.clone(), description.to_owned()));
            reference
        });
        self.used = Instant::now();
        Ok(format!("Title: {}\n{lines}", tree["nodes"][0]["name"]["value"].as_str().unwrap_or_default()))
    }

    pub async fn screenshot(&mut self, is_whole: bool) -> Result<Vec<u8>, ToolError> {
        let mut wanted = json!({"format": "png", "captureBeyondViewport": is_whole});
        if is_whole {
            let size = self.ask("Page.getLayoutMetrics", json!({})).await?["cssContentSize"].take();
            let [width, height] =
                ["width", "height"].map(|side| size[side].as_f64().unwrap_or(0.0).min(MAX_SCREENSHOT_HEIGHT));
            wanted["clip"] = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
        }
        let taken = self.ask("Page.captureScreenshot", wanted).await?;
        self.used = Instant::now();
        BASE64_STANDARD.decode(taken["data"].as_str().unwrap_or_default()).map_err(ToolError::failed)
    }

    /// What went wrong or was held back since the last call.
    pub fn remarks(&self) -> Vec<String> {
        let denied = self
            .visit
            .contacts()
            .into_iter()
            .filter_map(|it| Some(format!("{} was not reached: {}", it.target, it.denial?)));
        denied.take(5).chain(std::mem::take(&mut self.watch.lock().remarks)).collect()
    }
}
