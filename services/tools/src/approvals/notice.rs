//! The notices that tell the owners of a call, and ask them about it.

use guildhall_proto::common::{Button, Notice, OutboundFile};
use guildhall_proto::tools::{Approval, Coverage, Tier};
use guildhall_store::approval_notice_id;

use super::describe::{full_text, visible};
use super::wording::{covered, duration, title};
use crate::text;

/// A longer call is attached, so that the notice and its buttons stay one short post.
const MAX_SHOWN_BYTES: usize = 1000;
const EXCERPT_BYTES: usize = 500;

pub fn request(approval: &Approval) -> Notice {
    let terms = match approval.tier() {
        Tier::Yellow => {
            format!("It runs in {} unless you object. Any answer here holds it until you decide.", duration(approval))
        }
        _ => format!("It waits for you, and is refused after {}.", duration(approval)),
    };
    let notice = of_call(approval, "wants to");
    with_choices(approval, Notice { text: format!("{}\n\n{terms}", notice.text), ..notice })
}

pub fn running_now(approval: &Approval) -> Notice {
    of_call(approval, "is going to")
}

/// Says that a yellow call no longer runs by itself.
pub fn held(approval: &Approval) -> Notice {
    let Approval { id, agent_id, .. } = approval;
    let text = format!(
        "Held: **{agent_id}** will not {} until you decide, because an owner wrote while it waited. \
         It is refused after {}.",
        title(approval),
        duration(approval)
    );
    with_choices(approval, Notice { id: format!("approval-held:{id}"), text, ..Notice::default() })
}

/// Says that the wait ended just before an owner's message was accepted.
pub fn too_late(approval: &Approval) -> Notice {
    let Approval { id, agent_id, .. } = approval;
    let text = format!("Too late to hold {id}: its wait had ended, and **{agent_id}** went on to {}.", title(approval));
    Notice { id: format!("approval-late:{id}"), text, ..Notice::default() }
}

fn of_call(approval: &Approval, verb: &str) -> Notice {
    let Approval { id, agent_id, audience, tool, arguments_json, reason, .. } = approval;
    let mut files = Vec::new();
    let arguments = if arguments_json.len() <= MAX_SHOWN_BYTES {
        format!("```json\n{}\n```", visible(arguments_json))
    } else {
        let whole = full_text(&serde_json::from_str(arguments_json).unwrap_or_default());
        let start: Vec<String> = text::head(&whole, EXCERPT_BYTES).lines().map(visible).collect();
        files.push(OutboundFile { name: format!("{id}.txt"), content: whole.into_bytes() });
        format!("```\n{}…\n```\nThat is only its start. The attached file `{id}.txt` has all of it.", start.join("\n"))
    };
    let place = match approval.files_agent_id.as_str() {
        "" => String::new(),
        host => format!(", on the files of **{host}**"),
    };
    let text = format!(
        "**{agent_id}** {verb} {}{place}.\n{arguments}\nThe tool is `{tool}`, used for `{}`. Why you are told: `{}`",
        title(approval),
        visible(audience),
        visible(reason)
    );
    Notice { id: approval_notice_id(id), text, files, ..Notice::default() }
}

/// Adds the buttons, and a line for each that says all that it covers.
fn with_choices(approval: &Approval, mut notice: Notice) -> Notice {
    let id = &approval.id;
    let allowing = |coverage| format!("allows {}", covered(approval, coverage, ""));
    let mut choices = vec![("Approve", format!("/approve {id}"), allowing(Coverage::Unspecified))];
    if !approval.once_only && !approval.task_id.is_empty() {
        choices.push(("Approve for this task", format!("/approve {id} task"), allowing(Coverage::Task)));
        if approval.tool == "exec" {
            let all = format!("/approve {id} task all");
            choices.push(("Approve every command in this task", all, allowing(Coverage::AllInTask)));
        }
    }
    let always = format!("Always allow {}", approval.host);
    // Only a server's tool can name a host that is not one.
    let is_host = approval.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    if !approval.once_only && !approval.host.is_empty() && is_host {
        choices.push((&always, format!("/approve {id} always"), allowing(Coverage::Pattern)));
    }
    choices.push(("Deny", format!("/deny {id}"), "refuses this call".to_owned()));
    for (label, command, effect) in choices {
        notice.text += &format!("\n- **{label}** (`{command}`) {effect}.");
        notice.buttons.push(Button { label: label.to_owned(), command });
    }
    notice
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_call_keeps_its_buttons_and_is_attached_whole() {
        let command = format!("echo {}; rm -r src", "가".repeat(7000));
        let arguments_json = json!({"command": command}).to_string();
        let notice = request(&Approval { id: "4F7K".into(), arguments_json, ..Approval::default() });
        assert_eq!(notice.buttons.iter().map(|it| &it.command).collect::<Vec<_>>(), ["/approve 4F7K", "/deny 4F7K"]);
        assert!(notice.text.len() < 1200 && notice.text.contains("only its start"), "{}", notice.text);
        assert_eq!(notice.files[0].content, format!("command: {command}\n").as_bytes());
    }
}
