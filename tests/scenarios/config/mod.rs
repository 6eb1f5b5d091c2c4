//! Checking, changing and importing the config.

mod changes;
mod doctor;
mod feishu;
mod import;
mod import_databases;
mod import_team;
mod import_whatsapp;
mod reload;
mod seven_faults;

use guildhall_tests::{Site, Stack, Value, eventually};

const CONFIG: &str = "guildhall.json5";

/// A commented config with a variable and a literal secret.
const TEAM: &str = r#"// Our team.
{
  owners: ["api:jay"], // the founder
  models: { providers: { fake: {
    baseUrl: "${FAKE_MODEL_URL}",
    apiKey: "literal-key-of-the-team",
    models: [{ id: "scripted", contextWindow: 200000, cost: { input: 1, output: 2 } }],
  } } },
  agents: {
    defaults: { model: "fake/scripted" },
    list: [
      // She runs things.
      { id: "ada", default: true, name: "Ada" },
      { id: "bo" },
    ],
  },
  memory: { embeddings: "off" },
}
"#;

async fn serving(stack: &Stack, path: &str) -> Value {
    stack.cli(&["config", "get", path, "--json"]).await.json()
}

/// Waits until the serving version has this value, and returns its number.
async fn until_serving(stack: &Stack, path: &str, value: &str) -> u64 {
    eventually("the edit to serve", async || {
        let read = serving(stack, path).await;
        read["version"].as_u64().filter(|_| read["value"] == value)
    })
    .await
}

async fn findings(site: &Site) -> Vec<Value> {
    let linted = site.cli(&["doctor", "--lint", "--json"]).await;
    let findings = linted.json()["findings"].as_array().unwrap().clone();
    assert_eq!(linted.code, i32::from(!findings.is_empty()));
    findings
}

/// What `explain --events` says of one made-up message.
async fn explain(site: &Site, event: &Value) -> Value {
    let file = site.write("../event.jsonl", event.to_string());
    site.cli(&["explain", "--events", file.to_str().unwrap(), "--json"]).await.json()
}
