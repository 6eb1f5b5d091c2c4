//! The audit log, and whether its chain is whole.

use guildhall_proto::tools::audit_service_client::AuditServiceClient;
use guildhall_proto::tools::{ListAuditRequest, VerifyAuditRequest};
use guildhall_rpc::{Channel, Role};

use super::turns;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

fn client(visit: &Visit) -> AuditServiceClient<Channel> {
    AuditServiceClient::new(visit.clients.channel(Role::Tools))
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let filters = search("/audit")
        .filter("agent", "Agent", &visit.agent_ids(), &query.get("agent"))
        .text("kind", "Kind", &query.get("kind"))
        .text("day", "Day (YYYY-MM-DD)", &query.get("day"))
        .buttons(&[("Filter", "", "")]);
    // Checking reads the whole log, so the page's script follows this link once the entries are shown.
    let chain = link_as("deferred", "/audit/chain", t("Check the chain"));
    let body = html![chain, group("toolbar", filters), panel(entries(&visit, &query).await)];
    Page::new("Audit log", body).lead("What was done and refused. Each entry seals the one before.")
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
            badge(&event.outcome),
            html![event.actor, aside(event.audience)],
            count(entry.sequence),
            time(event.create_time)
        ]
    });
    let entries = table(["Action", "Outcome", "Who", "Entry", "Time"], rows);
    Ok(html![
        entries.or(empty("Nothing here. Tool calls, approvals and config changes are logged as they happen.")),
        pager(query, "page", &page.next_page_token)
    ])
}

pub async fn chain(visit: Visit) -> Shown {
    let chain = ask(client(&visit).verify_audit(VerifyAuditRequest::default())).await?;
    let about = facts([
        ("Chain", badge(if chain.broken_sequence == 0 { "whole" } else { "broken" })),
        ("Sound entries", count(chain.sound_entries)),
        ("First broken entry", (chain.broken_sequence > 0).then(|| count(chain.broken_sequence)).into()),
        ("Head", code(&chain.head)),
    ]);
    Ok(Page::new("Audit log", panel(html![about, notice("bad", ticked(&chain.problem))])))
}
