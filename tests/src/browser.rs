//! Headless Chromium, driven over WebDriver. It reaches loopback and nothing else.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, Site, eventually, http};

/// The key that [`Browser::fill`] takes for Enter.
pub const ENTER: &str = "\u{e007}";
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    driver: Process,
    session: String,
    _profile: TempDir,
}

impl Browser {
    /// Needs `chromedriver` on the path.
    pub async fn start(site: &Site) -> Self {
        let (address, profile) = (site.spare_address(), TempDir::new().unwrap());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={}", address.rsplit(':').next().unwrap()));
        command.env("HOME", profile.path()).env("TMPDIR", profile.path());
        let driver = Process::start(command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()));
        let mut browser = Self { driver, session: format!("http://{address}/session"), _profile: profile };
        eventually("chromedriver", async || http().get(format!("http://{address}/status")).send().await.is_ok()).await;
        let arguments = [
            "--headless",
            // Its sandbox does not start for root, or in a container.
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,900",
        ];
        let wanted = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "ALL" } });
        let created = browser.command("", json!({ "capabilities": { "alwaysMatch": wanted } })).await.unwrap();
        browser.session = format!("{}/{}", browser.session, created["sessionId"].as_str().unwrap());
        browser
    }

    async fn command(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = http().post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().await.unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value) }
    }

    pub async fn open(&self, url: &str) {
        self.command("/url", json!({ "url": url })).await.unwrap();
    }

    /// Runs a function's body in the page.
    pub async fn run(&self, script: &str) -> Value {
        self.command("/execute/sync", json!({ "script": script, "args": [] })).await.unwrap()
    }

    /// Waits until an element that the CSS selector matches shows this text.
    pub async fn sees(&self, selector: &str, text: &str) {
        let script =
            "return [...document.querySelectorAll(arguments[0])].some(it => it.innerText.includes(arguments[1]))";
        let look = json!({ "script": script, "args": [selector, text] });
        let is_shown = async || self.command("/execute/sync", look.clone()).await == Ok(json!(true));
        eventually(&format!("{text:?} in {selector}"), is_shown).await;
    }

    pub async fn click(&self, selector: &str) {
        self.act(selector, "click", json!({})).await;
    }

    /// Types into a field, or gives a file input its path.
    pub async fn fill(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({ "text": keys })).await;
    }

    /// A live page can replace an element between finding and using it, so both are tried until they work.
    async fn act(&self, selector: &str, action: &str, body: Value) {
        let attempt = async || {
            let found = self.command("/element", json!({ "using": "css selector", "value": selector })).await.ok()?;
            self.command(&format!("/element/{}/{action}", found[ELEMENT].as_str()?), body.clone()).await.ok()
        };
        eventually(&format!("{selector} to take a {action}"), attempt).await;
    }

    pub async fn as_phone(&self) {
        let screen = json!({ "width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": false });
        let command = json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": screen });
        self.command("/goog/cdp/execute", command).await.unwrap();
    }

    /// Uncaught errors, and whatever the content security policy had to block, since this was last asked.
    pub async fn faults(&self) -> Vec<Value> {
        let log = self.command("/se/log", json!({ "type": "browser" })).await.unwrap();
        let is_fault = |line: &&Value| line["level"] == "SEVERE" && line["source"] != "network";
        log.as_array().unwrap().iter().filter(is_fault).cloned().collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // The driver leads a group of its own, which holds the browser's processes.
        if let Some(group) = i32::try_from(self.driver.id()).ok().and_then(Pid::from_raw) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}
