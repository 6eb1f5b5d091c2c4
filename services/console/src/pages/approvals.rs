//! Yellow and red calls, and standing approvals.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::tools::approval_service_client::ApprovalServiceClient;
use guildhall_proto::tools::{
    Approval, ApprovalState, Coverage, DecideApprovalRequest, GetApprovalRequest, ListApprovalsRequest,
    ListGrantsRequest, RevokeGrantRequest, Tier,
};
use guildhall_rpc::{Channel, Role};

use super::inbox::Listed;
use super::{Done, turns};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

fn client(visit: &Visit) -> ApprovalServiceClient<Channel> {
    ApprovalServiceClient::new(visit.clients.channel(Role::Tools)).max_decoding_message_size(usize::MAX)
}

/// The oldest of a page first, so that a new call never takes the place of the one being read.
pub async fn pending(visit: &Visit, page_token: String) -> Listed<Approval> {
    let page = ask(client(visit).list_approvals(ListApprovalsRequest { page_token, ..Default::default() })).await?;
    Ok((page.approvals.into_iter().rev().collect(), page.next_page_token))
}

pub fn view(approval: &Approval) -> Html {
    let is_pending = approval.state() == ApprovalState::Pending;
    let due = if approval.tier() == Tier::Yellow { "Runs unless denied by" } else { "Expires" };
    // A yellow call's wait has no end until an owner has been told.
    let has_due = is_pending && (approval.tier() != Tier::Yellow || approval.told_time.is_some());
    let about = facts([
        ("What would happen", ticked(&approval.title)),
        ("Agent", html![&approval.agent_id]),
        ("Audience", code(&approval.audience)),
        ("On the files of", html![&approval.files_agent_id]),
        ("Reason", ticked(&approval.reason)),
        (due, time(approval.due_time.filter(|_| has_due))),
        ("Decided by", html![&approval.decided_by]),
        ("Comment", html![&approval.comment]),
        ("Message", turns::message_link(&approval.turn_id)),
    ]);
    let title = html![code(&approval.tool), state(approval.tier()), state(approval.state()), aside(&approval.id)];
    item(title, html![about, json(&approval.arguments_json), is_pending.then(|| choices(approval))])
}

fn choices(approval: &Approval) -> Html {
    let mut decide = form("/inbox/approval").hidden("id", &approval.id);
    if !approval.once_only {
        let mut covers = vec![("", t("This call only"))];
        if !approval.task_covers_tool {
            covers.push(("task", t("The same target, for the rest of the task")));
        }
        covers.push(("all", t("Every call of this tool, for the rest of the task")));
        covers.push(("same", t("Always, for the same target")));
        decide = decide.select("coverage", "Approval covers", &covers, "");
    }
    decide
        .text("comment", "Comment, if you deny", "")
        .buttons(&[("Approve", "approve", "primary"), ("Deny", "deny", "danger")])
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let approval = ask(client(&visit).get_approval(GetApprovalRequest { id: query.get("id") }))
        .await?
        .approval
        .unwrap_or_default();
    let result =
        approval.result.as_ref().map(|result| html![group("", state(result.status())), turns::outcome(result)]);
    let chat = (approval.audience == "owner")
        .then(|| link_as("button", &href("/chat", &[("agent", &approval.agent_id)]), t("Go to the chat")));
    let onward = group("buttons", html![link_as("button", "/inbox", t("Back to the inbox")), chat]);
    Ok(Page::new("Approval", html![panel(view(&approval)), card("Result", result), onward]).live())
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
        let revoke = form("/inbox/grant").hidden("id", &grant.id).buttons(&[("Revoke", "", "danger")]);
        row![html![&grant.agent_id, aside(&grant.audience)], code(&grant.tool), covers, &grant.granted_by, revoke]
    });
    Ok(table(["Agent", "Tool", "Approval covers", "Decided by", ""], rows))
}

pub async fn revoke(visit: Visit, Form(fields): Form<Fields>) -> Done {
    ask(client(&visit).revoke_grant(RevokeGrantRequest { id: fields.get("id") })).await?;
    Ok(Redirect::to("/inbox"))
}
