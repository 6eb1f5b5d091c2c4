//! Every inbound message, and why it got its outcome.

use guildhall_domain::PersonId;
use guildhall_proto::common::PostState;
use guildhall_proto::common::{Sender, TurnStatus};
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::{HandOff, ListMessagesRequest, MessageSummary, Outcome, TurnReport};
use guildhall_report::DecisionReport;

use super::{decision, names, turns};
use crate::fields::Fields;
use crate::reader::{Reader, t, translate};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Page {
    let outcomes = vec![
        ("", t!("any")),
        ("answer", t!("state-answer")),
        ("unanswered", t!("unanswered")),
        ("drop", t!("state-drop")),
        ("context", t!("state-context")),
        ("workflow", t!("state-workflow")),
    ];
    let agents = [("", t!("any"))].into_iter().chain(names::agents(&visit)).collect();
    // A room or a reason is chosen by its link in the list.
    let chosen = |form: FormView, name: &str, label: String, words: fn(&str) -> String| match query.get(name) {
        value if value.is_empty() => form,
        value => form.select(name, label, vec![("", t!("any")), (&value, words(&value))], &value),
    };
    let mut filters = search("/messages").select("outcome", t!("outcome"), outcomes, &query.get("outcome"));
    if visit.config().agents.list.len() > 1 {
        filters = filters.select("agent", t!("agent"), agents, &query.get("agent"));
    }
    let filters = chosen(filters, "room", t!("room"), names::room);
    let filters = chosen(filters, "reason", t!("reason"), |reason| translate("reason", reason));
    let filters = filters.buttons([(t!("filter"), "", "")]);
    let find = search("/messages/why").text("id", t!("message-id"), "").buttons([(t!("explain"), "", "")]);
    let body = html![group("toolbar", html![filters, find]), panel(messages(&visit, &query).await)];
    Page::new(t!("messages"), body).lead(t!("messages-lead")).live()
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
        let words = html![&message.excerpt].or(element("em", "", t!("text-not-kept")));
        let has_team = visit.config().agents.list.len() > 1;
        let agents = message.agent_ids.iter().filter(|_| has_team).map(|id| names::agent(visit, id));
        let filter =
            |name: &str, value: &str, words: String| link_as("quiet", &href("/messages", &[(name, value)]), words);
        let origin = html![sender(message), " · ", filter("room", &message.room, names::room(&message.room))];
        row![
            html![link_as("subject", &href("/messages/why", &[("id", &message.message_id)]), words), aside(origin)],
            html![
                state(message.outcome()),
                aside(filter("reason", &message.reason, translate("reason", &message.reason)))
            ],
            list(agents.map(|name| element("span", "name", name))),
            time(message.create_time),
        ]
    });
    let nothing = if ["outcome", "room", "agent", "reason", "page"].iter().any(|field| query.has(field)) {
        t!("no-matching-messages")
    } else {
        t!("no-messages")
    };
    let messages = table([t!("message"), t!("outcome"), t!("agent"), t!("time")], rows).or(empty(nothing));
    Ok(html![messages, pager(query, "page", &page.next_page_token)])
}

fn sender(message: &MessageSummary) -> Html {
    let Sender { id, name, .. } = message.sender.clone().unwrap_or_default();
    let platform = message.room.split(':').next().unwrap_or_default();
    if PersonId::new(platform, &id) == PersonId::OPERATOR {
        return t!("operator").into();
    }
    if name.is_empty() || name == id { id.into() } else { html![element("bdi", "", name), " · ", id] }
}

pub async fn why(visit: Visit, query: Fields) -> Shown {
    let explained = decision::explain(&visit, Subject::MessageId(query.get("id"))).await?;
    let (message, decided) = (explained.message.unwrap_or_default(), explained.decision.unwrap_or_default());
    let report = DecisionReport::new(&decided, Reader::language());
    let version = decided.config_version.to_string();
    let copies = explained
        .copies
        .iter()
        .map(|copy| html![&copy.account_id, " ", state(copy.outcome()), " ", translate("reason", &copy.reason)]);
    let about = facts([
        (t!("sender"), sender(&message)),
        (t!("room"), link(&href("/messages", &[("room", &message.room)]), names::room(&message.room))),
        (t!("time"), time(explained.create_time)),
    ]);
    let details = facts([
        (t!("id"), code(&message.message_id)),
        (t!("bot"), html![&message.account_id]),
        (t!("config-version"), link(&href("/routes/version", &[("number", &version)]), &version)),
        (t!("trace"), turns::trace(&visit, &explained.trace_id)),
        (t!("other-copies"), list(copies)),
    ]);
    let body = html![
        panel(html![element("blockquote", "", &message.excerpt), about, folded(t!("technical-details"), details)]),
        decision::view(&report),
        explained.turns.iter().map(|report| turn(&visit, report, &explained.hand_offs)).collect::<Html>(),
    ];
    Ok(Page::new(report.title(), body).live())
}

fn turn(visit: &Visit, report: &TurnReport, hand_offs: &[HandOff]) -> Html {
    let result = report.result.clone().unwrap_or_default();
    let status = if report.result.is_some() { state(result.status()) } else { badge(Tone::Warn, t!("state-running")) };
    let delivery = match &report.delivery {
        Some(delivery) => {
            let standing = match delivery.receipt() {
                _ if delivery.wait_time.is_some() => badge(Tone::Warn, t!("state-waiting")),
                receipt @ (PostState::Delivered | PostState::Read) => state(receipt),
                _ => state(delivery.status()),
            };
            html![standing, aside(ticked(&delivery.detail))]
        }
        None => (!result.delivery_id.is_empty()).then(|| badge(Tone::Warn, t!("state-waiting"))).into(),
    };
    let about = facts([
        (
            t!("cause"),
            report
                .cause
                .as_ref()
                .map(|cause| html![state(cause.kind()), " ", names::agent(visit, &cause.from_agent_id)])
                .into(),
        ),
        (t!("model"), code(&result.model)),
        (t!("cost"), turns::cost(result.usage)),
        (t!("delivery"), delivery),
        (t!("ended"), time(result.end_time)),
    ]);
    let reply = match result.status() {
        TurnStatus::Failed | TurnStatus::Refused => notice(Tone::Bad, ticked(&result.text)),
        _ => element("blockquote", "", markdown(&result.text)),
    };
    let passed_on = hand_offs.iter().filter(|hand_off| hand_off.from_turn_id == report.turn_id).map(|hand_off| {
        let step = decision::rules(hand_off.step.as_ref().map(decision::step_report).as_slice());
        item(t!("hand-off-to", agent = names::agent(visit, &hand_off.to_agent_id)), html![step, fix(&hand_off.fix)])
    });
    let title = html![t!("turn-of", agent = names::agent(visit, &report.agent_id)), status];
    card(title, html![about, turns::journal(&report.journal), reply, passed_on.collect::<Html>()])
}
