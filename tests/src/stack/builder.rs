//! Describing a stack before it starts.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::{ROLES, Redis, Site, Stack};
use crate::FakeModel;

const CONFIG: &str = "guildhall.json5";

pub struct StackBuilder {
    pub model: FakeModel,
    pub site: Site,
    split: bool,
}

impl Stack {
    /// This config, over one in which the agent `ada` uses the model fake, `fake/scripted`, and embeddings are off.
    /// Objects merge, and `null` removes a key.
    pub fn with(config: Value) -> StackBuilder {
        StackBuilder::new().configured(json!({ "agents": { "list": [{ "id": "ada" }] } }), config)
    }

    /// A template's home, on the model fake, with `changes` merged into its config.
    pub fn template(name: &str, changes: Value) -> StackBuilder {
        let builder = StackBuilder::new();
        let init = builder.site.command(&["init", "--template", name]).output().unwrap();
        assert!(init.status.success(), "init failed: {init:?}");
        let text = builder.site.read(CONFIG);
        let config =
            jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default()).unwrap().value.unwrap().into();
        builder.configured(config, changes)
    }

    /// Exactly this config file. `${FAKE_MODEL_URL}` is the model fake's base URL.
    pub fn text(config: &str) -> StackBuilder {
        StackBuilder::new().file(CONFIG, config)
    }
}

impl StackBuilder {
    fn new() -> Self {
        let model = FakeModel::start();
        Self { site: Site::new().env("FAKE_MODEL_URL", &model.url()), model, split: false }
    }

    fn configured(self, mut config: Value, changes: Value) -> Self {
        let models = [json!({ "id": "scripted", "contextWindow": 200_000, "cost": { "input": 1, "output": 2 } })];
        let fake = json!({ "api": "openai-completions", "baseUrl": self.model.url(), "models": models });
        merge(
            &mut config,
            json!({
                "models": { "providers": { "fake": fake } },
                "agents": { "defaults": { "model": "fake/scripted" } },
                "memory": { "embeddings": "off" },
            }),
        );
        merge(&mut config, changes);
        self.file(CONFIG, format!("{config:#}\n"))
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        Self { site: self.site.env(name, value), ..self }
    }

    /// Writes a file of the home.
    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.site.write(path, content);
        self
    }

    /// A process for each role, in place of one `guildhall up`.
    pub fn split(self) -> Self {
        Self { split: true, ..self }
    }

    /// The home alone, for commands that need no server.
    pub fn offline(self) -> Site {
        self.site
    }

    pub async fn start(self) -> Stack {
        let redis = Redis::start().await;
        let site = self.site.env("GUILDHALL_REDIS_URL", &redis.url());
        let stack = Stack { processes: Mutex::default(), model: self.model, redis, site };
        let roles: &[&str] = if self.split { &ROLES } else { &["up"] };
        for role in roles {
            stack.launch(role);
        }
        for role in roles {
            stack.until_serving(role).await;
        }
        stack
    }
}

fn merge(target: &mut Value, changes: Value) {
    match (target.as_object_mut(), changes) {
        (Some(target), Value::Object(changes)) => {
            for (key, change) in changes {
                if change.is_null() {
                    target.shift_remove(&key);
                } else {
                    merge(target.entry(key).or_insert_with(|| json!({})), change);
                }
            }
        }
        (_, changes) => *target = changes,
    }
}
