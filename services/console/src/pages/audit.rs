//! The audit log, and whether its hash chain is intact.

use guildhall_proto::tools::audit_service_client::AuditServiceClient;
use guildhall_proto::tools::{ListAuditRequest, VerifyAuditRequest};
use guildhall_rpc::{Channel, Role};

use super::{names, turns};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn client(visit: &Visit) -> AuditServiceClient<Channel> {
    AuditServiceClient::new(visit.clients.channel(Role::Tools))
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let agents = [("", t!("any"))].into_iter().chain(names::agents(&visit)).collect();
    let filters = search("/audit")
        .select("agent", t!("agent"), agents, &query.get("agent"))
        .text("kind", t!("kind"), &query.get("kind"))
        .text("day", t!("day"), &query.get("day"))
        .buttons([(t!("filter"), "", "")]);
    // Checking reads the whole log, so it waits until a person asks.
    let chain = group("buttons", link_as("button", "/audit/chain", t!("check-chain")));
    let body = html![group("toolbar", html![filters, chain]), panel(entries(&visit, &query).await)];
    Page::new(t!("audit-log"), body).lead(t!("audit-lead"))
}

async fn entries(visit: &Visit, query: &Fields) -> Part {
    let request = ListAuditRequest {
        agent_id: query.get("agent"),
        kind: query.get("kind"),
        day: query.get("day"),
        newest_first: true,
        page_size: 0,
        page_token: query.get("page"),
    };
    let page = ask(client(visit).list_audit(request)).await?;
    let rows = page.entries.into_iter().map(|entry| {
        let event = entry.event.unwrap_or_default();
        let name = html![strong(&event.action), " ", &event.kind];
        let what = folded(name.clone(), html![json(&event.detail), turns::message_link(&event.turn_id)]).or(name);
        row![
            what,
            state_named(&event.outcome),
            html![actor(visit, &event.actor), aside(names::conversation(&event.audience))],
            count(entry.sequence),
            time(event.create_time)
        ]
    });
    let entries = table([t!("action"), t!("outcome"), t!("who"), t!("entry"), t!("time")], rows);
    Ok(html![entries.or(empty(t!("no-audit-entries"))), pager(query, "page", &page.next_page_token)])
}

fn actor(visit: &Visit, actor: &str) -> String {
    match actor.strip_prefix("agent:") {
        Some(id) => names::agent(visit, id),
        None if actor == "operator" => t!("operator"),
        None if actor == "system" => t!("system"),
        None => names::person(actor),
    }
}

pub async fn chain(visit: Visit) -> Shown {
    let chain = ask(client(&visit).verify_audit(VerifyAuditRequest::default())).await?;
    let verdict = match chain.broken_sequence {
        0 => badge(Tone::Good, t!("state-intact")),
        _ => badge(Tone::Bad, t!("state-broken")),
    };
    let about = facts([
        (t!("chain"), verdict),
        (t!("intact-entries"), count(chain.sound_entries)),
        (t!("first-broken-entry"), (chain.broken_sequence > 0).then(|| count(chain.broken_sequence)).into()),
        (t!("latest-hash"), code(&chain.head)),
    ]);
    Ok(Page::new(t!("audit-log"), panel(html![about, notice(Tone::Bad, ticked(&chain.problem))])))
}
