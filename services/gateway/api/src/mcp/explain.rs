//! `explain_message`.

use guildhall_proto::common::{TurnStatus, journal_entry::Step};
use guildhall_proto::instant;
use guildhall_proto::router::{
    ExplainRequest, ListMessagesRequest, MessageSummary, TurnReport, explain_request::Subject,
};
use guildhall_report::{DecisionReport, explain_in_markdown};
use guildhall_store::metrics::label;
use guildhall_text::{Language, one_line};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Handler;
use super::tool::{Output, Tool, text};

const MESSAGES_LISTED: u32 = 20;

pub(super) struct Explain;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    /// A message's id, or the link to it that its chat app gives. Leave it out to list the latest messages
    message: Option<String>,
}

impl Tool for Explain {
    type Args = Args;
    const NAME: &str = "explain_message";
    const TITLE: &str = "Explain a message";
    const DESCRIPTION: &str = "Say why a message of the last 14 days was answered or not: each rule with its config \
        line, the edit that would change the outcome, and what the agents then did. With no message, list the latest \
        ones with their ids and outcomes.";

    fn is_offered(handler: &Handler) -> bool {
        handler.speaker.is_operator
    }

    async fn run(handler: &Handler, args: Args) -> Output {
        let mut router = handler.mcp.clients.router();
        let Some(pasted) = args.message.filter(|message| !message.trim().is_empty()) else {
            let request = ListMessagesRequest { page_size: MESSAGES_LISTED, ..ListMessagesRequest::default() };
            let lines: Vec<String> =
                router.list_messages(request).await?.get_ref().messages.iter().map(summary).collect();
            return text(if lines.is_empty() { "No message is stored.".to_owned() } else { lines.join("\n") });
        };
        let explained =
            router.explain(ExplainRequest { subject: Some(Subject::MessageId(pasted)) }).await?.into_inner();
        let message = explained.message.clone().unwrap_or_default();
        let rules = DecisionReport::new(&explained.decision.clone().unwrap_or_default(), Language::En).plain_body();
        let mut parts = vec![
            explain_in_markdown(&message.message_id, &explained, Language::En),
            summary(&message),
            format!("Every rule that was applied:\n{rules}"),
        ];
        parts.extend(explained.turns.iter().map(turn));
        text(parts.join("\n\n"))
    }
}

/// Other people chose the name and the words, so both are quoted.
fn summary(message: &MessageSummary) -> String {
    let MessageSummary { message_id, room, reason, excerpt, .. } = message;
    let (sender, time) = (message.sender.clone().unwrap_or_default(), instant(message.create_time));
    let outcome = label(message.outcome().as_str_name());
    let words = if excerpt.is_empty() { String::new() } else { format!(" It begins {excerpt:?}") };
    format!("{message_id} at {time:.0} from {:?} ({}) in {room}: {outcome} ({reason}).{words}", sender.name, sender.id)
}

fn turn(turn: &TurnReport) -> String {
    let status = turn.result.as_ref().map_or_else(|| "unfinished".to_owned(), |it| label(it.status().as_str_name()));
    let mut lines = vec![format!("Turn of {}: {status}", turn.agent_id)];
    for entry in &turn.journal {
        if let Some(Step::ToolResult(result)) = &entry.step {
            lines.push(format!("- tool {}: {}", result.tool, label(result.status().as_str_name())));
        }
    }
    if let Some(result) = &turn.result {
        lines.extend((!result.model.is_empty()).then(|| format!("- model: {}", result.model)));
        let went_wrong = matches!(result.status(), TurnStatus::Failed | TurnStatus::Refused);
        lines.extend(went_wrong.then(|| format!("- cause: {}", one_line(&result.text))));
    }
    if let Some(delivery) = &turn.delivery {
        lines.push(format!("- delivery: {} {}", label(delivery.status().as_str_name()), delivery.detail));
    }
    lines.join("\n")
}
