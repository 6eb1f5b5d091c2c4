//! Finding out whether a model works, before somebody's message depends on it.

use std::time::Duration;

use futures::future::join_all;
use guildhall_config::catalogue::Dialect;
use guildhall_config::{Agent, Api, Config, Env};
use guildhall_proto::common::{JournalEntry, ModelReply, ToolResult, Usage, journal_entry::Step};
use guildhall_proto::runtime::{ModelCheck, TestModelResponse};
use serde_json::{Value, json};

use super::attempts::attempt;
use super::failure::Diagnosis;
use super::wire::http::{self, Endpoint};
use super::{Chain, Chat, Reply, Request, Target};
use crate::budget::{Hold, add_usage};
use crate::prompt::system::SystemPrompt;
use crate::prompt::tools::Tool;
use crate::prompt::{Prompt, Toolset, input};
use crate::reply::visible;
use guildhall_text::truncate_bytes;

const LISTING_TIME: Duration = Duration::from_secs(10);
const TOOL: &str = "get_code_word";
const CODE_WORD: &str = "marmalade";
const TEST_TOKENS: u32 = 500;

/// The models that an agent tries and what is wrong with each, as far as their providers say. It costs nothing.
pub async fn check_models(config: &Config, env: &Env, agent: &Agent, ask_providers: bool) -> Vec<ModelCheck> {
    let names = config.models_in(agent, env, guildhall_config::catalogue::today());
    let chain = Chain::of(config, env, agent, names.iter().map(String::as_str));
    let client = ask_providers.then(http::client).and_then(Result::ok);
    let checks = chain.entries().iter().map(|entry| async {
        match (entry.as_ref(), &client) {
            (Err(model), _) => check(&model.name, model.problem.to_string()),
            (Ok(target), None) => check(&target.name, String::new()),
            (Ok(target), Some(client)) => match tokio::time::timeout(LISTING_TIME, is_served(client, target)).await {
                Ok(Ok(is_served)) => ModelCheck { is_served, ..check(&target.name, String::new()) },
                Ok(Err(problem)) => check(&target.name, problem),
                Err(_) => check(&target.name, "its provider did not answer in 10 s".to_owned()),
            },
        }
    });
    join_all(checks).await
}

fn check(name: &str, problem: String) -> ModelCheck {
    ModelCheck { name: name.to_owned(), problem, ..ModelCheck::default() }
}

/// False when the provider has no way to say.
async fn is_served(client: &reqwest::Client, target: &Target) -> Result<bool, String> {
    let model = &target.model;
    // These know a model's aliases only when asked by name.
    let is_asked_by_name =
        matches!(model.dialect, Dialect::Anthropic | Dialect::OpenAi | Dialect::Google | Dialect::Xai);
    let path = match (model.api, model.dialect) {
        // Azure lists what could be deployed, and Bedrock's runtime lists nothing.
        (_, Dialect::Azure | Dialect::Bedrock) => return Ok(false),
        (Api::Ollama, _) => "api/tags".to_owned(),
        _ if is_asked_by_name => format!("models/{}", model.id),
        _ => "models".to_owned(),
    };
    let not_served =
        || format!("its provider does not serve it. `guildhall models list {}` shows others", model.provider);
    let mut listing = Value::Null;
    for (position, key) in target.keys.iter().enumerate() {
        listing = match (Endpoint { client, target, key }).json(&path, None).await {
            Ok(listing) => listing,
            Err(failure) if failure.diagnosis == Diagnosis::BadKey && target.keys.len() > 1 => {
                return Err(format!("with key {}, {}", position + 1, failure.reason));
            }
            Err(failure) if matches!(failure.diagnosis, Diagnosis::BadKey | Diagnosis::Transient) => {
                return Err(failure.reason.to_string());
            }
            Err(failure) if failure.status == Some(404) && is_asked_by_name => return Err(not_served()),
            Err(_) => return Ok(false),
        };
    }
    let Some(listed) = listing["data"].as_array().or(listing["models"].as_array()) else { return Ok(is_asked_by_name) };
    let mut names = listed.iter().filter_map(|entry| entry["id"].as_str().or(entry["name"].as_str()));
    // Ollama adds a tag to a name that has none, and OpenRouter lists no variant such as `:nitro`.
    let stem = |name: &'_ str| name.trim_end_matches(":latest").to_owned();
    let is_it = |name: &str| {
        stem(name) == stem(&model.id)
            || (model.dialect == Dialect::OpenRouter && model.id.split(':').next() == Some(name))
    };
    match names.any(is_it) {
        true => Ok(true),
        false if listed.is_empty() && model.api != Api::Ollama => Ok(false),
        // A server with one model, as llama.cpp is, may answer to any name.
        false if listed.len() == 1 && model.dialect == Dialect::Plain && model.api != Api::Ollama => Ok(false),
        false => Err(not_served()),
    }
}

/// A way to get one reply.
pub(crate) trait ChatClient {
    /// Adds what the call cost to `spent`, and returns the reply and the model that wrote it.
    async fn ask(&self, chat: Chat<'_>, spent: &mut Usage) -> Result<(Reply, String), String>;
}

/// Tests a model while no service runs, and so under no budget. It makes two short calls.
pub async fn test_model_alone(config: &Config, env: &Env, agent: &Agent, name: &str) -> TestModelResponse {
    test_model(&Alone(Chain::of(config, env, agent, [name]))).await
}

struct Alone(Chain);

impl ChatClient for Alone {
    async fn ask(&self, mut chat: Chat<'_>, spent: &mut Usage) -> Result<(Reply, String), String> {
        let target =
            self.0.first().ok_or_else(|| self.0.problems().iter().map(ToString::to_string).collect::<String>())?;
        let client = http::client().map_err(|error| error.to_string())?;
        let (body, size) = chat.prepare(target);
        let mut hold = Hold::of_no_budget(size.most_output);
        let sent =
            attempt(Endpoint { client: &client, target, key: &target.keys[0] }, &mut chat, body, &mut hold).await;
        add_usage(spent, &hold.due.unwrap_or_default());
        Ok((sent.map_err(|failure| failure.reason.to_string())?, target.name.clone()))
    }
}

/// Has the model call a tool and read the result, which also tests that it accepts its own reasoning back.
pub(crate) async fn test_model(asker: &impl ChatClient) -> TestModelResponse {
    let mut spent = Usage::default();
    let problem = converse(asker, &mut spent).await.err().unwrap_or_default();
    TestModelResponse { problem, usage: Some(spent) }
}

async fn converse(asker: &impl ChatClient, spent: &mut Usage) -> Result<(), String> {
    let system = SystemPrompt::of("You are being tested. Use your tool when you are asked to.".to_owned());
    let tools = Toolset::new([Tool::new(TOOL, "Gives today's code word.", &json!({}).to_string())]);
    let mut exchange = input::question(format!("Call {TOOL}, then tell me the code word."));
    let prompt = Prompt { tools: &tools, ..Prompt::question(&system, &exchange) };
    let (Reply { text, calls, state, .. }, model) = asker.ask(Chat::new(prompt).at_most(TEST_TOKENS), spent).await?;
    if !calls.iter().any(|call| call.name == TOOL) {
        return Err(format!(
            "it answered, but did not call the tool that it was asked to: {:?}",
            truncate_bytes(&visible(&text), 200)
        ));
    }
    let result = Step::ToolResult(ToolResult { content: CODE_WORD.to_owned(), ..ToolResult::default() });
    let results = vec![result; calls.len()];
    let reply = Step::ModelReply(ModelReply { text, tool_calls: calls, model, usage: None, state });
    exchange.steps.extend(std::iter::once(reply).chain(results).map(|step| JournalEntry { step: Some(step) }));
    let prompt = Prompt { tools: &tools, ..Prompt::question(&system, &exchange) };
    let answer = visible(&asker.ask(Chat::new(prompt).at_most(TEST_TOKENS), spent).await?.0.text);
    match answer.to_lowercase().contains(CODE_WORD) {
        true => Ok(()),
        false => Err(format!("it called the tool, but did not use the result: {:?}", truncate_bytes(&answer, 200))),
    }
}
