//! An article, posted on a fake Discord, goes through all six services and is answered in a thread.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use serde_json::{Value, json};

use super::{Compose, Trace};
use crate::platforms::{Post, ROOM};
use crate::{ModelRequest, Reply, eventually};

const NAME: &str = "demo";
const FILE: &str = "article.md";

pub struct Demo {
    pub message_id: String,
    pub reply: Post,
    pub trace: Trace,
}

/// Adds an agent, a bot and a scripted model to the config for as long as the message takes.
pub async fn run(stack: &Compose, article: &[u8]) -> Demo {
    let (chat, (model, provider)) = tokio::join!(super::discord(&[NAME]), super::model());
    model.respond(review);
    let appended = |list: Value, entry: Value| -> Value {
        list.as_array().into_iter().flatten().cloned().chain([entry]).collect()
    };
    let config = stack.config("").await;
    let agent =
        json!({ "id": NAME, "model": "demo-script/scripted", "tools": { "allow": ["memory_search", "score"] } });
    // All on the account, so that no other bot of the config is touched.
    let mut account =
        chat.channels_with(json!({}), &[(ROOM, json!({ "autoThread": true, "requireMention": true }))])["discord"]
            .take();
    let tokens = account.as_object_mut().unwrap().shift_remove("accounts").unwrap();
    account["token"] = tokens[NAME]["token"].clone();
    let patch = json!({
        "models": { "providers": { "demo-script": provider } },
        "agents": { "list": appended(config["agents"]["list"].clone(), agent) },
        "bindings": appended(config["bindings"].clone(), chat.bindings()[0].clone()),
        "channels": { "discord": { "accounts": { NAME: account } } },
    });
    stack.cli(&["config", "patch", "--yes", &patch.to_string()]).await.ok();

    let exchange = AssertUnwindSafe(async {
        chat.connected().await;
        let message_id = chat.say("mina", "이 글 채점해 주세요").mention(NAME).file(FILE, article).send().id;
        let reply = chat.wait_posts(1).await.remove(0);
        let trace = eventually("the whole trace to reach Jaeger", async || {
            let mut traces = stack.traces(&message_id).await;
            assert!(traces.len() <= 1, "{traces:#?}");
            let delivered = |trace: &Trace| trace.span_names.iter().any(|name| name == "process outbox");
            traces.pop().filter(|trace| delivered(trace) && trace.parentless.len() == 1 && trace.services.len() >= 6)
        })
        .await;
        Demo { message_id, reply, trace }
    });
    // The config is put back even if the exchange fails.
    let demo = exchange.catch_unwind().await;
    stack.cli(&["config", "rollback"]).await.ok();
    demo.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Searches memory, scores the attachment, and answers with the top of the report.
fn review(request: &ModelRequest) -> Reply {
    match request.tool_results()[..] {
        [] => Reply::call("memory_search", json!({ "query": "what makes an article pass review" })),
        [_] => {
            let mut words = request.last_user_text().split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c));
            Reply::call("score", json!({ "path": words.find(|word| word.ends_with(FILE) && word.contains('/')) }))
        }
        [.., report] => Reply::text(report.lines().take(14).collect::<Vec<_>>().join("\n")),
    }
}
