//! A conversation's messages, replies and approvals.

use guildhall_proto::common::{ToolStatus, TurnStatus};
use guildhall_proto::gateway::chat_entry::Content;
use guildhall_proto::gateway::{ChatEntry, ChatFile, ChatReply, ChatStep};
use guildhall_proto::tools::{Approval, ApprovalState, Tier};
use guildhall_rpc::Caller;

use super::Place;
use crate::pages::{approvals, names, turns};
use crate::reader::t;
use crate::ui::chat::{command, entry, file, when};
use crate::ui::*;

pub fn view(place: &Place, shown: &ChatEntry, may_decide: bool) -> Html {
    let (class, inner) = match &shown.content {
        Some(Content::Message(message)) => {
            ("mine", html![files(place, &message.files), group("bubble", &message.text)])
        }
        Some(Content::Reply(it)) if it.status() == TurnStatus::Unspecified => ("theirs working", working(it)),
        Some(Content::Reply(it)) if it.agent_id.is_empty() => ("by-code", markdown(&it.text)),
        Some(Content::Reply(it)) => ("theirs", reply(place, shown, it)),
        Some(Content::Approval(it)) if it.state() == ApprovalState::Pending => {
            ("request", request(place, it, may_decide))
        }
        Some(Content::Approval(it)) => ("decided", decided(it)),
        None => return Html::default(),
    };
    entry(&shown.id, &shown.message_ids, class, inner)
}

fn working(reply: &ChatReply) -> Html {
    let running = reply.steps.iter().find(|step| step.status() == ToolStatus::Unspecified);
    let activity = running.map_or_else(|| t!("chat-working"), |step| t!("chat-using", tool = step.tool));
    html![element("p", "activity", activity), steps(reply)]
}

fn reply(place: &Place, shown: &ChatEntry, reply: &ChatReply) -> Html {
    let text = match reply.status() {
        TurnStatus::Answered => markdown(&reply.text),
        TurnStatus::Silent => hint(t!("no-reply")),
        TurnStatus::Failed => notice(Tone::Bad, markdown(&reply.text)),
        _ => notice(Tone::Plain, markdown(&reply.text)),
    };
    let explain = (place.visit.caller == Caller::Operator).then(|| turns::message_link(&reply.turn_id));
    html![text, files(place, &reply.files), steps(reply), aside(html![when(shown.time), " ", explain])]
}

fn steps(reply: &ChatReply) -> Html {
    let step = |step: &ChatStep| {
        let status = match step.status() {
            ToolStatus::Unspecified if reply.status() == TurnStatus::Unspecified => state_named("running"),
            ToolStatus::Unspecified => Html::default(),
            // Whatever it waited for has an entry of its own, which says how that ended.
            ToolStatus::Pending => badge(Tone::Plain, t!("chat-deferred")),
            status => state(status),
        };
        let title = html![code(&step.tool), " ", status];
        // What stands in for a result that is still to come only tells the model how to wait.
        let result = (step.status() != ToolStatus::Pending).then(|| exact(&step.result));
        folded(title.clone(), group("stack", html![json(&step.arguments), result])).or(group("", title))
    };
    let all = group("steps", reply.steps.iter().map(step).collect::<Html>());
    group("trail", folded(t!("chat-steps", count = reply.step_count), all))
}

fn files(place: &Place, files: &[ChatFile]) -> Html {
    let one = |it: &ChatFile| {
        let position = it.position.to_string();
        let address = place.address("/chat/file", &[("turn", &it.turn_id), ("path", &it.path), ("at", &position)]);
        file(&address, &it.name, it.is_picture)
    };
    group("files", files.iter().map(one).collect::<Html>())
}

fn request(place: &Place, approval: &Approval, may_decide: bool) -> Html {
    let Approval { id, agent_id, tool, .. } = approval;
    let agent = names::agent(place.visit, agent_id);
    let heading = element("h3", "", html![t!("chat-asks", agent = agent), " ", code(tool)]);
    if !may_decide {
        return html![heading, hint(t!("chat-owner-decides"))];
    }
    let terms = match (approval.tier(), approval.told_time) {
        (Tier::Yellow, Some(_)) => html![t!("chat-runs-by-itself"), " ", when(approval.due_time)],
        // A yellow call's countdown starts only when an owner has been told.
        (Tier::Yellow, None) => Html::default(),
        _ => html![t!("chat-expires"), " ", when(approval.due_time)],
    };
    let approve = |coverage: &str, class, label| command(format!("/approve {id} {coverage}").trim_end(), class, label);
    let for_task = (!approval.task_id.is_empty()).then(|| approve("task", "", t!("chat-approve-task")));
    let further = (!approval.once_only).then(|| html![for_task, approve("always", "", t!("chat-approve-always"))]);
    let (in_sight, reason) = approvals::reasons(approval);
    html![
        heading,
        in_sight,
        json(&approval.arguments_json),
        group(
            "buttons",
            html![approve("", "primary", t!("approve")), command(&format!("/deny {id}"), "danger", t!("deny"))]
        ),
        group("trail", folded(t!("chat-more-choices"), group("stack", html![reason, group("buttons", further)]))),
        aside(terms),
    ]
}

fn decided(approval: &Approval) -> Html {
    let title = html![code(&approval.tool), " ", state(approval.state())];
    folded(title.clone(), json(&approval.arguments_json)).or(title)
}
