//! Yellow and red calls, and standing approvals.

use axum::Form;
use axum::response::Redirect;
use guildhall_domain::Audience;
use guildhall_proto::tools::approval_service_client::ApprovalServiceClient;
use guildhall_proto::tools::{
    Approval, ApprovalState, Coverage, DecideApprovalRequest, GetApprovalRequest, ListApprovalsRequest,
    ListGrantsRequest, RevokeGrantRequest, Tier,
};
use guildhall_rpc::{Channel, Role};

use super::{Done, Listed, names, turns};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn client(visit: &Visit) -> ApprovalServiceClient<Channel> {
    ApprovalServiceClient::new(visit.clients.channel(Role::Tools)).max_decoding_message_size(usize::MAX)
}

/// The oldest of a page first, so that a new call never takes the place of the one being read.
pub async fn pending(visit: &Visit, page_token: String) -> Listed<Approval> {
    let page = ask(client(visit).list_approvals(ListApprovalsRequest { page_token, ..Default::default() })).await?;
    Ok((page.approvals.into_iter().rev().collect(), page.next_page_token))
}

/// Whether the call was made in the conversation that the operator has on the chat page.
fn is_from_owners_chat(approval: &Approval) -> bool {
    approval.audience.parse() == Ok(Audience::Owner)
}

/// Why a call needs approval: what stays in sight, and what can be folded away. It mostly names a key of the config, but
/// whoever decides must know if outside text may have asked for the call.
pub fn reasons(approval: &Approval) -> (Html, Html) {
    let reason = aside(ticked(&approval.reason));
    if approval.provenance.is_some() { (reason, Html::default()) } else { (Html::default(), reason) }
}

pub fn view(visit: &Visit, approval: &Approval) -> Html {
    let is_pending = approval.state() == ApprovalState::Pending;
    let due = if approval.tier() == Tier::Yellow { t!("runs-at") } else { t!("expires") };
    // A yellow call's countdown starts only when an owner has been told.
    let has_due = is_pending && (approval.tier() != Tier::Yellow || approval.told_time.is_some());
    let about = facts([
        (t!("call-effect"), ticked(&approval.title)),
        (t!("agent"), names::agent(visit, &approval.agent_id).into()),
        (t!("audience"), names::conversation(&approval.audience).into()),
        (t!("files-agent"), names::agent(visit, &approval.files_agent_id).into()),
        (due, time(approval.due_time.filter(|_| has_due))),
        (t!("decided-by"), names::person(&approval.decided_by).into()),
        (t!("comment"), html![&approval.comment]),
        (t!("message"), turns::message_link(&approval.turn_id)),
    ]);
    let title = html![code(&approval.tool), state(approval.tier()), state(approval.state()), aside(&approval.id)];
    let (in_sight, reason) = reasons(approval);
    let call = html![about, in_sight, json(&approval.arguments_json), folded(t!("reason"), reason)];
    item(title, html![call, is_pending.then(|| choices(approval))])
}

fn choices(approval: &Approval) -> Html {
    let mut decide = form("/inbox/approval").hidden("id", &approval.id);
    if !approval.once_only {
        let mut covers = vec![("", t!("coverage-once"))];
        if !approval.task_covers_tool {
            covers.push(("task", t!("coverage-target-in-task")));
        }
        covers.push(("all", t!("coverage-tool-in-task")));
        covers.push(("same", t!("coverage-same-target")));
        decide = decide.select("coverage", t!("coverage"), covers, "");
    }
    decide
        .text("comment", t!("denial-comment"), "")
        .buttons([(t!("approve"), "approve", "primary"), (t!("deny"), "deny", "danger")])
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let approval = ask(client(&visit).get_approval(GetApprovalRequest { id: query.get("id") }))
        .await?
        .approval
        .unwrap_or_default();
    let result =
        approval.result.as_ref().map(|result| html![group("", state(result.status())), turns::outcome(result)]);
    let chat = is_from_owners_chat(&approval)
        .then(|| link_as("button", &href("/chat", &[("agent", &approval.agent_id)]), t!("go-to-chat")));
    let onward = group("buttons", html![link_as("button", "/inbox", t!("back-to-inbox")), chat]);
    Ok(Page::new(t!("approval"), html![panel(view(&visit, &approval)), card(t!("result"), result), onward]).live())
}

pub async fn decide(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let approve = fields.get("choice") == "approve";
    let coverage = match fields.get("coverage").as_str() {
        "task" if approve => Coverage::Task,
        "all" if approve => Coverage::AllInTask,
        "same" if approve => Coverage::Pattern,
        _ => Coverage::Unspecified,
    };
    let (id, comment) = (fields.get("id"), fields.get("comment"));
    let page = href("/inbox/approval", &[("id", &id)]);
    let request = DecideApprovalRequest { id, approve, coverage: coverage.into(), comment, pattern: String::new() };
    ask(client(&visit).decide_approval(request)).await?;
    Ok(Redirect::to(&page))
}

pub async fn grants(visit: &Visit) -> Part {
    let grants = ask(client(visit).list_grants(ListGrantsRequest {})).await?.grants;
    let rows = grants.iter().map(|grant| {
        let covers = list([&grant.task_id, &grant.pattern].into_iter().chain(&grant.subjects).map(code));
        let revoke = form("/inbox/grant").hidden("id", &grant.id).buttons([(t!("revoke"), "", "danger")]);
        row![
            html![names::agent(visit, &grant.agent_id), aside(names::conversation(&grant.audience))],
            code(&grant.tool),
            covers,
            names::person(&grant.granted_by),
            revoke
        ]
    });
    Ok(table([t!("agent"), t!("tool"), t!("coverage"), t!("decided-by"), String::new()], rows))
}

pub async fn revoke(visit: Visit, Form(fields): Form<Fields>) -> Done {
    ask(client(&visit).revoke_grant(RevokeGrantRequest { id: fields.get("id") })).await?;
    Ok(Redirect::to("/inbox"))
}
