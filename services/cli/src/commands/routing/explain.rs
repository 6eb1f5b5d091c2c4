//! `guildhall explain`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use guildhall_config::{Document, EXAMPLE_PLATFORM, EventSpec};
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::{ExplainRequest, ListMessagesRequest, MessageSummary};
use guildhall_report::DecisionReport;
use guildhall_router::{Facts, Rules, decide};
use guildhall_text::Language;

use super::json::{decision_json, stored_json, summary_json};
use super::made_up::{Flags, read_events};
use super::report;
use crate::{Cli, Exit, Outcome, output};

fn examples() -> String {
    format!(
        "Examples:
  guildhall explain MESSAGE_LINK
  guildhall explain --recent
  guildhall explain --channel {EXAMPLE_PLATFORM} --account herald --room 2001 --text 'hello'
  guildhall explain --events events.jsonl --json"
    )
}

#[derive(Args)]
#[command(after_help = examples(), group = ArgGroup::new("subject").required(true).args(["message", "events", "recent", "channel"]))]
pub struct Arguments {
    /// A message's id, or the link to it that its platform gives
    message: Option<String>,
    /// Decide made-up messages, one JSON object a line; `-` is standard input. Needs no server
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// List the latest messages that got no answer
    #[arg(long, value_name = "COUNT", num_args = 0..=1, default_missing_value = "20")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=500))]
    recent: Option<u32>,
    /// With --recent: list answered messages too
    #[arg(long, requires = "recent")]
    all: bool,
    /// With --recent: list only those with this reason, such as `no-mention`
    #[arg(long, requires = "recent")]
    reason: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    if let Some(message) = arguments.message {
        return stored(message, cli).await;
    }
    if let Some(page_size) = arguments.recent {
        let (unanswered, reason) = (!arguments.all && arguments.reason.is_none(), arguments.reason.unwrap_or_default());
        return recent(ListMessagesRequest { page_size, unanswered, reason, ..Default::default() }, cli).await;
    }
    let document = cli.document()?;
    let events = match &arguments.events {
        Some(file) => read_events(file)?,
        None => vec![arguments.flags.event(&document.config)?],
    };
    if events.is_empty() {
        output::note("guildhall: the file holds no event");
    }
    explain_made_up(&document, &events, cli);
    Ok(Exit::Fine)
}

fn explain_made_up(document: &Document, events: &[EventSpec], cli: &Cli) {
    let rules = Rules::new(document);
    for (position, event) in events.iter().enumerate() {
        let decision = decide(&rules, &event.event(), &Facts::default());
        cli.show_message(&decision, decision_json, || {
            let gap = if position == 0 { "" } else { "\n" };
            let subject =
                if events.len() == 1 { "This message".to_owned() } else { format!("Message {}", position + 1) };
            let report = DecisionReport::new(&decision, Language::En);
            format!("{gap}{subject}: {}\n\n{}", report.plain_headline(), report.plain_body())
        });
    }
}

async fn stored(message: String, cli: &Cli) -> Outcome {
    let request = ExplainRequest { subject: Some(Subject::MessageId(message)) };
    // The journals of a long chain can pass the default limit.
    let mut router = cli.clients()?.router().max_decoding_message_size(usize::MAX);
    let explained = router.explain(request).await?.into_inner();
    let jaeger = guildhall_rpc::telemetry::jaeger_url(&cli.env()?);
    let trace_url = (!explained.trace_id.is_empty()).then(|| format!("{jaeger}/trace/{}", explained.trace_id));
    cli.show(&stored_json(&explained, trace_url.as_deref()), || report::stored(&explained, trace_url.as_deref()));
    Ok(Exit::Fine)
}

async fn recent(request: ListMessagesRequest, cli: &Cli) -> Outcome {
    let nothing = if request.unanswered { "No stored message went unanswered." } else { "No such message is stored." };
    let messages = cli.clients()?.router().list_messages(request).await?.into_inner().messages;
    let row = |message: &MessageSummary| {
        [
            output::time(message.create_time),
            message.message_id.clone(),
            message.room.clone(),
            report::sender(message),
            output::word(message.outcome().as_str_name()),
            message.reason.clone(),
        ]
    };
    cli.show_list("messages", &messages, summary_json, || {
        if messages.is_empty() {
            return nothing.to_owned();
        }
        let table =
            output::table(&["TIME", "MESSAGE", "ROOM", "SENDER", "OUTCOME", "REASON"], messages.iter().map(row));
        format!("{table}\n\n`guildhall explain MESSAGE` gives the rule and the fix.")
    });
    Ok(Exit::Fine)
}
