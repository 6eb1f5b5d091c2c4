//! `sessions show` and `sessions export`.

use guildhall_proto::common::{ToolCall, ToolResult, journal_entry::Step};
use guildhall_proto::runtime::{Exchange, GetTranscriptRequest, GetTranscriptResponse, Input, SessionName};
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use serde_json::{Value, json};

use super::list::session_json;
use crate::{Cli, Failure, output};

const GLIMPSE_CHARS: usize = 160;

/// One thing that happened in a turn.
enum Entry<'a> {
    Said(&'a Input),
    Called(&'a ToolCall),
    Got(&'a ToolResult),
    Replied(&'a str),
    Remarked(&'a str),
}

pub async fn show(cli: &Cli, name: SessionName, last: u32) -> Result<(), Failure> {
    let request = GetTranscriptRequest { session: Some(name), page_size: last, ..GetTranscriptRequest::default() };
    let GetTranscriptResponse { session, summary, exchanges, next_page_token } = fetch(cli, request).await?;
    let session = session.unwrap_or_default();
    let turns: Vec<Value> = exchanges.iter().map(turn_json).collect();
    cli.show(&json!({ "session": session_json(&session), "summary": summary, "turns": turns }), || {
        let mut blocks = vec![format!("{} ({})", session.session_key, session.audience)];
        blocks.extend((!summary.is_empty()).then(|| labelled("summary", &summary)));
        blocks.extend((!next_page_token.is_empty()).then(|| "(Earlier turns: raise --last, or export.)".to_owned()));
        blocks.extend(exchanges.is_empty().then(|| "(Nothing has been said since it started afresh.)".to_owned()));
        blocks.extend(exchanges.iter().map(|exchange| turn_text(exchange, &session.agent_id)));
        blocks.join("\n\n")
    });
    Ok(())
}

pub async fn export(cli: &Cli, name: SessionName) -> Result<(), Failure> {
    let mut request =
        GetTranscriptRequest { session: Some(name), include_archive: true, page_size: 200, page_token: String::new() };
    let mut pages = Vec::new();
    let session = loop {
        let page = fetch(cli, request.clone()).await?;
        pages.push(page.exchanges);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break page.session.unwrap_or_default();
        }
    };
    if !cli.json {
        output::line(format!("# Session\n\n{}", fenced(&format!("{}\n{}", session.session_key, session.audience))));
    }
    for exchange in pages.iter().rev().flatten() {
        cli.show(&turn_json(exchange), || turn_markdown(exchange, &session.agent_id));
    }
    Ok(())
}

async fn fetch(cli: &Cli, request: GetTranscriptRequest) -> Result<GetTranscriptResponse, Failure> {
    let mut runtime = cli.clients()?.runtime().max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
    Ok(runtime.get_transcript(request).await?.into_inner())
}

fn entries(exchange: &Exchange) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for position in 0..=exchange.steps.len() {
        entries.extend(exchange.inputs.iter().filter(|input| input.after_steps as usize == position).map(Entry::Said));
        match exchange.steps.get(position).and_then(|entry| entry.step.as_ref()) {
            Some(Step::ModelReply(reply)) => entries.extend(reply.tool_calls.iter().map(Entry::Called)),
            Some(Step::ToolResult(result)) => entries.push(Entry::Got(result)),
            None => {}
        }
    }
    entries.extend((!exchange.reply.is_empty()).then_some(Entry::Replied(&exchange.reply)));
    entries.extend((!exchange.remark.is_empty()).then_some(Entry::Remarked(&exchange.remark)));
    entries
}

fn turn_json(exchange: &Exchange) -> Value {
    let entry = |entry| match entry {
        Entry::Said(input) => {
            json!({ "kind": "message", "from": input.speaker, "context": input.preamble, "text": input.text })
        }
        Entry::Called(call) => json!({ "kind": "call", "tool": call.name, "arguments": call.arguments_json }),
        Entry::Got(result) => {
            json!({ "kind": "result", "tool": result.tool, "status": status(result), "text": result.content })
        }
        Entry::Replied(text) => json!({ "kind": "reply", "text": text }),
        Entry::Remarked(text) => json!({ "kind": "remark", "text": text }),
    };
    let entries: Vec<Value> = entries(exchange).into_iter().map(entry).collect();
    json!({ "turnIds": exchange.turn_ids, "ended": output::time(exchange.end_time), "entries": entries })
}

fn turn_text(exchange: &Exchange, agent: &str) -> String {
    let line = |entry| match entry {
        Entry::Said(input) => labelled(speaker(input), &input.text),
        Entry::Called(call) => format!("  > {} {}", glimpse(&call.name), glimpse(&call.arguments_json)),
        Entry::Got(result) => format!("  < {}: {}", status(result), glimpse(&result.content)),
        Entry::Replied(text) => labelled(agent, text),
        Entry::Remarked(text) => labelled("guildhall", text),
    };
    let heading = format!("{}  {}", output::time(exchange.end_time), exchange.turn_ids.join(", "));
    std::iter::once(heading).chain(entries(exchange).into_iter().map(line)).collect::<Vec<_>>().join("\n")
}

/// Everything that somebody else wrote is in a code block, so that it stays text.
fn turn_markdown(exchange: &Exchange, agent: &str) -> String {
    let block = |entry| {
        let (title, text) = match entry {
            Entry::Said(input) => ("Message".to_owned(), labelled(speaker(input), &input.text)),
            Entry::Called(call) => ("Tool call".to_owned(), format!("{} {}", call.name, call.arguments_json)),
            Entry::Got(result) => (format!("Result ({})", status(result)), result.content.clone()),
            Entry::Replied(text) => (agent.to_owned(), text.to_owned()),
            Entry::Remarked(text) => ("Guildhall".to_owned(), text.to_owned()),
        };
        format!("\n\n**{title}**\n\n{}", fenced(&text))
    };
    format!("\n## {}{}", output::time(exchange.end_time), entries(exchange).into_iter().map(block).collect::<String>())
}

fn fenced(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

/// Further lines are indented, so that none can pass for another speaker's.
fn labelled(label: &str, text: &str) -> String {
    format!("{label}: {}", text.replace('\n', "\n    "))
}

fn speaker(input: &Input) -> &str {
    if input.speaker.is_empty() { "guildhall" } else { &input.speaker }
}

fn status(result: &ToolResult) -> String {
    result.status().as_str_name().trim_start_matches("TOOL_STATUS_").to_lowercase()
}

fn glimpse(text: &str) -> String {
    let mut glimpse: String = text.chars().take(GLIMPSE_CHARS).collect();
    glimpse.extend((glimpse.len() < text.len()).then_some('…'));
    glimpse.replace('\n', " ")
}
