//! `sessions show` and `sessions export`.

use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;

use guildhall_proto::common::{ToolCall, ToolResult, journal_entry::Step};
use guildhall_proto::runtime::{Exchange, GetTranscriptRequest, GetTranscriptResponse, Input, SessionName};
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use guildhall_text::{markdown, truncate};
use prost::Message;
use serde_json::{Value, json};

use super::list::session_json;
use crate::json::{merge, shapes};
use crate::{Cli, Failure, output, progress::Progress};

/// The most that `show` prints of a call or a result, with its ellipsis.
const LINE_CHARS: usize = 161;

/// One thing that happened in a turn.
enum Entry<'a> {
    Message(&'a Input),
    Call(&'a ToolCall),
    Result(&'a ToolResult),
    Reply(&'a str),
    Remark(&'a str),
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
    // Pages come newest first, and years of them would not fit in memory.
    let (mut pages, mut lengths) = (tempfile::tempfile()?, Vec::new());
    let progress = Progress::counting("Reading the turns", None);
    let session = loop {
        let page = fetch(cli, request.clone()).await?;
        progress.advance(page.exchanges.len());
        pages.write_all(&page.encode_to_vec())?;
        lengths.push(page.encoded_len());
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break page.session.unwrap_or_default();
        }
    };
    drop(progress);
    if !cli.json {
        output::line(format!(
            "# Session\n\n{}",
            markdown::fenced("text", &format!("{}\n{}", session.session_key, session.audience))
        ));
    }
    let mut end = pages.stream_position()?;
    for length in lengths.into_iter().rev() {
        let mut page = vec![0; length];
        end -= length as u64;
        pages.read_exact_at(&mut page, end)?;
        for exchange in &GetTranscriptResponse::decode(page.as_slice()).map_err(std::io::Error::from)?.exchanges {
            cli.show_message(exchange, turn_json, || turn_markdown(exchange, &session.agent_id));
        }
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
        entries
            .extend(exchange.inputs.iter().filter(|input| input.after_steps as usize == position).map(Entry::Message));
        match exchange.steps.get(position).and_then(|entry| entry.step.as_ref()) {
            Some(Step::ModelReply(reply)) => entries.extend(reply.tool_calls.iter().map(Entry::Call)),
            Some(Step::ToolResult(result)) => entries.push(Entry::Result(result)),
            None => {}
        }
    }
    entries.extend((!exchange.reply.is_empty()).then_some(Entry::Reply(&exchange.reply)));
    entries.extend((!exchange.remark.is_empty()).then_some(Entry::Remark(&exchange.remark)));
    entries
}

shapes! {
    fn input_json(runtime::Input) { from: speaker, context: preamble, text }
    fn call_json(common::ToolCall) { tool: name, arguments: arguments_json }
    fn result_json(common::ToolResult) { tool, status, text: content }
}

fn turn_json(exchange: &Exchange) -> Value {
    let entry = |entry| {
        let (kind, fields) = match entry {
            Entry::Message(input) => ("message", input_json(input)),
            Entry::Call(call) => ("call", call_json(call)),
            Entry::Result(result) => ("result", result_json(result)),
            Entry::Reply(text) => ("reply", json!({ "text": text })),
            Entry::Remark(text) => ("remark", json!({ "text": text })),
        };
        merge([json!({ "kind": kind }), fields])
    };
    let entries: Vec<Value> = entries(exchange).into_iter().map(entry).collect();
    json!({ "turnIds": exchange.turn_ids, "ended": output::time(exchange.end_time), "entries": entries })
}

fn turn_text(exchange: &Exchange, agent: &str) -> String {
    let line = |entry| match entry {
        Entry::Message(input) => labelled(speaker(input), &input.text),
        Entry::Call(call) => format!("  > {} {}", shortened(&call.name), shortened(&call.arguments_json)),
        Entry::Result(result) => format!("  < {}: {}", status(result), shortened(&result.content)),
        Entry::Reply(text) => labelled(agent, text),
        Entry::Remark(text) => labelled("guildhall", text),
    };
    let heading = format!("{}  {}", output::time(exchange.end_time), exchange.turn_ids.join(", "));
    std::iter::once(heading).chain(entries(exchange).into_iter().map(line)).collect::<Vec<_>>().join("\n")
}

/// Everything that somebody else wrote is in a code block, so that it stays text.
fn turn_markdown(exchange: &Exchange, agent: &str) -> String {
    let block = |entry| {
        let (title, text) = match entry {
            Entry::Message(input) => ("Message".to_owned(), labelled(speaker(input), &input.text)),
            Entry::Call(call) => ("Tool call".to_owned(), format!("{} {}", call.name, call.arguments_json)),
            Entry::Result(result) => (format!("Result ({})", status(result)), result.content.clone()),
            Entry::Reply(text) => (agent.to_owned(), text.to_owned()),
            Entry::Remark(text) => ("Guildhall".to_owned(), text.to_owned()),
        };
        format!("\n\n**{title}**\n\n{}", markdown::fenced("text", &text))
    };
    format!("\n## {}{}", output::time(exchange.end_time), entries(exchange).into_iter().map(block).collect::<String>())
}

/// Further lines are indented, so that none can pass for another speaker's.
pub(super) fn labelled(label: &str, text: &str) -> String {
    format!("{label}: {}", text.replace('\n', "\n    "))
}

fn speaker(input: &Input) -> &str {
    if input.speaker.is_empty() { "guildhall" } else { &input.speaker }
}

fn status(result: &ToolResult) -> String {
    output::word(result.status().as_str_name())
}

pub(super) fn shortened(text: &str) -> String {
    truncate(text, LINE_CHARS).replace('\n', " ")
}
