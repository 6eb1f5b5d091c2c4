//! The notices that tell the owners of a call, and ask them about it.

use guildhall_proto::common::{Button, Decided, Notice, OutboundFile, Settlement};
use guildhall_proto::tools::{Approval, ApprovalState, Coverage, Tier};
use guildhall_store::approval_notice_id;

use guildhall_text::{Language, say, truncate_bytes};

use super::describe::{action, diff, full_text, question, visible};
use super::wording::{is_command, scope, wait_time};
use crate::plan::{TierReason, explain};

/// A longer call is attached, so that the notice and its buttons stay one short post.
const MAX_SHOWN_BYTES: usize = 1000;
const MAX_DIFF_BYTES: usize = 6000;
const EXCERPT_BYTES: usize = 500;

pub fn request(language: Language, approval: &Approval, reasons: &[TierReason]) -> Notice {
    let heading = say!(language, "request", agent = approval.agent_id, action = action(language, approval));
    let (notice, time) = (of_call(language, approval, reasons, heading), wait_time(language, approval));
    let terms = match approval.tier() {
        Tier::Yellow => say!(language, "runs-unless-objected", time = time),
        _ => say!(language, "waits-for-approval", time = time),
    };
    with_choices(language, approval, Notice { text: format!("{}\n\n{terms}", notice.text), ..notice })
}

/// For a yellow call in a team whose wait is zero.
pub fn running_now(language: Language, approval: &Approval, reasons: &[TierReason]) -> Notice {
    let heading = say!(language, "running-now", agent = approval.agent_id, action = action(language, approval));
    of_call(language, approval, reasons, heading)
}

/// Says that a yellow call no longer runs by itself.
pub fn held(language: Language, approval: &Approval) -> Notice {
    let (action, time) = (action(language, approval), wait_time(language, approval));
    let text = say!(language, "held", agent = approval.agent_id, action = action, time = time);
    with_choices(language, approval, Notice { id: held_id(approval), text, ..Notice::default() })
}

fn held_id(approval: &Approval) -> String {
    format!("approval-held:{}", approval.id)
}

/// These replace the buttons of each notice that has asked about the call.
pub fn settlements(approval: &Approval) -> [Notice; 2] {
    let decided = match approval.state() {
        ApprovalState::Approved => Decided::Approved,
        ApprovalState::Denied => Decided::Denied,
        ApprovalState::Expired => Decided::Expired,
        ApprovalState::Unopposed => Decided::Unopposed,
        _ => Decided::Cancelled,
    };
    [approval_notice_id(&approval.id), held_id(approval)].map(|post_id| Notice {
        settlement: Some(Settlement { post_id, subject: approval.id.clone(), decided: decided.into() }),
        ..Notice::default()
    })
}

/// Says that the wait ended just before an owner's message was accepted.
pub fn too_late(language: Language, approval: &Approval) -> Notice {
    let Approval { id, agent_id, .. } = approval;
    let text = say!(language, "too-late-to-hold", id = id, agent = agent_id, action = action(language, approval));
    Notice { id: format!("approval-late:{id}"), text, ..Notice::default() }
}

fn of_call(language: Language, approval: &Approval, reasons: &[TierReason], heading: String) -> Notice {
    let Approval { id, audience, tool, arguments_json, files_agent_id, .. } = approval;
    let (mut lines, mut files) = (vec![heading], Vec::new());
    if !files_agent_id.is_empty() {
        lines.push(say!(language, "on-files-of", agent = files_agent_id));
    }
    if let Some(diff) = diff(approval).filter(|diff| diff.len() <= MAX_DIFF_BYTES) {
        lines.push(format!("```diff\n{diff}\n```"));
    } else if let Some(question) = question(approval).filter(|question| question.len() <= MAX_DIFF_BYTES) {
        lines.push(format!("\n{question}\n"));
    } else if arguments_json.len() <= MAX_SHOWN_BYTES {
        lines.push(format!("```json\n{}\n```", visible(arguments_json)));
    } else {
        let (name, whole) = (format!("{id}.txt"), full_text(&serde_json::from_str(arguments_json).unwrap_or_default()));
        let start: Vec<String> = truncate_bytes(&whole, EXCERPT_BYTES).lines().map(visible).collect();
        lines.extend([format!("```\n{}\n```", start.join("\n")), say!(language, "arguments-attached", file = name)]);
        files.push(OutboundFile { name, content: whole.into_bytes(), ..OutboundFile::default() });
    }
    let reason = visible(&explain(language, reasons));
    lines.push(say!(language, "call-details", tool = tool, audience = visible(audience), reason = reason));
    Notice { id: approval_notice_id(id), text: lines.join("\n"), files, ..Notice::default() }
}

/// Adds the buttons, and a line for each that says what it does.
fn with_choices(language: Language, approval: &Approval, mut notice: Notice) -> Notice {
    let id = &approval.id;
    let mut offer = |label: String, command: String, effect: String| {
        notice.text += &format!("\n- **{label}** (`{command}`): {effect}");
        notice.buttons.push(Button { label, command });
    };
    let allows = |coverage| scope(language, approval, coverage, "");
    offer(say!(language, "button-approve"), format!("/approve {id}"), allows(Coverage::Unspecified));
    if !approval.once_only && !approval.task_id.is_empty() {
        offer(say!(language, "button-approve-task"), format!("/approve {id} task"), allows(Coverage::Task));
        if is_command(approval) {
            offer(say!(language, "button-approve-all"), format!("/approve {id} task all"), allows(Coverage::AllInTask));
        }
    }
    // An MCP tool's address may be any text, and only a real host name is put on a button.
    let is_host = approval.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    if !approval.once_only && !approval.host.is_empty() && is_host {
        let label = say!(language, "button-always", host = approval.host);
        offer(label, format!("/approve {id} always"), allows(Coverage::Pattern));
    }
    offer(say!(language, "button-deny"), format!("/deny {id}"), say!(language, "scope-deny"));
    notice
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_in_korean_is_korean_from_its_heading_to_its_buttons() {
        let approval = Approval {
            id: "4F7K".into(),
            agent_id: "ada".into(),
            audience: "owner".into(),
            tool: "exec".into(),
            arguments_json: json!({"command": "ls"}).to_string(),
            subjects: vec!["ls".into()],
            wait_seconds: 86_400,
            ..Approval::default()
        };
        let reason = TierReason::Default { tool: "exec".into(), tier: guildhall_config::Tier::Red };
        let expected = [
            "**ada** 에이전트가 다음 작업을 하려고 합니다: `ls` 명령 실행",
            "```json\n{\"command\":\"ls\"}\n```",
            "도구: `exec` · 대화: `owner`",
            "알려 드리는 이유: `exec 도구는 기본적으로 빨강 등급입니다`\n",
            "승인을 기다리고 있습니다. 24시간 안에 아무도 결정하지 않으면 자동으로 거부됩니다.",
            "- **승인** (`/approve 4F7K`): 이번 호출만 한 번 허용합니다.",
            "- **거부** (`/deny 4F7K`): 이번 호출을 거부합니다.",
        ];
        assert_eq!(request(Language::Ko, &approval, &[reason]).text, expected.join("\n"));
    }

    #[test]
    fn a_long_call_keeps_its_buttons_and_is_attached_whole() {
        let command = format!("echo {}; rm -r src", "가".repeat(7000));
        let arguments_json = json!({"command": command}).to_string();
        let notice = request(Language::En, &Approval { id: "4F7K".into(), arguments_json, ..Approval::default() }, &[]);
        assert_eq!(notice.buttons.iter().map(|it| &it.command).collect::<Vec<_>>(), ["/approve 4F7K", "/deny 4F7K"]);
        assert!(notice.text.len() < 1200 && notice.text.contains("only its start"), "{}", notice.text);
        assert_eq!(notice.files[0].content, format!("command: {command}\n").as_bytes());
    }
}
