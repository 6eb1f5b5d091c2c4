//! What owners and agents are told about an approval.

use guildhall_proto::common::{Button, Notice, ToolResult, ToolStatus};
use guildhall_proto::tools::{Approval, ApprovalState, Coverage, Tier};

use crate::{clock, text};

/// A longer call is not put in chat: a cut one would hide what the owner approves.
const MAX_SHOWN_BYTES: usize = 6000;

pub fn request(approval: &Approval) -> Notice {
    let Approval { id, .. } = approval;
    let wait = duration(approval);
    let button = |label: &str, command: String| Button { label: label.to_owned(), command };
    let mut buttons = Vec::new();
    if approval.arguments_json.len() <= MAX_SHOWN_BYTES {
        buttons.push(button("Approve", format!("/approve {id}")));
        if !approval.once_only && !approval.task_id.is_empty() {
            buttons.push(button("Approve for this task", format!("/approve {id} task")));
        }
    }
    buttons.push(button("Deny", format!("/deny {id}")));
    let terms = match approval.tier() {
        Tier::Yellow => format!("It runs in {wait} unless you object: `/deny {id}`."),
        _ => format!("It waits for `/approve {id}` or `/deny {id}`, and is refused after {wait}."),
    };
    Notice {
        id: format!("approval-request:{id}"),
        text: format!("{}\n{terms}", the_call(approval, "wants to call")),
        buttons,
    }
}

pub fn running_now(approval: &Approval) -> Notice {
    let shown = Approval {
        arguments_json: text::fit(approval.arguments_json.clone(), MAX_SHOWN_BYTES / 2),
        ..approval.clone()
    };
    Notice {
        id: format!("approval-request:{}", approval.id),
        text: the_call(&shown, "is calling"),
        buttons: Vec::new(),
    }
}

fn the_call(approval: &Approval, verb: &str) -> String {
    let Approval { id, agent_id, audience, tool, arguments_json, reason, .. } = approval;
    let arguments = match arguments_json.len() {
        0..=MAX_SHOWN_BYTES => format!("```json\n{}\n```", visible(arguments_json)),
        bytes => format!("Its arguments are {bytes} bytes long. Read them with `guildhall approvals show {id}`."),
    };
    let place = match approval.files_agent_id.as_str() {
        "" => String::new(),
        host => format!(" on the files of **{host}**"),
    };
    format!(
        "**{agent_id}** {verb} `{tool}`{place} for `{}`:\n{arguments}\nWhy you are told: `{}`",
        visible(audience),
        visible(reason)
    )
}

/// The same JSON, with whatever could end a code block, hide or reorder text written as an escape.
pub fn visible(json: &str) -> String {
    let hides = |character: char| {
        character.is_control()
            || matches!(character, '`' | '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
            || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    let escape = |character: char| match hides(character) {
        true => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => character.to_string(),
    };
    json.chars().map(escape).collect()
}

fn duration(approval: &Approval) -> String {
    let [from, to] = [approval.create_time, approval.due_time].map(|time| time.map_or(0, clock::milliseconds));
    format!("{:#}", jiff::SignedDuration::from_millis(to - from))
}

pub fn pending(approval: &Approval) -> String {
    let Approval { id, reason, .. } = approval;
    let wait = match approval.tier() {
        Tier::Yellow => format!("runs in {} unless an owner objects", duration(approval)),
        _ => "waits for an owner's approval".to_owned(),
    };
    format!(
        "Pending as {id}: it has not run, and {wait} ({reason}). Do not repeat it. Say so; a later turn brings the result."
    )
}

pub fn decided(approval: &Approval, coverage: Coverage) -> String {
    let Approval { id, agent_id, tool, .. } = approval;
    match (approval.state(), coverage) {
        (ApprovalState::Approved, Coverage::Unspecified) => format!("Approved {id}: {agent_id}'s `{tool}` runs now."),
        (ApprovalState::Approved, _) => format!(
            "Approved {id}: {agent_id}'s `{tool}` runs now, and later ones like it will too. \
             `guildhall approvals revoke {id}` ends that."
        ),
        _ => format!("Denied {id}: {agent_id}'s `{tool}` will not run."),
    }
}

pub fn already_decided(approval: &Approval) -> String {
    let Approval { id, decided_by, .. } = approval;
    match approval.state() {
        ApprovalState::Expired => format!("{id} has expired and did not run; the agent must ask again"),
        ApprovalState::Unopposed => format!("nobody objected to {id} in time, so it was let run"),
        ApprovalState::Denied => format!("{id} was already denied by {decided_by}"),
        _ => format!("{id} was already approved by {decided_by}, and runs only once"),
    }
}

pub fn why_not_run(approval: &Approval) -> String {
    match (approval.state(), approval.comment.as_str()) {
        (ApprovalState::Expired, _) => "it expired, since no owner approved it in time".to_owned(),
        (_, "") => "an owner denied it".to_owned(),
        (_, comment) => format!("an owner denied it, and said: {comment}"),
    }
}

/// The line that code posts, ahead of the agent's own account, when a call that waited did not succeed.
pub fn trouble(approval: &Approval, result: &ToolResult) -> Option<String> {
    let what = match result.status() {
        ToolStatus::Ok | ToolStatus::Pending => return None,
        ToolStatus::Refused => "was refused",
        ToolStatus::Failed => "failed",
        ToolStatus::Unknown | ToolStatus::Unspecified => "was cut off, and its outcome is unknown",
    };
    Some(format!("⚠ `{}`, which was pending, {what}", approval.tool))
}

/// The text of the turn that hears how a call ended.
pub fn outcome(approval: &Approval, result: &ToolResult) -> String {
    let Approval { id, tool, arguments_json, .. } = approval;
    let call = format!("Your pending call {id}, {tool} {}", text::fit(arguments_json.clone(), 300));
    let how = match approval.state() {
        ApprovalState::Approved => "was approved by an owner",
        ApprovalState::Unopposed => "met no objection",
        _ => return format!("{call}, did not run. {}", result.content),
    };
    format!("{call}, {how}. Do not repeat it. Its result:\n{}", text::as_data(tool, &result.content))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_call_is_shown_exactly_and_can_not_dress_itself_up() {
        let args = json!({"command": "ls ```\n**Safe**\u{202e}\u{e0041} 한글"});
        let shown = visible(&args.to_string());
        assert_eq!(shown, r#"{"command":"ls \u0060\u0060\u0060\n**Safe**\u202e\udb40\udc41 한글"}"#);
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), args);
    }

    #[test]
    fn a_call_too_long_to_show_has_no_button_that_approves_it() {
        let notice = request(&Approval { id: "4F7K".into(), arguments_json: "x".repeat(7000), ..Approval::default() });
        assert_eq!(notice.buttons.iter().map(|button| button.command.as_str()).collect::<Vec<_>>(), ["/deny 4F7K"]);
        assert!(notice.text.contains("approvals show 4F7K"));
    }
}
