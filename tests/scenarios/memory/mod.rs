//! Prompt files, notes, search and skills.

mod consolidation;
mod conversations;
mod corrections;
mod embeddings;
mod hub;
mod notes;
mod owners;
mod privacy;
mod replicas;
mod skills;
mod skills_install;
mod skills_ready;

use guildhall_proto::memory::memory_service_client::MemoryServiceClient;
use guildhall_proto::memory::{GetPromptRequest, Layer, Scope, WriteNoteRequest};
use guildhall_tests::{Channel, ModelRequest, Reply, Stack, Value, json};
use jiff::{Timestamp, ToSpan};

fn scope(audience: &str) -> Option<Scope> {
    Some(Scope { agent_id: "ada".to_owned(), audience: audience.to_owned() })
}

fn memory(stack: &Stack) -> MemoryServiceClient<Channel> {
    MemoryServiceClient::new(stack.channel("memory"))
}

async fn write_note(stack: &Stack, audience: &str, layer: Layer, text: &str) -> String {
    let (scope, text) = (scope(audience), text.to_owned());
    let request = WriteNoteRequest { scope, text, layer: layer.into(), ..Default::default() };
    memory(stack).write_note(request).await.unwrap().into_inner().path
}

/// The text of every section of the prompt.
async fn prompt(stack: &Stack, audience: &str, message: &str) -> String {
    let request = GetPromptRequest { scope: scope(audience), message_text: message.to_owned(), ..Default::default() };
    let sections = memory(stack).get_prompt(request).await.unwrap().into_inner().sections;
    sections.into_iter().map(|section| section.text).collect::<Vec<_>>().join("\n")
}

async fn search(stack: &Stack, audience: &str, query: &str) -> Value {
    stack.cli(&["memory", "search", query, "--audience", audience, "--json"]).await.ok().json()
}

/// Has the model call a tool in a turn of `api:<user>`, or of the owner, and returns what it was told.
async fn call(stack: &Stack, user: Option<&str>, tool: &str, arguments: Value) -> String {
    call_on(stack, user, "go on", tool, arguments).await
}

async fn call_on(stack: &Stack, user: Option<&str>, message: &str, tool: &str, arguments: Value) -> String {
    stack.model.script([Reply::call(tool, arguments), Reply::text("done")]);
    match user {
        Some(user) => stack.say_as(user, "ada", message).await,
        None => stack.say("ada", message).await,
    };
    stack.model.last_request().tool_results().concat()
}

/// The date in UTC, some days ago.
fn days_ago(days: i64) -> String {
    (Timestamp::now() - (24 * days).hours()).strftime("%F").to_string()
}

/// Consolidates every new note into a line of its own, word for word.
fn keep_every_note(request: &ModelRequest) -> Reply {
    let notes =
        request.last_user_text().lines().filter_map(|line| Some((line.split_once(" (")?.0, line.split_once("): ")?.1)));
    let changes =
        notes.filter(|(name, _)| name.starts_with('N')).map(|(name, text)| json!({ "text": text, "sources": [name] }));
    Reply::text(json!({ "changes": changes.collect::<Value>() }).to_string())
}
