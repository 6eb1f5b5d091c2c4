//! Every inbound message, and why it got its outcome.

use guildhall_proto::common::{Sender, TurnStatus};
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::{
    Decision, ExplainRequest, ExplainResponse, HandOff, ListMessagesRequest, MessageSummary, Outcome, Step, TurnReport,
};
use tonic::Status;

use super::turns;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Page {
    let outcomes = ["answer", "unanswered", "drop", "context", "workflow"].map(|word| (word, t(word)));
    let filters = search("/messages")
        .select("outcome", "Outcome", &[&[("", t("Any"))], &outcomes[..]].concat(), &query.get("outcome"))
        .text("room", "Room", &query.get("room"))
        .filter("agent", "Agent", &visit.agent_ids(), &query.get("agent"))
        .text("reason", "Reason", &query.get("reason"))
        .buttons(&[("Filter", "", "")]);
    let find = search("/messages/why").text("id", "Message id or link", "").buttons(&[("Explain", "", "")]);
    let body = html![group("toolbar", html![filters, find]), panel(messages(&visit, &query).await)];
    Page::new("Messages", body).lead("Every message that reached a bot, and what became of it.").live()
}

async fn messages(visit: &Visit, query: &Fields) -> Part {
    let outcome = query.get("outcome");
    let request = ListMessagesRequest {
        page_size: 0,
        page_token: query.get("page"),
        room: query.get("room"),
        agent_id: query.get("agent"),
        reason: query.get("reason"),
        outcome: Outcome::from_str_name(&format!("OUTCOME_{}", outcome.to_uppercase())).unwrap_or_default().into(),
        unanswered: outcome == "unanswered",
    };
    let page = ask(visit.clients.router().list_messages(request)).await?;
    let rows = page.messages.iter().map(|message| {
        let words = html![&message.excerpt].or(element("em", "", t("Text not kept")));
        row![
            html![
                link_as("subject", &href("/messages/why", &[("id", &message.message_id)]), words),
                aside(sender(message))
            ],
            state(message.outcome()),
            link_as("quiet", &href("/messages", &[("reason", &message.reason)]), &message.reason),
            message.agent_ids.join(", "),
            link_as("quiet", &href("/messages", &[("room", &message.room)]), &message.room),
            time(message.create_time),
        ]
    });
    let nothing = if ["outcome", "room", "agent", "reason", "page"].iter().any(|field| query.has(field)) {
        "No message here matches. Loosen a filter."
    } else {
        "No message has come yet. Write to a bot, or say hello in Chat."
    };
    let messages = table(["Message", "Outcome", "Reason", "Agent", "Room", "Time"], rows).or(empty(nothing));
    Ok(html![messages, pager(query, "page", &page.next_page_token)])
}

fn sender(message: &MessageSummary) -> Html {
    let Sender { id, name, .. } = message.sender.clone().unwrap_or_default();
    if name.is_empty() || name == id { id.into() } else { html![element("bdi", "", name), " · ", id] }
}

pub async fn explain(visit: &Visit, subject: Subject) -> Result<ExplainResponse, Status> {
    // The journals of a long chain can pass the default limit.
    let mut router = visit.clients.router().max_decoding_message_size(usize::MAX);
    ask(router.explain(ExplainRequest { subject: Some(subject) })).await
}

pub async fn why(visit: Visit, query: Fields) -> Shown {
    let explained = explain(&visit, Subject::MessageId(query.get("id"))).await?;
    let (message, decided) = (explained.message.unwrap_or_default(), explained.decision.unwrap_or_default());
    let version = decided.config_version.to_string();
    let copies =
        explained.copies.iter().map(|copy| html![&copy.account_id, " ", state(copy.outcome()), " ", &copy.reason]);
    let about = facts([
        ("Sender", sender(&message)),
        ("Room", link(&href("/messages", &[("room", &message.room)]), &message.room)),
        ("Bot", html![&message.account_id]),
        ("Time", time(explained.create_time)),
        ("Config version", link(&href("/routes/version", &[("number", &version)]), &version)),
        ("Trace", turns::trace(&visit, &explained.trace_id)),
        ("Other bots' copies", list(copies)),
    ]);
    let body = html![
        titled(code(&message.message_id), html![element("blockquote", "", &message.excerpt), about]),
        decision(&decided),
        explained.turns.iter().map(|report| turn(report, &explained.hand_offs)).collect::<Html>(),
    ];
    Ok(Page::new(verdict(&decided), body).live())
}

pub fn verdict(decision: &Decision) -> Phrase {
    match decision.outcome() {
        Outcome::Answer => "Given to an agent",
        Outcome::Context => "Kept as context, with no answer",
        Outcome::Workflow => "Handled by code",
        Outcome::Drop | Outcome::Unspecified => "Dropped",
    }
}

pub fn decision(decision: &Decision) -> Html {
    let agents = decision.assignments.iter().filter(|_| decision.outcome() == Outcome::Answer);
    let agents = list(agents.map(|it| html![strong(&it.agent_id), " ", code(&it.session_key)]));
    let title = html![t("Rules"), state(decision.outcome()), code(&decision.reason)];
    let rules = element("ol", "rules", decision.steps.iter().map(rule).collect::<Html>());
    titled(title, html![fix(&decision.fix), rules, facts([("Agent", agents), ("Reply", html![&decision.reply])])])
}

fn rule(step: &Step) -> Html {
    let (class, result) = if step.passed { ("passed", "passed") } else { ("stopped", "stopped") };
    let words = html![ticked(&step.detail), aside(source(step))];
    element("li", class, html![element("span", "unseen", t(result)), strong(&step.rule), group("", words)])
}

/// Where a rule's key is in the file, or that it is not.
pub fn source(step: &Step) -> Html {
    let unset = (step.is_default && !step.config_path.is_empty()).then(|| html![" · ", t("not set")]);
    html![config_line(&step.config_path, step.line), unset]
}

pub fn config_line(path: &str, line: u32) -> Html {
    html![code(path), (line > 0).then(|| html![" ", element("span", "number", format!("guildhall.json5:{line}"))])]
}

fn turn(report: &TurnReport, hand_offs: &[HandOff]) -> Html {
    let result = report.result.clone().unwrap_or_default();
    let status = if report.result.is_some() { state(result.status()) } else { badge("running") };
    let delivery = match &report.delivery {
        Some(delivery) => html![state(delivery.status()), aside(ticked(&delivery.detail))],
        None => (!result.delivery_id.is_empty()).then(|| badge("waiting")).into(),
    };
    let about = facts([
        ("Cause", report.cause.as_ref().map(|cause| html![state(cause.kind()), " ", &cause.from_agent_id]).into()),
        ("Model", code(&result.model)),
        ("Cost", turns::cost(result.usage)),
        ("Delivery", delivery),
        ("Ended", time(result.end_time)),
    ]);
    let reply = match result.status() {
        TurnStatus::Failed | TurnStatus::Refused => notice("bad", ticked(&result.text)),
        _ => element("blockquote", "", markdown(&result.text)),
    };
    let passed_on = hand_offs.iter().filter(|hand_off| hand_off.from_turn_id == report.turn_id).map(|hand_off| {
        let step = element("ol", "rules", hand_off.step.as_ref().map(rule));
        item(html![t("Hand-off"), " → ", &hand_off.to_agent_id], html![step, fix(&hand_off.fix)])
    });
    let title = html![t("Turn"), " · ", &report.agent_id, status];
    titled(title, html![about, turns::journal(&report.journal), reply, passed_on.collect::<Html>()])
}
